-- The CPU instruction sets. Within an architecture each one includes those before it.
-- A level takes the fields that it leaves out from its family.

---@class Isa
---@field name string
---@field family? string the level whose header has its vector primitives
---@field lanes? integer 32-bit lanes in a vector
---@field registers? integer
---@field gflops? number one core's FP32 peak, roughly, for estimates
---@field guard? string the preprocessor's test for its architecture
---@field header? string the compiler's intrinsics
---@field features? string for target attributes
---@field clang_features? string where clang spells them differently
---@field present string C that tells whether this CPU has it, given the levels before it
---@field dots table<string, string> C for `sum` plus the dot products of the words in `a` and `b`, by format
---@field store_bf16? string C that rounds `count` lanes of `v` and stores them at `to`; subnormal values become zero
---@field permutes_bytes? boolean whether any byte of a vector can move to any place
---@field signed_bytes? boolean whether its byte product takes `a` as signed, like `b`
---@field compact? boolean whether it is compiled for size, and left out of variants that exist only for speed
---@field stand_in? boolean whether the family before it runs 8-bit jobs in its place, where they have no byte product

local x86, arm = "defined(__x86_64__)", "defined(__aarch64__)"
local avx2 = "avx2,fma,f16c,bmi2"
local avx512 = avx2 .. ",avx512f,avx512bw,avx512dq,avx512vl"

---@param ... string
---@return string
local function x86_has(...)
    local tests = {}
    for i, feature in ipairs({ ... }) do
        tests[i] = ('has_x86(%s, "%s")'):format(feature:upper(), (feature:gsub("_", "")))
    end
    return table.concat(tests, " && ")
end

---@type Isa[]
local isas = {
    {
        name = "portable",
        lanes = 4,
        registers = 16,
        gflops = 30,
        guard = "1",
        compact = not catalog.parameters.fastest,
        present = "true",
        dots = {
            short = "(vu)sum + (vu)(((vi)((vu)a << 16) >> 16) * ((vi)((vu)b << 16) >> 16)) "
                .. "+ (vu)((a >> 16) * (b >> 16))",
        },
    },
    {
        name = "avx2",
        lanes = 8,
        registers = 16,
        gflops = 115,
        guard = x86,
        header = "immintrin.h",
        features = avx2,
        present = x86_has("avx2", "fma", "bmi2"),
        dots = { short = "(vu)sum + (vu)_mm256_madd_epi16((__m256i)a, (__m256i)b)" },
    },
    {
        name = "avx512",
        lanes = 16,
        registers = 32,
        gflops = 230,
        guard = x86,
        header = "immintrin.h",
        features = avx512,
        present = x86_has("avx512f", "avx512bw", "avx512dq", "avx512vl"),
        dots = { short = "(vu)sum + (vu)_mm512_madd_epi16((__m512i)a, (__m512i)b)" },
        stand_in = not (catalog.parameters.fastest or catalog.parameters.isas) or nil,
    },
    {
        name = "avx512_vnni",
        family = "avx512",
        features = avx512 .. ",avx512vnni",
        present = x86_has("avx512_vnni"),
        dots = {
            short = "_mm512_dpwssd_epi32((__m512i)sum, (__m512i)a, (__m512i)b)",
            byte = "_mm512_dpbusd_epi32((__m512i)sum, (__m512i)a, (__m512i)b)",
        },
    },
    {
        name = "avx512_bf16",
        family = "avx512",
        features = avx512 .. ",avx512vnni,avx512bf16,avx512vbmi",
        present = x86_has("avx512_bf16", "avx512_vbmi"),
        permutes_bytes = true,
        dots = { bf16 = "_mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b)" },
        store_bf16 = "_mm256_mask_storeu_epi16(to, first_lanes(count), (__m256i)_mm512_cvtneps_pbh(v))",
    },
    {
        name = "neon",
        lanes = 4,
        registers = 32,
        gflops = 40,
        guard = arm,
        header = "arm_neon.h",
        present = "true",
        dots = {
            short = "(vu)sum + (vu)vpaddq_s32(vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b)), "
                .. "vmull_high_s16((int16x8_t)a, (int16x8_t)b))",
        },
    },
    {
        name = "neon_dot",
        family = "neon",
        features = "arch=armv8.2-a+dotprod",
        clang_features = "dotprod",
        present = "has_arm_dot_product()",
        dots = { byte = "vdotq_s32((int32x4_t)sum, (int8x16_t)a, (int8x16_t)b)" },
        signed_bytes = true,
    },
}

local by_name = {}
for _, isa in ipairs(isas) do
    by_name[isa.name] = isa
    isa.family = isa.family or isa.name
    for field, value in pairs(by_name[isa.family]) do
        isa[field] = isa[field] or value
    end
end

-- Lua would take "no" or 0 for true.
if type(catalog.parameters.fastest or false) ~= "boolean" then
    error("parameters.fastest: expected true or false")
end

-- A manifest's `isas` parameter keeps only those that it names, their families and the portable one.
local wanted, kept, given = { portable = true }, {}, catalog.parameters.isas or {}
for _, name in ipairs(type(given) == "table" and given or { given }) do
    if not by_name[name] then
        local names = {}
        for i, isa in ipairs(isas) do
            names[i] = isa.name
        end
        error(("parameters.isas: unknown instruction set '%s'; valid: %s"):format(name, table.concat(names, ", ")))
    end
    wanted[name], wanted[by_name[name].family] = true, true
end
for _, isa in ipairs(isas) do
    kept[#kept + 1] = wanted[isa.name] and isa or nil
end
return catalog.parameters.isas and kept or isas
