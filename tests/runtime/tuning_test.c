#define _XOPEN_SOURCE 700
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plan.h"
#include "support.h"

#define QUERY "scale/NWC/FP32"
#define HEAD "kernmill tuning 1\n# name | problem | device | variant | knobs | microseconds\n"
#define LINE(c)                                                                                    \
    "scale/NWC_C_NWC/FP32/c | n=1 c=" #c " in=9 window=1 pad=0 gain=1 fn=sum | Odd name | "

static void record(km_tuning *tuning, const char *problem, const char *knobs, double time) {
    km_plan *plan = plan_of(cpu, QUERY, problem, &(km_plan_options){.knobs = knobs});
    assert_ok(km_tuning_record(tuning, plan, time));
    assert_true(km_tuning_has(tuning, plan));
    km_plan_destroy(plan);
}

static int name_device(void **state) {
    int result = set_up(state);
    snprintf(cpu->name, sizeof cpu->name, " Odd|#\nname ");
    cpu->arch[0] = '\0';
    return result;
}

TEST(a_table_is_sorted_and_keeps_the_latest_entry) {
    km_tuning *tuning, *again;
    assert_ok(km_tuning_create(&tuning));
    record(tuning, "c=8 in=9", "kib:64,sign:-1", 9);
    record(tuning, "c=4 in=9", "", 1.256);
    record(tuning, "in=9 C=8", "kib:1,sign:-1", 3);
    assert_ok(km_tuning_write(tuning, "table"));
    assert_fails(km_tuning_write(tuning, "absent/table"), KM_INVALID, "cannot write absent/table");
    assert_ok(km_tuning_read("table", &again));
    assert_string_equal(km_tuning_text(again),
                        HEAD LINE(4) "plain | | 1.26\n" LINE(8) "packed | kib:1,sign:-1 | 3.00\n");
    km_tuning_destroy(again);
    km_tuning_destroy(tuning);
}

TEST(comments_stay_with_their_entries) {
    km_tuning *tuning;
    write_file("table", HEAD "# eight\r\n" LINE(8) "plain||9 #a|b\n\n#" LINE(4) "plain||1\n" LINE(
                            2) "plain||2\n#\n# end");
    assert_ok(km_tuning_read("table", &tuning));
    km_plan *commented_out = plan_of(cpu, QUERY, "c=4 in=9", NULL);
    assert_false(km_tuning_has(tuning, commented_out));
    km_plan_destroy(commented_out);
    record(tuning, "c=8 in=9", "", 3);
    record(tuning, "c=6 in=9", "", 4);
    record(tuning, "c=9 in=9", "", 5);
    const char *lines[] = {HEAD,
                           "#" LINE(4) "plain||1\n" LINE(2) "plain | | 2\n",
                           LINE(6) "plain | | 4.00\n",
                           "# eight\n#a|b\n" LINE(8) "plain | | 3.00\n",
                           LINE(9) "plain | | 5.00\n",
                           "#\n# end\n"};
    const char *text = km_tuning_text(tuning);
    for (size_t i = 0; i < COUNT(lines); text += strlen(lines[i++]))
        assert_memory_equal(text, lines[i], strlen(lines[i]));
    assert_string_equal(text, "");
    km_tuning_destroy(tuning);
}

static void assert_tuned(const char *query, const char *entry, const char *knobs,
                         const char *note) {
    char text[512];
    snprintf(text, sizeof text, "\xef\xbb\xbfKernmill\ttuning 1\r\n\r\n%s # why\r\n", entry);
    write_file("table", text);
    km_tuning *tuning;
    assert_ok(km_tuning_read("table", &tuning));
    km_catalog embedding = toy;
    embedding.tuning = km_tuning_text(tuning);
    km_plan *plans[2] = {plan_of(cpu, query, "c=8 in=9", &(km_plan_options){.tuning = tuning})};
    assert_ok(km_plan_create(&embedding, cpu, query, "c=8 in=9", NULL, &plans[1]));
    for (int i = 0; i < 2; i++) {
        const km_plan_info *info = km_plan_describe(plans[i]);
        assert_string_equal(info->knobs, knobs);
        assert_true(note ? info->tuning_note && strstr(info->tuning_note, note)
                         : !info->tuning_note);
        km_plan_destroy(plans[i]);
    }
    km_tuning_destroy(tuning);
}

