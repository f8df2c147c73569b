local edges = { "by=1", "by=7", "by=641", "by=6700417", "by=715827883", "by=2147483646", "by=2147483647" }
for power = 2, 30 do
    for near = -1, 1 do
        edges[#edges + 1] = ("by=%d"):format((1 << power) + near)
    end
end

return {
    name = "plain",
    summary = "a thread for each quotient",
    ops = { "divide" },
    targets = { "hip" },
    source = "ops/divide/op.c",
    entry = "divide",
    edges = edges,
}
