#include <locale.h>
#include <math.h>

#include "support.h"

#define IMAGE "scale/NHWC/FP32"
#define LINE "scale/NWC/"

static void assert_canonical(const char *query, const char *problem, const char *expected) {
    const char *spellings[] = {problem, expected};
    for (size_t i = 0; i < COUNT(spellings); i++) {
        km_plan *plan = plan_of(cpu, query, spellings[i], NULL);
        assert_string_equal(km_plan_describe(plan)->problem, expected);
        km_plan_destroy(plan);
    }
}

TEST(spellings_share_one_canonical_form) {
    assert_canonical(IMAGE, "\tIN=4X5  C=+3\r\nPAD=1:0x-1 Gain=.25E1 fn=MAX axes=0,2 window=3",
                     "n=1 c=3 in=4x5 window=3x3 pad=1x1:0x-1 axes=0,2 gain=2.5 fn=max");
    assert_canonical(LINE "I8",
                     "Y.Strides=99x8x1 zero=-3 c=2 in=4 out=u8 round=trunc out_zero=200 "
                     "post=BIAS,add@Channel,clamp:-inf:0.1 gain=1e-7",
                     "n=1 c=2 in=4 window=1 pad=0 gain=1e-07 fn=sum "
                     "post=bias,add@channel,clamp:-inf:0.1 out=U8 round=trunc zero=-3 "
                     "out_zero=200 y.strides=32x8x1");
}

TEST(numbers_ignore_the_locale) {
    if (!setlocale(LC_NUMERIC, "de_DE.UTF-8"))
        skip();
    assert_canonical(LINE "FP32", "c=1 in=1 gain=1.5",
                     "n=1 c=1 in=1 window=1 pad=0 gain=1.5 fn=sum");
    setlocale(LC_NUMERIC, "C");
}

