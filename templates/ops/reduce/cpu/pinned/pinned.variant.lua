return require("targets.cpu.pinned.variant")({ "reduce" }, "ops/reduce/cpu/pinned/plan.c", "reduce_pinned")
