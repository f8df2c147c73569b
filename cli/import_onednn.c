// oneDNN's problem descriptors, as benchdnn takes them and verbose logs print them.
#include <ctype.h>
#include <string.h>

#include "import.h"

// A spatial key is one of these letters, then d, h or w.
static const char spatial_letters[] = "iokspd";
enum { INPUT, OUTPUT, KERNEL, STRIDE, PAD, GAP, SPATIAL_KEYS };

typedef struct descriptor {
    int64_t g, mb, ic, oc;
    int64_t axes[MAX_AXES][SPATIAL_KEYS]; // a size of 0 and a padding of -1 mean "not given"
    const char *name;
} descriptor;

// The value that the key at `text` names, or NULL. Moves past the key.
static int64_t *find_key(const char **text, descriptor *sizes) {
    char first = (char)tolower((unsigned char)**text);
    char second = (char)(first ? tolower((unsigned char)(*text)[1]) : 0);
    *text += first == 'g' ? 1 : (first != 0) + (second != 0);
    if (first == 'g')
        return &sizes->g;
    if (first == 'm' && second == 'b')
        return &sizes->mb;
    if (second == 'c' && (first == 'i' || first == 'o'))
        return first == 'i' ? &sizes->ic : &sizes->oc;
    static const char axis_letters[] = "dhw";
    const char *key = strchr(spatial_letters, first), *axis = strchr(axis_letters, second);
    return second && key && axis ? &sizes->axes[axis - axis_letters][key - spatial_letters] : NULL;
}

static bool has_number_after(const char *word, const char *key) {
    const char *found = strcasestr(word, key);
    return found && isdigit((unsigned char)found[strlen(key)]);
}

bool is_descriptor(const char *word) {
    descriptor sizes;
    return (has_number_after(word, "ic") || has_number_after(word, "oc")) &&
           find_key(&word, &sizes) && isdigit((unsigned char)*word);
}

static bool parse_descriptor(const char *word, descriptor *sizes, verdict *outcome) {
    *sizes = (descriptor){.g = 1, .mb = 2};
    for (int axis = 0; axis < MAX_AXES; axis++) {
        sizes->axes[axis][STRIDE] = 1;
        sizes->axes[axis][PAD] = -1;
    }
    const char *text = word;
    while (text += strspn(text, "_"), *text && tolower((unsigned char)*text) != 'n') {
        const char *start = text;
        int64_t *value = find_key(&text, sizes);
        if (!value || *text == '-' || !(text = scan_number(text, value)))
            return reject(outcome,
                          "'%s': expected g, mb, ic, oc, or one of i o k s p d with d, h or "
                          "w, and then a number, at '%s'",
                          word, start);
    }
    sizes->name = *text ? text + 1 : NULL;
    return true;
}

// Either the output's size or the padding follows from the other. The right padding is whatever
// gives that size, and equals the left where that does.
static void add_axis(const int64_t axis[], bool transposed, layer *found) {
    int i = found->rank++;
    int64_t stride = found->stride[i] = axis[STRIDE], pad = axis[PAD] < 0 ? 0 : axis[PAD];
    found->filter[i] = axis[KERNEL];
    found->dilation[i] = axis[GAP] + 1;
    if (stride < 1 || axis[INPUT] < 1 || axis[KERNEL] < 1)
        return;
    int64_t span = filter_span(found, i), in = axis[transposed ? OUTPUT : INPUT];
    int64_t out = axis[transposed ? INPUT : OUTPUT];
    if (!in)
        in = (out - 1) * stride + span - 2 * pad;
    else if (!out)
        out = in + 2 * pad < span ? 0 : (in + 2 * pad - span) / stride + 1;
    else if (axis[PAD] < 0)
        pad = ((out - 1) * stride + span - in) / 2;
    found->in[i] = in;
    found->left[i] = found->right[i] = pad;
    if (in < 1 || in > INT32_MAX || pad > INT32_MAX)
        return;
    int64_t right = (out - 1) * stride + span - in - pad;
    if (pad < right || pad >= right + stride)
        found->right[i] = right;
}

