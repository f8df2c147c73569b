// The command lines of MIOpenDriver and ckProfiler.
#include <string.h>

#include "import.h"

// Flags of a kind are in the order depth, height, width.
enum {
    IN,
    FILTER = IN + MAX_AXES,
    STRIDE = FILTER + MAX_AXES,
    DILATION = STRIDE + MAX_AXES,
    PAD = DILATION + MAX_AXES,
    OUTPUT_PAD = PAD + MAX_AXES,
    BATCH = OUTPUT_PAD + MAX_AXES,
    GROUPS,
    IN_CHANNELS,
    OUT_CHANNELS,
    RANK,
    DIRECTIONS,
    MODE,
    PAD_MODE,
    FLAG_COUNT,
};

typedef struct miopen_flag {
    const char *name;
    char letter;
    int64_t fallback;
} miopen_flag;

// clang-format off
static const miopen_flag miopen_flags[FLAG_COUNT] = {
    {"in_d", '!', 32}, {"in_h", 'H', 32}, {"in_w", 'W', 32},
    {"fil_d", '@', 3}, {"fil_h", 'y', 3}, {"fil_w", 'x', 3},
    {"conv_stride_d", '#', 1}, {"conv_stride_h", 'u', 1}, {"conv_stride_w", 'v', 1},
    {"dilation_d", '^', 1}, {"dilation_h", 'l', 1}, {"dilation_w", 'j', 1},
    {"pad_d", '$', 0}, {"pad_h", 'p', 0}, {"pad_w", 'q', 0},
    {"trans_output_pad_d", '%', 0}, {"trans_output_pad_h", 'Y', 0}, {"trans_output_pad_w", 'X', 0},
    {"batchsize", 'n', 100}, {"group_count", 'g', 1},
    {"in_channels", 'c', 3}, {"out_channels", 'k', 32},
    {"spatial_dim", '_', 2}, {"forw", 'F', 0}, {"mode", 'm', 0}, {"pad_mode", 'z', 0},
};
// clang-format on

enum { DEFAULT_PADDING, SAME_PADDING, VALID_PADDING };

static int find_flag(const char *word) {
    int flag = 0;
    while (flag < FLAG_COUNT && !(word[1] == miopen_flags[flag].letter && word[2] == '\0') &&
           !(word[1] == '-' && strcmp(word + 2, miopen_flags[flag].name) == 0))
        flag++;
    return flag;
}

static bool read_value(int flag, const char *word, int64_t *value) {
    static const char *const modes[] = {"conv", "trans", NULL};
    static const char *const pad_modes[] = {"default", "same", "valid", NULL};
    if (flag < MODE) {
        const char *end = scan_number(word, value);
        return end && !*end;
    }
    const char *const *names = flag == MODE ? modes : pad_modes;
    for (*value = 0; names[*value] && strcmp(names[*value], word) != 0;)
        ++*value;
    return names[*value] != NULL;
}

// The driver heeds a padding mode only without dilation, and rounds "same" padding down.
static void apply_padding_mode(int64_t mode, layer *found) {
    bool dense = true, pointwise = true;
    for (int i = 0; i < found->rank; i++) {
        dense &= found->dilation[i] == 1;
        pointwise &= found->filter[i] == 1;
    }
    for (int i = 0; i < found->rank && mode != DEFAULT_PADDING && (dense || pointwise); i++) {
        int64_t last = found->stride[i] > 0 ? (found->in[i] - 1) % found->stride[i] + 1 : 0;
        int64_t total = mode == SAME_PADDING ? found->filter[i] - last : 0;
        found->left[i] = found->right[i] = total > 0 ? total / 2 : 0;
    }
}

