#include "toy.h"

#include <math.h>

enum { X, W, Y };

static km_status describe(km_job *job) {
    const toy_problem *p = job->problem;
    int64_t extents[] = {p->n, p->c, p->in.values[p->in.count - 1], p->in.values[0]};
    const km_tensor tensors[] = {{.name = "x", .role = KM_INPUT, .type = job->type},
                                 {.name = "w", .role = KM_CONSTANT, .type = job->type},
                                 {.name = "y", .role = KM_OUTPUT, .type = job->out}};
    for (int i = X; i <= Y; i++) {
        km_status status = km_add_layout_tensor(job, &tensors[i], i, "NCWH", extents);
        if (status != KM_OK)
            return status;
    }
    job->operations = (double)job->tensors[Y].elements;
    return km_set_post_output(job, Y, "C");
}

static km_expected reference(const km_job *job, const void *const tensors[], int output,
                             const int64_t at[]) {
    const km_tensor *x = &job->tensors[X];
    int64_t offset = 0;
    for (int i = 0; i < job->tensors[output].rank; i++)
        offset += at[i] * x->strides[i];
    double value = ((const toy_problem *)job->problem)->gain *
                   km_element_read(job->type, tensors[X], offset) *
                   km_element_read(job->type, tensors[W], at[x->rank - 1]);
    return (km_expected){value, fabs(value)};
}

// ---- On the CPU. The kernels take dense FP32 rows and apply no post steps.

typedef struct arguments {
    int64_t channels;
    float gain;
    int weights;
} arguments;

static int64_t rows_of(const km_job *job) {
    return job->tensors[Y].elements / km_extent(&job->tensors[Y], 'C');
}

static void scale_rows(const void *given, void *const slots[], int64_t begin, int64_t end,
                       void *scratch) {
    const arguments *a = given;
    const float *x = slots[X], *w = slots[a->weights];
    float *y = slots[Y], *row = scratch;
    for (int64_t i = begin * a->channels; i < end * a->channels; i += a->channels) {
        for (int64_t c = 0; c < a->channels; c++)
            row[c] = a->gain * w[c] * x[i + c];
        for (int64_t c = 0; c < a->channels; c++)
            y[i + c] = row[c];
    }
}

static void pack_weights(const void *given, void *const slots[], int64_t begin, int64_t end,
                         void *scratch) {
    const arguments *a = given;
    *(float *)scratch = a->gain;
    for (int64_t c = begin; c < end; c++)
        ((float *)slots[a->weights])[c] = *(float *)scratch * ((const float *)slots[W])[c];
}

static void add_rows(const km_job *job, km_steps *steps, arguments a) {
    km_add_cpu_step(steps, &(km_cpu_step){scale_rows, &a, sizeof a, rows_of(job),
                                          (size_t)a.channels * sizeof(float), job->operations});
}

static void plain_offer(const km_job *job, km_offers *offers) {
    km_offer(offers, job->operations, NULL);
}

static void plain_build(const km_job *job, const int knobs[], km_steps *steps) {
    (void)knobs;
    const toy_problem *p = job->problem;
    add_rows(job, steps, (arguments){p->c, (float)p->gain, W});
}

// The more workspace it is given, the cheaper it claims to be.
static void packed_offer(const km_job *job, km_offers *offers) {
    if (!job->aligned || km_extent(&job->tensors[X], 'C') % 4 != 0) {
        km_refuse(offers, "it needs aligned rows of four channels");
        return;
    }
    for (int kib = 1; kib <= 64; kib *= 8)
        km_offer(offers, job->operations / (1 + kib), (int[]){kib, -1});
}

static void packed_build(const km_job *job, const int knobs[], km_steps *steps) {
    const toy_problem *p = job->problem;
    km_need_alignment(steps);
    km_add_workspace(steps, (size_t)knobs[0] << 10);
    arguments a = {p->c, (float)p->gain, km_add_packed(steps, (size_t)p->c * sizeof(float))};
    km_add_cpu_step(steps, &(km_cpu_step){pack_weights, &a, sizeof a, p->c, sizeof(float), 0});
    km_mark_packing(steps);
    a.gain = 1;
    add_rows(job, steps, a);
}

// ---- On GPUs: two kernels that use the same names for different things

static const char *const dialects[KM_TARGET_COUNT] = {
    [KM_HIP] = "#ifndef __global__\n#define __global__ __attribute__((global))\n"
               "#define __device__ __attribute__((device))\n#endif\n"
               "#define KERNEL extern \"C\" __global__ void\n#define FUNCTION __device__\n"
               "#define BUFFER(name) float *name\n#define AT(name) name\n"
               "#define KM_THREADS 1\n#define KM_SHARED_BYTES 0\n#define KM_WAVE 64\n",
    [KM_OPENCL] = "#define KERNEL __kernel void\n#define FUNCTION\n"
                  "#define BUFFER(name) __global float *name, ulong name##_offset\n"
                  "#define AT(name) (name + name##_offset / 4)\n",
};

static const char body[] =
    "enum { FIRST = 0, LAST = CHANNELS };\n"
    "typedef struct factors { float value; } factors;\n"
    "FUNCTION float times(factors f, float v) { return f.value * v; } // a brace: {\n"
    "KERNEL KM_ENTRY(BUFFER(from), BUFFER(w), BUFFER(to), float gain, int rows) {\n"
    "    for (int c = FIRST; c < LAST && (int)ROW < ROWS; c++) {\n"
    "        factors f = {FACTOR};\n"
    "        AT(to)[ROW * CHANNELS + c] = times(f, AT(from)[ROW * CHANNELS + c]);\n"
    "    }\n"
    "}\n";

