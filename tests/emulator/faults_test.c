// The emulator runs a sound kernel, and stops or spoils each that has a typical mistake.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator.h"

#include <cmocka.h>

enum { THREADS = 64, BYTES = THREADS * 4, STOPPED = -1 };

static const char nvidia[] =
    "extern \"C\" __global__ void probe(unsigned *in, unsigned *out) {\n"
    "extern __shared__ unsigned shared[];\n"
    "unsigned t = threadIdx.x, slot = __cvta_generic_to_shared(shared + t);";
static const char amd[] = "extern \"C\" void probe(unsigned *in, unsigned *out) {\n"
                          "unsigned t = __builtin_amdgcn_workitem_id_x();";

static kernel *load(const char *arch, const char *body) {
    char source[2048], *log;
    snprintf(
        source, sizeof source,
        "#define KM_ENTRY probe\n#define KM_THREADS %d\n#define KM_SHARED_BYTES 0\n%s\n%s\n}\n",
        THREADS, arch[0] == 's' ? nvidia : amd, body);
    setenv("KERNMILL_EMULATE", arch, 1);
    size_t bytes;
    char *image = compile(source, arch, &bytes, &log);
    kernel *loaded = image != NULL ? kernel_load(image) : NULL;
    fputs(log, stderr);
    free(image);
    free(log);
    return loaded;
}

// Counts the outputs that hold the inputs in reverse order, which each kernel here sets out to do.
static int run(const char *arch, const char *body) {
    kernel *loaded = load(arch, body);
    assert_non_null(loaded);
    unsigned *in = global_allocate(BYTES), *out = global_allocate(BYTES);
    for (unsigned i = 0; i < THREADS; i++)
        in[i] = i;
    int right = run_grid(loaded, 1, THREADS, BYTES, (void *[]){&in, &out}) ? 0 : STOPPED;
    for (unsigned i = 0; i < THREADS && right != STOPPED; i++)
        right += out[i] == THREADS - 1 - i;
    global_free(in);
    global_free(out);
    kernel_unload(loaded);
    return right;
}

#define FILL "shared[t] = in[t];"
#define BARRIER "__syncthreads();"
#define REVERSE "out[t] = shared[63 - t];"
#define COPY                                                                                       \
    "KM_ASM_ORDERED(\"cp.async.ca.shared.global [%0], [%1], 4;\" :: \"r\"(slot), \"l\"(in + t));"  \
    "KM_ASM_ORDERED(\"cp.async.commit_group;\");"
#define AWAIT(left) "KM_ASM_ORDERED(\"cp.async.wait_group %0;\" :: \"n\"(" #left ") : \"memory\");"

static void barriers_order_shared_memory(void **state) {
    assert_int_equal(run("sm_80", FILL BARRIER REVERSE), THREADS);
    assert_int_equal(run("sm_80", FILL REVERSE), STOPPED);
    assert_int_equal(run("sm_80", FILL BARRIER REVERSE "shared[t] = 99;"), STOPPED);
    assert_int_equal(run("sm_80", BARRIER REVERSE), 0);
}

static void copies_arrive_only_when_awaited(void **state) {
    assert_int_equal(run("sm_80", COPY AWAIT(0) BARRIER REVERSE), THREADS);
    assert_int_equal(run("sm_80", COPY AWAIT(1) BARRIER REVERSE), 0);
    assert_int_equal(run("sm_80", COPY BARRIER AWAIT(0) REVERSE), STOPPED);
}

static void accesses_are_checked(void **state) {
    assert_int_equal(run("sm_80", "out[t] = in[64 - t];"), STOPPED);
    assert_int_equal(run("sm_80", "shared[t + 1] = t;"), STOPPED);
    assert_int_equal(run("sm_80", "*(uint4 *)out = *(uint4 *)(in + t % 2);"), STOPPED);
}

#define SHUFFLE "out[t] = __builtin_amdgcn_ds_bpermute((t ^ 63) * 4, in[t]);"

static void shuffles_reach_one_wave(void **state) {
    assert_int_equal(run("gfx942", SHUFFLE), THREADS);
    assert_int_equal(run("gfx1100", SHUFFLE), 0);
}

#define MFMA "__builtin_amdgcn_mfma_f32_16x16x4f32(1, 1, 0, 0, 0, 0);"
#define WMMA(a) "__builtin_amdgcn_wmma_f32_16x16x16_f16_w32((_Float16)(" a "), 1, 0);"

static void matrix_instructions_keep_their_rules(void **state) {
    assert_int_equal(run("gfx90a", MFMA), 0);
    assert_int_equal(run("gfx90a", "if (t != 5)" MFMA), STOPPED);
    assert_int_equal(run("gfx1100", WMMA("t % 16")), 0);
    assert_int_equal(run("gfx1100", WMMA("t")), STOPPED);
    assert_null(load("gfx1201", WMMA("0")));
}

#define BUFFER(bytes, flags)                                                                       \
    "auto b = __builtin_amdgcn_make_buffer_rsrc(in, 0, " #bytes ", " #flags ");"
#define FETCH "out[t] = __builtin_amdgcn_raw_buffer_load_b32(b, (63 - t) * 4, 0, 0);"

static void buffers_check_their_range(void **state) {
    assert_int_equal(run("gfx942", BUFFER(128, 0x20000) FETCH), THREADS / 2);
    assert_int_equal(run("gfx942", BUFFER(130, 0x20000) FETCH), STOPPED);
    assert_int_equal(run("gfx1100", BUFFER(128, 0x20000) FETCH), STOPPED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(barriers_order_shared_memory),
        cmocka_unit_test(copies_arrive_only_when_awaited),
        cmocka_unit_test(accesses_are_checked),
        cmocka_unit_test(shuffles_reach_one_wave),
        cmocka_unit_test(matrix_instructions_keep_their_rules),
        cmocka_unit_test(buffers_check_their_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
