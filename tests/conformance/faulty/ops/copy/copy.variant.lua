local function variant(name, knobs)
    return {
        name = name,
        summary = "for tests of the checker",
        ops = { "copy" },
        targets = { "c" },
        source = "ops/copy/copy.c",
        entry = name,
        knobs = knobs,
        edges = { "rows=1", "rose=2" },
    }
end

return { variant("faulty", { "fault" }), variant("idle") }
