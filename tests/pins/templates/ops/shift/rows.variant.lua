return require("targets.simple.variants")({
    op = require("ops.shift.op"),
    name = "rows",
    summary = "a run of columns",
    kernel = "ops/shift/rows.c",
    axes = "AB",
    inputs = { x = "AB", scale = "A" },
    edges = { "size=1x1", "size=40x136 by=2:3 gain=-0.25", "size=5x19 min=0.25" },
})
