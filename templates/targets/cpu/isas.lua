-- The CPU instruction sets. Within an architecture each one includes those before it.

---@class Isa
---@field name string
---@field family string the level whose header has its vector primitives
---@field lanes integer 32-bit lanes in a vector
---@field registers integer
---@field gflops number one core's FP32 peak, roughly, for estimates
---@field guard string the preprocessor's test for its architecture
---@field header? string the compiler's intrinsics
---@field features? string for target attributes
---@field clang_features? string where clang spells them differently
---@field present string C that tells whether this CPU has it, given the levels before it

local x86, arm = "defined(__x86_64__)", "defined(__aarch64__)"
local avx2 = "avx2,fma,f16c,bmi2"
local avx512 = avx2 .. ",avx512f,avx512bw,avx512dq,avx512vl"

---@param ... string
---@return string
local function x86_has(...)
    local tests = {}
    for i, feature in ipairs({ ... }) do
        tests[i] = ('__builtin_cpu_supports("%s")'):format(feature)
    end
    return table.concat(tests, " && ")
end

---@type Isa[]
local isas = {
    { name = "portable", lanes = 4, registers = 16, gflops = 30, guard = "1", present = "true" },
    {
        name = "avx2",
        lanes = 8,
        registers = 16,
        gflops = 110,
        guard = x86,
        header = "immintrin.h",
        features = avx2,
        present = x86_has("avx2", "fma", "bmi2"),
    },
    {
        name = "avx512",
        lanes = 16,
        registers = 32,
        gflops = 220,
        guard = x86,
        header = "immintrin.h",
        features = avx512,
        present = x86_has("avx512f", "avx512bw", "avx512dq", "avx512vl"),
    },
    { name = "avx512_vnni", family = "avx512", features = avx512 .. ",avx512vnni", present = x86_has("avx512vnni") },
    {
        name = "avx512_bf16",
        family = "avx512",
        features = avx512 .. ",avx512vnni,avx512bf16",
        present = x86_has("avx512bf16"),
    },
    { name = "neon", lanes = 4, registers = 32, gflops = 40, guard = arm, header = "arm_neon.h", present = "true" },
    {
        name = "neon_dot",
        family = "neon",
        features = "arch=armv8.2-a+dotprod",
        clang_features = "dotprod",
        present = "has_arm_dot_product()",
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
return isas