static bool is_given(const int64_t axis[]) {
    return axis[INPUT] || axis[OUTPUT] || axis[KERNEL] || axis[GAP] || axis[STRIDE] != 1 ||
           axis[PAD] > 0;
}

bool read_descriptor(const char *word, const benchdnn_state *state, layer *found,
                     verdict *outcome) {
    descriptor sizes;
    if (!parse_descriptor(word, &sizes, outcome))
        return false;
    *found = (layer){.n = state->batch ? state->batch : sizes.mb,
                     .g = sizes.g,
                     .c = sizes.ic,
                     .k = sizes.oc,
                     .directions = state->directions,
                     .name = sizes.name};
    int first = 0;
    while (first < MAX_AXES && !is_given(sizes.axes[first]))
        first++;
    if (first == MAX_AXES || (first == 0 && is_given(sizes.axes[1]) != is_given(sizes.axes[2])))
        return reject(outcome, "'%s': expected sizes for w; h; h and w; d; or d, h and w", word);
    // Axes that are left out repeat the outermost.
    for (int axis = first; axis < MAX_AXES; axis++)
        add_axis(sizes.axes[is_given(sizes.axes[axis]) ? axis : first], state->transposed, found);
    if (state->transposed)
        transpose_roles(found);
    return true;
}

// The program's name, or the mark before the arguments that repeat a case in its output.
static bool starts_command(const char *word) {
    const char *name = strstr(word, "benchdnn");
    return strcmp(word, "__REPRO:") == 0 ||
           (name && (strcmp(name, "benchdnn") == 0 || strcmp(name, "benchdnn.exe") == 0));
}

static bool names_other_driver(const char *word) {
    const char *drivers[] = {"--bnorm", "--gnorm", "--ip", "--lrn", "--pool", "--resampling"};
    return has_word(&(word_list){drivers, COUNT_OF(drivers)}, word);
}

void read_benchdnn_option(const char *word, benchdnn_state *state) {
    if (starts_command(word)) {
        *state = (benchdnn_state){.directions = FORWARD};
    } else if (strcmp(word, "--reset") == 0) {
        state->batch = 0;
        state->directions = FORWARD;
    } else if (strcmp(word, "--conv") == 0 || strcmp(word, "--deconv") == 0) {
        state->transposed = word[2] == 'd';
        state->is_other_driver = false;
    } else if (names_other_driver(word)) {
        state->is_other_driver = true;
    } else if (strncmp(word, "--mb=", strlen("--mb=")) == 0) {
        scan_number(word + strlen("--mb="), &state->batch);
    } else if (strncmp(word, "--dir=", strlen("--dir=")) == 0) {
        state->directions = (strcasestr(word, "FWD") ? FORWARD : 0) |
                            (strcasestr(word, "BWD_D") ? BACKWARD_DATA : 0) |
                            (strcasestr(word, "BWD_W") ? BACKWARD_WEIGHT : 0);
    }
}

// The fields have moved between versions, so each is known by what it holds.
bool read_onednn_verbose(char *line, layer *found, verdict *outcome) {
    benchdnn_state state = {.directions = FORWARD};
    bool convolution = false;
    for (char *field; (field = strsep(&line, ","));) {
        if (strcasecmp(field, "convolution") == 0 || strcasecmp(field, "deconvolution") == 0) {
            convolution = true;
            state.transposed = tolower((unsigned char)*field) == 'd';
        } else if (strcasecmp(field, "backward_data") == 0) {
            state.directions = BACKWARD_DATA;
        } else if (strcasecmp(field, "backward_weights") == 0) {
            state.directions = BACKWARD_WEIGHT;
        } else if (convolution && is_descriptor(field)) {
            return read_descriptor(field, &state, found, outcome);
        }
    }
    return true;
}