TEST(an_entry_counts_while_its_setting_is_offered) {
    assert_tuned(QUERY, LINE(8) "packed|kib:8,sign:-1\t|2", "kib:8,sign:-1", NULL);
    assert_tuned(QUERY, LINE(8) "plain||2", "", NULL);
    assert_tuned(QUERY, LINE(80) "plain||2", "kib:64,sign:-1", NULL);
    assert_tuned(QUERY "/c/packed", LINE(8) "plain||2", "kib:64,sign:-1", NULL);
    assert_tuned(QUERY, LINE(8) "packed|kib:7,sign:-1|2", "kib:64,sign:-1", "does not offer");
    assert_tuned(QUERY, LINE(8) "gone||2", "kib:64,sign:-1", "no such variant");
}

TEST(bad_files_name_the_line) {
    const char *cases[][2] = {{"kernmill tuning 2\n", "table:1: expected 'kernmill tuning 1'"},
                              {HEAD "a | b\n", "table:3: expected name | problem"},
                              {HEAD LINE(8) "plain | | soon", "table:3: 'soon' is not a time"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        km_tuning *tuning;
        write_file("table", cases[i][0]);
        assert_fails(km_tuning_read("table", &tuning), KM_INVALID, cases[i][1]);
        assert_null(tuning);
    }
}

static km_status write_empty_table(const char *path) {
    km_tuning *tuning;
    assert_ok(km_tuning_create(&tuning));
    km_status status = km_tuning_write(tuning, path);
    km_tuning_destroy(tuning);
    return status;
}

static bool fail_to_write(void) {
    return write_empty_table("kept") == KM_DEVICE_FAILED;
}

TEST(a_file_is_replaced_whole_or_not_at_all) {
    struct stat facts;
    write_file("kept", "old");
    assert_int_equal(run_with_little_room(fail_to_write, 20, false), 0);
    assert_true(WIFSIGNALED(run_with_little_room(fail_to_write, 20, true)));
    assert_true(stat("kept", &facts) == 0 && facts.st_size == 3);

    assert_int_equal(chmod("kept", 0600) | symlink("kept", "link") | mkfifo("pipe", 0600), 0);
    assert_ok(write_empty_table("link"));
    assert_true(stat("kept", &facts) == 0 && facts.st_size == strlen(HEAD));
    assert_int_equal(facts.st_mode & 0777, 0600);
    assert_fails(write_empty_table("pipe"), KM_INVALID, "not a plain file");
}

TEST(a_link_is_followed_to_a_file_that_is_not_there_yet) {
    struct stat facts;
    assert_int_equal(mkdir("links", 0700), 0);
    assert_int_equal(symlink("second", "links/first") | symlink("../later", "links/second"), 0);
    assert_ok(write_empty_table("links/first"));
    assert_true(stat("later", &facts) == 0 && facts.st_size == strlen(HEAD));
    assert_int_equal(symlink("loop", "loop"), 0);
    assert_fails(write_empty_table("loop"), KM_INVALID, "symbolic links");
}

// Root may write any file, so it first becomes another user.
static bool spare_a_read_only_file(void) {
    if (chdir("open") != 0 || (geteuid() == 0 && setuid(65534) != 0))
        return false;
    return write_empty_table("table") == KM_OK && chmod("table", 0444) == 0 &&
           write_empty_table("table") == KM_INVALID;
}

TEST(a_read_only_file_is_refused) {
    assert_int_equal(mkdir("open", 0777), 0);
    assert_int_equal(chmod("open", 0777), 0);
    assert_int_equal(run_with_little_room(spare_a_read_only_file, 4096, false), 0);
}

int main(void) {
    return RUN_TESTS(name_device, tear_down);
}