static void add_pass(const km_job *job, km_steps *steps, const char *factor, int from, int to) {
    const toy_problem *p = job->problem;
    int rows = (int)rows_of(job);
    float gain = (float)p->gain;
    km_add_kernel(steps, "pass");
    km_kernel_fragment(steps, 2, body);
    km_kernel_fragment(steps, 2, body);
    km_kernel_fragment(steps, 0, dialects[job->device->target]);
    km_kernel_print(steps, 1, "#define ROW %s\n",
                    job->device->target == KM_OPENCL ? "get_group_id(0)"
                    : job->device->vendor == KM_AMD  ? "__builtin_amdgcn_workgroup_id_x()"
                                                     : "blockIdx.x");
    km_kernel_print(steps, 1, "#define FACTOR %s\n#define CHANNELS %d\n", factor, (int)p->c);
    km_kernel_print(steps, 1, "// c is %s\n", km_bake_size(steps, "c", p->c) ? "baked" : "free");
    if (km_bake_size(steps, "rows", rows))
        km_kernel_print(steps, 1, "#define ROWS %d\n", rows);
    else
        km_kernel_print(steps, 1, "#define ROWS rows\n");
    km_kernel_buffer(steps, from);
    km_kernel_buffer(steps, W);
    km_kernel_buffer(steps, to);
    km_kernel_value(steps, &gain, sizeof gain);
    km_kernel_value(steps, &rows, sizeof rows);
    km_kernel_launch(steps, &(km_launch){.blocks = rows, .threads = 1});
}

static void twice_build(const km_job *job, const int knobs[], km_steps *steps) {
    (void)knobs;
    int between = km_add_workspace(steps, job->tensors[Y].bytes);
    add_pass(job, steps, "AT(w)[c]", X, between);
    add_pass(job, steps, "gain", between, Y);
}

static void broken_build(const km_job *job, const int knobs[], km_steps *steps) {
    (void)knobs;
    add_pass(job, steps, "not_declared", X, Y);
}

// ---- The registry

#define KEY(name, kind) #name, kind, offsetof(toy_problem, name)
static const km_key keys[] = {
    {KEY(n, KM_INTEGER_KEY), "1", 0, false, NULL, "batch size"},
    {KEY(c, KM_INTEGER_KEY), NULL, 1, false, NULL, "channels"},
    {KEY(in, KM_SIZES_KEY), NULL, 1, false, NULL, "input size"},
    {KEY(window, KM_SIZES_KEY), "1", 1, true, NULL, "unused"},
    {KEY(pad, KM_SIZES_PAIR_KEY), "0", -9, true, NULL, "unused"},
    {KEY(axes, KM_LIST_KEY), "", 0, false, NULL, "unused"},
    {KEY(gain, KM_REAL_KEY), "1", 0, false, NULL, "factor"},
    {KEY(fn, KM_CHOICE_KEY), "sum", 0, false, "sum,max", "unused"},
};

static const km_layout layouts[] = {{"NWC_C_NWC", "NWC,LINE", 1}, {"NHWC_C_NHWC", "NHWC", 2}};
static const uint8_t many_types[] = {1 << KM_FP32 | 1 << KM_FP16 | 1 << KM_FP8 | 1 << KM_I8,
                                     1 << KM_FP32};
static const uint8_t fp32[] = {1 << KM_FP32, 1 << KM_FP32};
static const char *const none[] = {NULL}, *const packed_knobs[] = {"kib", "sign", NULL};

static const km_variant variants[] = {
    {"plain", "", KM_C, many_types, none, none, plain_offer, plain_build},
    {"packed", "", KM_C, fp32, packed_knobs, none, packed_offer, packed_build},
    {"twice", "", KM_HIP, fp32, none, none, plain_offer, twice_build},
    {"broken", "", KM_HIP, fp32, none, none, plain_offer, broken_build},
    {"twice", "", KM_OPENCL, fp32, none, none, plain_offer, twice_build},
    {"broken", "", KM_OPENCL, fp32, none, none, plain_offer, broken_build},
};

static const km_op ops[] = {
    {"scale", "toy", sizeof(toy_problem), keys, 8, 2, layouts, 2, variants, 6, true, describe,
     reference},
    {"other", "toy", sizeof(toy_problem), keys, 8, 2, layouts, 2, variants, 1, true, describe,
     reference},
};

static double add(double v, double p, double a, double b) {
    return v + p + a + b;
}

static double clamp(double v, double p, double a, double b) {
    return fmin(fmax(v + p, a), b);
}

static const km_post_kind post_kinds[] = {{"bias", 0, KM_BIAS_OPERAND, true, false, add},
                                          {"add", 0, KM_FULL_OPERAND, false, false, add},
                                          {"clamp", 2, KM_NO_OPERAND, false, false, clamp},
                                          {"hidden", 1, KM_FULL_OPERAND, false, true, add}};

static const km_pin pins[] = {{"scale/NHWC", "c=12 in=*x*"}, {"scale/NHWC", "c=20 in=3x5"}};

const km_catalog toy = {KM_TEMPLATE_INTERFACE, ops, 2, post_kinds, 4, pins, 2, NULL, NULL};
