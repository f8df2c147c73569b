local words = {
    NUMBER = "vf_set",
    MAX = "vf_max",
    MIN = "vf_min",
    IF_POSITIVE = "vf_if_positive",
    ABS = "vf_abs",
    SQRT = "vf_sqrt",
    EXP = "vf_exp",
    EXPM1 = "vf_expm1",
    LOG1P = "vf_log1p",
    TANH = "vf_tanh",
    ERFC = "vf_erfc",
    WRAPPING_ADD = "vi_wrapping_add",
    SIGN_MASK = "vi_sign_mask",
}

---Spells a formula of lib/post.lua for the CPU's vectors.
---@param formula string
---@return string
return function(formula)
    return (formula:gsub("%u[%u%d_]+", words))
end
