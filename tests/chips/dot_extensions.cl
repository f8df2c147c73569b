// dot_bytes through OpenCL's extensions, whose functions clang declares and this file defines.
typedef uchar u8;
typedef uint u32;
typedef int i32;
#define KM_FN static
#define OVERLOAD __attribute__((overloadable))

#include "targets/gpu/dot_bytes.gpu.in"

static int plain_dot(uint a, uint b, bool is_unsigned) {
    int sum = 0;
    for (int i = 0; i < 4; i++)
        sum += (is_unsigned ? as_uchar4(a)[i] : as_char4(a)[i]) * as_char4(b)[i];
    return sum;
}

// These add 1 for each call, which shows that the extension was used.
#ifdef cl_khr_integer_dot_product
#define CALLS(is_unsigned) 1
int OVERLOAD dot_4x8packed_ss_int(uint a, uint b) {
    return plain_dot(a, b, false) + 1;
}

int OVERLOAD dot_4x8packed_us_int(uint a, uint b) {
    return plain_dot(a, b, true) + 1;
}
#else
#define CALLS(is_unsigned) ((is_unsigned) ? 3 : 1)
int OVERLOAD arm_dot(char4 a, char4 b) {
    return plain_dot(as_uint(a), as_uint(b), false) + 1;
}
#endif

int count_right(void) {
    int right = 0;
    for (uint i = 0; i < 8192; i++) {
        uint a = i / 2 * 0x9e3779b1u - 1, b = i / 2 * 0x85ebca6bu + 0x7f7f7f7f;
        right += dot_bytes(a, b, 5, i % 2) == 5 + plain_dot(a, b, i % 2) + CALLS(i % 2);
    }
    return right;
}
