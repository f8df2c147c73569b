-- Products that are little more than a matrix times a vector.
local most_few, threads = 4, 256

return {
    name = "thin",
    summary = "at most four rows or columns: streams the other operand through registers",
    ops = { "gemm" },
    targets = { "hip", "opencl" },
    source = "ops/gemm/gpu/thin/plan.c",
    entry = "thin_gemm",
    knobs = { "lanes", "splits" },
    edges = {
        ("m=1 n=%d k=%d"):format(threads + 16, 16 * threads + 16),
        ("batch=2 m=%d n=%d k=37 beta=1"):format(most_few - 1, threads + 1),
        ("m=48 n=%d k=32 plane=6:1"):format(most_few),
        "batch=3 m=1 n=32 k=32 beta=2 b.strides=0x48x1 c.strides=0x0x1",
        ("m=%d n=%d k=101"):format(most_few - 2, 3 * most_few),
        "m=4 n=32 k=32 a.strides=0x32x0 b.strides=0x32x0",
        "m=37 n=1 k=1001",
        ("m=2 n=2 k=%d"):format(300 * threads),
    },
}