static void miopen_layer(const int64_t values[], layer *found) {
    *found = (layer){.n = values[BATCH],
                     .g = values[GROUPS] > 1 ? values[GROUPS] : 1,
                     .c = values[IN_CHANNELS],
                     .k = values[OUT_CHANNELS],
                     .rank = (int)values[RANK],
                     .directions = (int)values[DIRECTIONS]};
    bool transposed = values[MODE];
    for (int i = 0; i < found->rank; i++) {
        const int64_t *axis = values + MAX_AXES - found->rank + i;
        found->filter[i] = axis[FILTER];
        found->stride[i] = axis[STRIDE];
        found->dilation[i] = axis[DILATION];
        found->left[i] = found->right[i] = axis[PAD];
        found->in[i] = axis[IN];
        if (!transposed || axis[IN] < 1 || axis[FILTER] < 1)
            continue;
        int64_t reach = (axis[IN] - 1) * axis[STRIDE] + filter_span(found, i);
        found->in[i] = reach - 2 * axis[PAD] + axis[OUTPUT_PAD];
        found->right[i] -= axis[OUTPUT_PAD] >= axis[STRIDE] ? axis[OUTPUT_PAD] : 0;
    }
    if (transposed)
        transpose_roles(found);
    else
        apply_padding_mode(values[PAD_MODE], found);
}

bool read_miopen(const char *const words[], layer *found, verdict *outcome) {
    int64_t values[FLAG_COUNT];
    for (int flag = 0; flag < FLAG_COUNT; flag++)
        values[flag] = miopen_flags[flag].fallback;
    for (; *words; words++) {
        int flag = **words == '-' ? find_flag(*words) : FLAG_COUNT;
        if (flag == FLAG_COUNT)
            continue;
        if (!words[1] || !read_value(flag, words[1], &values[flag]))
            return reject(outcome, "%s takes %s, not '%s'", *words,
                          flag < MODE    ? "a whole number"
                          : flag == MODE ? "conv or trans"
                                         : "default, same or valid",
                          words[1] ? words[1] : "");
        words++;
    }
    if (values[RANK] < 1 || values[RANK] > MAX_AXES)
        return reject(outcome, "--spatial_dim must be 1, 2 or 3");
    miopen_layer(values, found);
    return true;
}

// After 6 to 8 control values come the rank, G, N, K and C per group, and six lists. The backward
// operations have 6, and may end with a split of the sum.
bool read_ck_profiler(const char *operation, const char *const words[], layer *found,
                      verdict *outcome) {
    enum { FEWEST_CONTROLS = 6, MOST_CONTROLS = 8, SIZES = 5, LISTS = 6, TOO_MANY = 64 };
    int64_t numbers[TOO_MANY] = {0};
    int count = 0;
    for (const char *end; count < TOO_MANY && words[count] &&
                          (end = scan_number(words[count], &numbers[count])) && !*end;)
        count++;
    int directions = strcasestr(operation, "bwd_data")     ? BACKWARD_DATA
                     : strcasestr(operation, "bwd_weight") ? BACKWARD_WEIGHT
                                                           : FORWARD;
    int extra = (count - FEWEST_CONTROLS - SIZES) % LISTS;
    int rank = (count - FEWEST_CONTROLS - SIZES) / LISTS;
    const int64_t *at =
        numbers + FEWEST_CONTROLS + (directions == FORWARD && extra > 0 ? extra : 0);
    if (rank < 1 || rank > MAX_AXES || at[0] != rank ||
        extra > (directions == FORWARD ? MOST_CONTROLS - FEWEST_CONTROLS : 1))
        return reject(outcome,
                      "%s: after its control values, expected the rank (1 to 3), G N K C, then "
                      "filter, input, stride, dilation, left and right padding for each axis",
                      operation);
    *found = (layer){.g = at[1],
                     .n = at[2],
                     .k = at[1] * at[3],
                     .c = at[1] * at[4],
                     .rank = rank,
                     .directions = directions};
    int64_t *lists[LISTS] = {found->filter,   found->in,   found->stride,
                             found->dilation, found->left, found->right};
    at += SIZES;
    for (int list = 0; list < LISTS; list++, at += rank)
        memcpy(lists[list], at, sizeof(int64_t) * (size_t)rank);
    return true;
}
