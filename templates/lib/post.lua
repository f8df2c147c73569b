-- The post steps, each written once for every target and for the reference.
--
-- `value` is C over the running value v, the operand p and the constants a and b. Each target
-- supplies NUMBER, MAX and MIN (which keep NaN), IF_POSITIVE, ABS, SQRT, EXP, EXPM1, LOG1P, TANH
-- and ERFC for its own kind of number.

---@class PostStep
---@field name string
---@field value string
---@field t? string a term that `value` uses more than once
---@field moderate? string the same with less work, for v from -80 to 80
---@field constants? integer
---@field operand? "bias"|"full"
---@field exact? string the same over 32-bit integers, used while no float step came before
---@field internal? boolean only an op can add it

---@type PostStep[]
return {
    { name = "bias", operand = "bias", value = "v + p", exact = "WRAPPING_ADD(v, p)" },
    { name = "add", operand = "full", value = "v + p" },
    { name = "sub", operand = "full", value = "v - p" },
    { name = "mul", operand = "full", value = "v * p" },
    { name = "div", operand = "full", value = "v / p" },
    { name = "max", operand = "full", value = "MAX(v, p)" },
    { name = "min", operand = "full", value = "MIN(v, p)" },
    { name = "prelu", operand = "full", value = "IF_POSITIVE(v, v, v * p)" },
    { name = "scale", constants = 1, value = "a * v" },
    { name = "linear", constants = 2, value = "a * v + b" },
    { name = "clamp", constants = 2, value = "MIN(MAX(v, a), b)" },
    { name = "relu", value = "MAX(v, NUMBER(0))", exact = "v & ~SIGN_MASK(v)" },
    { name = "lrelu", constants = 1, value = "IF_POSITIVE(v, v, a * v)" },
    { name = "elu", constants = 1, value = "IF_POSITIVE(v, v, a * EXPM1(v))" },
    { name = "softrelu", value = "MAX(v, NUMBER(0)) + LOG1P(EXP(-ABS(v)))" },
    -- EXP(-v) would overflow where these two are tiny, but not yet zero.
    {
        name = "sigmoid",
        t = "EXP(-ABS(v))",
        value = "IF_POSITIVE(v, NUMBER(1), t) / (NUMBER(1) + t)",
        moderate = "NUMBER(1) / (NUMBER(1) + EXP(-v))",
    },
    {
        name = "silu",
        t = "EXP(NUMBER(-0.5) * ABS(v))",
        value = "IF_POSITIVE(v, v, v * t * t) / (NUMBER(1) + t * t)",
        moderate = "v / (NUMBER(1) + EXP(-v))",
    },
    { name = "tanh", value = "TANH(v)" },
    { name = "gelu", value = "NUMBER(0.5) * v * ERFC(NUMBER(-0.70710678118654752) * v)" },
    { name = "hardswish", value = "v * MIN(MAX(v * NUMBER(1.0 / 6) + NUMBER(0.5), NUMBER(0)), NUMBER(1))" },
    { name = "abs", value = "ABS(v)" },
    { name = "square", value = "v * v" },
    { name = "sqrt", value = "SQRT(v)" },
    { name = "add_scaled", operand = "full", constants = 1, value = "v + a * p", internal = true },
}
