// What a HIP compiler would supply, on the host. compile.c puts this before a kernel's source.
#define EMULATED_QUIETLY __attribute__((no_sanitize("thread")))

extern "C" {
extern const volatile struct {
    unsigned thread, block, threads, blocks;
} emulated;

void emulated_barrier();
[[noreturn]] void emulated_refuse(const char *reason);
}

// Room for the emulator to keep what it found out about one instruction.
struct emulated_site {
    alignas(8) char room[512];
};

EMULATED_QUIETLY static unsigned emulated_thread() {
    return emulated.thread;
}

EMULATED_QUIETLY static unsigned emulated_block() {
    return emulated.block;
}

EMULATED_QUIETLY static unsigned emulated_blocks() {
    return emulated.blocks;
}

template <class T, T... I> struct emulated_indices {};

template <class... A, int... I>
EMULATED_QUIETLY static void emulated_call(void (*kernel)(A...), void *const arguments[],
                                           emulated_indices<int, I...>) {
    kernel(*static_cast<A *>(arguments[I])...);
}

template <class Kernel> struct emulated_signature;

template <class... A> struct emulated_signature<void(A...)> {
    static constexpr __SIZE_TYPE__ bytes[] = {sizeof(A)..., 0};
    using indices = __make_integer_seq<emulated_indices, int, sizeof...(A)>;
};

// compile.c puts this after the source, and module.c reads what it defines.
#define EMULATED_EXPORTS                                                                           \
    using signature = emulated_signature<decltype(KM_ENTRY)>;                                      \
    extern "C" void emulated_entry(void *const arguments[]) {                                      \
        emulated_call(KM_ENTRY, arguments, signature::indices());                                  \
    }                                                                                              \
    extern "C" const __SIZE_TYPE__ *const emulated_argument_bytes = signature::bytes;              \
    extern "C" const int emulated_limits[] = {KM_THREADS, EMULATED_STATIC_SHARED_BYTES};