TEST(errors_name_the_word_and_the_choices) {
    const char *cases[][2] = {
        {"in=2x2", "needs a value for 'c' (channels)"},
        {"c=1 in=", "needs a value for 'in'"},
        {"c=1 in=2x2 k=3", "'k=3' has an unknown key; scale takes n, c, in, window"},
        {"c=1 in=2x2 3x3", "'3x3' is not key=value"},
        {"c=1 c=2 in=2x2", "'c=2': the key is given twice"},
        {"c=1.5 in=2x2", "'c=1.5': expected a whole number"},
        {"c=* in=2x2", "expected a whole number"},
        {"c=99999999999999999999 in=2x2", "expected a whole number"},
        {"c=0 in=2x2", "c: 0 is below the minimum of 1"},
        {"c=1 in=2,2", "joined by x"},
        {"c=1 in=2x2x", "joined by x"},
        {"c=1 in=1x1x1x1x1x1x1x1x1", "up to 8"},
        {"c=1 in=2x2 pad=1:", "1x1:0x0"},
        {"c=1 in=2x2 window=1x2x3", "expected one value, or 2 as 'in' has, but got 3"},
        {"c=1 in=2x2 gain=1,5", "expected a number"},
        {"c=1 in=2x2 gain=1e999", "expected a number"},
        {"c=1 in=2x2 fn=avg", "one of sum,max"},
        {"c=1 in=2x2 out=half", "valid types: FP32"},
        {"c=1 in=2x2 round=up", "one of nearest,trunc"},
        {"c=1 in=2x2 zero=1", "needs an integer type, not FP32"},
        {"c=1 in=2x2 out=I8 out_zero=128", "outside the range of I8"},
        {"c=1 in=2x2 post=hidden:1", "valid steps: bias, add, clamp"},
        {"c=1 in=2x2 post=bias,", "unknown step ''"},
        {"c=1 in=2x2 post=clamp:1", "expected clamp:NUMBER:NUMBER"},
        {"c=1 in=2x2 post=clamp:0:1e39", "expected clamp:NUMBER:NUMBER"},
        {"c=1 in=2x2 post=bias@scalar", "bias takes no @"},
        {"c=1 in=2x2 post=add@row", "@channel or @scalar"},
        {"c=1 in=2x2 z.strides=1", "names no tensor; the tensors are x, w, y"},
        {"c=2 in=2x2 x.strides=4x1", "expected 4 strides, for axes NHWC, but got 2"},
        {"c=2 in=2x2 x.strides=0x8x4x2", "the innermost stride must be 1"},
        {"c=2 in=2x2 x.strides=0x-4x2x1", "negative"},
        {"c=2 in=2x2 y.strides=0x3x2x1", "may not overlap itself"},
        {"c=2 in=2x2 y.strides=0x4x2x0", "may not overlap itself"},
        {"c=2 in=2x2 x.strides=0x3x2x1", "axis H needs a stride of at least 4, not 3"},
        {"c=2 in=2x2 w.strides=1 W.strides=1", "given twice"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails(try_plan(IMAGE, cases[i][0], NULL), KM_INVALID, cases[i][1]);
}

TEST(limits) {
    assert_ok(try_plan(IMAGE, "c=1 in=8388608x8388608", NULL));
    assert_fails(try_plan(IMAGE, "c=1 in=8388608x8388609", NULL), KM_INVALID, "2^48 bytes");
    assert_fails(try_plan(IMAGE, "c=4294967296 in=4294967296x4294967296", NULL), KM_INVALID,
                 "2^48");
    assert_fails(try_plan(IMAGE, "c=1 in=3x3 x.strides=0x9223372036854775807x1x1", NULL),
                 KM_INVALID, "2^48");
    char text[KM_MAX_PROBLEM_BYTES + 2];
    int size = sprintf(text, "c=1 in=1x1 post=add");
    for (int steps = 1; steps < KM_MAX_POST_STEPS; steps++)
        size += sprintf(text + size, ",add");
    assert_ok(try_plan(IMAGE, text, NULL));
    sprintf(text + size, ",add");
    assert_fails(try_plan(IMAGE, text, NULL), KM_INVALID, "the limit is 16 steps");
    sprintf(text, "%*s", KM_MAX_PROBLEM_BYTES + 1, "c=1 in=1x1");
    assert_fails(try_plan(IMAGE, text, NULL), KM_INVALID, "4096 bytes");
}

TEST(post_steps_add_tensors) {
    km_plan *plan =
        plan_of(cpu, LINE "I8",
                "c=3 in=5 out=U8 post=add@scalar,bias,add,add@channel y.strides=0x8x1", NULL);
    const struct {
        const char *name;
        km_type type;
        size_t bytes;
    } expected[] = {{"x", KM_I8, 15},   {"w", KM_I8, 3},   {"y", KM_U8, 35},   {"bias", KM_I32, 12},
                    {"p0", KM_FP32, 4}, {"p1", KM_U8, 15}, {"p2", KM_FP32, 12}};
    const km_plan_info *info = km_plan_describe(plan);
    assert_int_equal(info->tensor_count, COUNT(expected));
    for (int i = 0; i < info->tensor_count; i++) {
        assert_int_equal(km_plan_tensor(plan, expected[i].name), i);
        assert_int_equal(info->tensors[i].type, expected[i].type);
        assert_int_equal(info->tensors[i].bytes, expected[i].bytes);
    }
    km_plan_destroy(plan);
}

static km_status describe_wrongly(km_job *job) {
    const toy_problem *p = job->problem;
    const km_tensor tensor = {.name = "y", .role = p->c < 3 ? KM_INPUT : KM_OUTPUT, .axes = "C"};
    assert_ok(km_add_tensor(job, &tensor));
    return p->c == 1 ? KM_OK : km_set_post_output(job, 0, "K");
}

TEST(an_ops_own_mistakes_are_named) {
    km_op op = toy.ops[0];
    op.describe = describe_wrongly;
    const km_catalog wrong = {KM_TEMPLATE_INTERFACE, &op, .op_count = 1};
    const char *cases[][2] = {{"c=1 in=1x1", "adds no KM_OUTPUT"},
                              {"c=2 in=1x1", "the index of a KM_OUTPUT"},
                              {"c=3 in=1x1", "channel axes K are not among C"}};
    km_plan *plan;
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails(km_plan_create(&wrong, cpu, IMAGE, cases[i][0], NULL, &plan), KM_INVALID,
                     cases[i][1]);
}

TEST(tolerances) {
    const struct {
        const char *query, *problem;
        double tolerance;
    } cases[] = {{LINE "FP32", "c=1 in=1", 1e-5},
                 {LINE "FP32", "c=1 in=1 math=tf32", 1e-3},
                 {LINE "FP16", "c=1 in=1", 1e-3},
                 {LINE "FP8", "c=1 in=1 out=FP32", 1e-3},
                 {LINE "FP32", "c=1 in=1 out=BF16", 4e-3},
                 {LINE "I8", "c=1 in=1 post=bias", 0},
                 {LINE "I8", "c=1 in=1 post=add,bias", 1e-5}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        km_plan *plan = plan_of(cpu, cases[i].query, cases[i].problem, NULL);
        assert_true(km_plan_describe(plan)->tolerance == cases[i].tolerance);
        km_plan_destroy(plan);
    }
}

TEST(the_reference_applies_post_and_rounds_integers) {
    km_plan *plan = plan_of(cpu, LINE "I8",
                            "c=3 in=1 post=bias,add@scalar out=U8 out_zero=10 round=trunc", NULL);
    const void *tensors[] = {(int8_t[]){3, 100, 1}, (int8_t[]){-2, 100, 1}, NULL,
                             (int32_t[]){1, 0, INT32_MAX}, &(float){0.25F}};
    assert_true(km_plan_reference(plan, tensors, 2, 0).value == 6);
    assert_true(km_plan_reference(plan, tensors, 2, 1).value == 255);
    assert_true(km_plan_reference(plan, tensors, 2, 2).value == 0); // the exact sum wraps
    assert_true(fabs(km_plan_reference(plan, tensors, 2, 0).magnitude - sqrt(37.0625)) < 1e-6);
    km_plan_destroy(plan);
}

TEST(a_struct_is_checked_and_copied) {
    char post[] = "bias";
    toy_problem problem = {{.kind = "toy", .post = post}, 2,        3, {2, {4, 5}}, {1, {3}},
                           {{1, {0}}, {1, {0}}},          .gain = 1};
    km_plan *plan;
    assert_ok(km_plan_create_typed(&toy, cpu, IMAGE, &problem.common, NULL, &plan));
    assert_string_equal(km_plan_describe(plan)->problem,
                        "n=2 c=3 in=4x5 window=3x3 pad=0x0 gain=1 fn=sum post=bias");
    km_plan_destroy(plan);
    problem.fn = 2;
    assert_fails(km_plan_create_typed(&toy, cpu, IMAGE, &problem.common, NULL, &plan), KM_INVALID,
                 "fn: 2");
    problem.in.count = 9;
    assert_fails(km_plan_create_typed(&toy, cpu, IMAGE, &problem.common, NULL, &plan), KM_INVALID,
                 "up to 8 values");
    problem.common.kind = "gemm";
    assert_fails(km_plan_create_typed(&toy, cpu, IMAGE, &problem.common, NULL, &plan), KM_INVALID,
                 "km_toy_problem");
}

TEST(setting_out_in_a_struct_is_enough) {
    toy_problem problem = {KM_COMMON_KEYS("toy"), 2,        3, {1, {4}}, {1, {3}},
                           {{1, {0}}, {1, {0}}},  .gain = 1};
    const km_type expected[] = {KM_I8, KM_FP32};
    for (size_t i = 0; i < COUNT(expected); i++) {
        km_plan *plan;
        assert_ok(km_plan_create_typed(&toy, cpu, "scale/NWC/I8", &problem.common, NULL, &plan));
        assert_int_equal(km_plan_describe(plan)->tensors[2].type, expected[i]);
        km_plan_destroy(plan);
        problem.common.out = KM_FP32;
    }
}

TEST(files_as_people_save_them) {
    write_file("problems", "\xef\xbb\xbf# title\r\n\r\ndense\tfirst  c=1\tin=2 # why\r\n"
                           "  second C=2\rc=3");
    km_problem_line *lines;
    size_t count;
    assert_ok(km_problem_file_read("problems", &lines, &count));
    const km_problem_line expected[] = {
        {3, "dense", "first", "c=1 in=2"}, {4, "", "second", "C=2"}, {5, "", "", "c=3"}};
    assert_int_equal(count, COUNT(expected));
    for (size_t i = 0; i < COUNT(expected); i++) {
        assert_int_equal(lines[i].line, expected[i].line);
        assert_string_equal(lines[i].class_name, expected[i].class_name);
        assert_string_equal(lines[i].label, expected[i].label);
        assert_string_equal(lines[i].problem, expected[i].problem);
    }
    km_free(lines);
    const char *bad[][2] = {{"c=1\na b c d=1", "problems:2: 'c' is not key=value"},
                            {"c=1 oops", "problems:1: 'oops'"},
                            {"label", "no key=value follows 'label'"},
                            {"# nothing", "holds no problems"}};
    for (size_t i = 0; i < COUNT(bad); i++) {
        write_file("problems", bad[i][0]);
        assert_fails(km_problem_file_read("problems", &lines, &count), KM_INVALID, bad[i][1]);
    }
    assert_fails(km_problem_file_read("absent", &lines, &count), KM_INVALID, "absent: No such");
}

int main(void) {
    return RUN_TESTS(set_up, tear_down);
}
