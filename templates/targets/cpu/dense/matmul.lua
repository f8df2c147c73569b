-- The knobs of a variant built on matmul.h, in the order of matmul_knob.
return { knobs = { "swap", "source", "rows", "panels", "chunk", "splits" } }
