-- ResNet-18 at 224x224. Each distinct convolution is pinned, so its sizes are constants.
local problems = { "c=3 k=64 in=224x224 filter=7 stride=2 pad=3" }
local channels, size = 64, 56
for stage = 1, 4 do
    if stage > 1 then
        local halving = ("c=%d k=%d in=%dx%d stride=2 "):format(channels, 2 * channels, size, size)
        table.insert(problems, halving .. "filter=3 pad=1")
        table.insert(problems, halving .. "filter=1")
        channels, size = 2 * channels, size // 2
    end
    table.insert(problems, ("c=%d k=%d in=%dx%d filter=3 pad=1"):format(channels, channels, size, size))
end

local pins = {}
for i, problem in ipairs(problems) do
    pins[i] = { query = "conv_fwd/NHWC/FP32,U8/c", problem = problem }
end

return {
    kernels = { "pool/NHWC/FP32/c", "reduce/ROW/FP32,U8/c", "gemm/NT/FP32/c" },
    pins = pins,
}
