-- NVIDIA's mma.sync. A lane's word holds neighbours along k, whatever the type.

---@param name string
---@param types string[]
---@param per_word integer elements in 32 bits
---@param rate integer
---@param instruction string with A and B for the operands' types, where they vary
---@return MatrixRow
local function mma(name, types, per_word, rate, instruction)
    local k = ("l %% 4 * %d + e %% %d"):format(per_word, per_word)
    return {
        name = name,
        chips = { "nvidia" },
        sm = 80,
        types = types,
        tf32 = name == "mma_tf32",
        lanes = 32,
        m = 16,
        n = 8,
        k = 8 * per_word,
        a = {
            count = 4 * per_word,
            run = per_word,
            at = ("l / 4 + e / %d %% 2 * 8"):format(per_word),
            along = k .. (" + e / %d * %d"):format(2 * per_word, 4 * per_word),
        },
        b = {
            count = 2 * per_word,
            run = per_word,
            at = "l / 4",
            along = k .. (" + e / %d * %d"):format(per_word, 4 * per_word),
        },
        sums = { count = 4, run = 2, at = "l / 4 + e / 2 * 8", along = "l % 4 * 2 + e % 2" },
        rate = rate,
        widens = name == "mma_fp8",
        shuffled_fragments = per_word == 4 and 2 or 1,
        truncates = not instruction:find("s32"),
        source = "targets/gpu/matrix/nvidia.gpu",
        instructions = { instruction },
    }
end

local bf16, tf32 = "m16n8k16.row.col.f32.bf16.bf16.f32", "m16n8k8.row.col.f32.tf32.tf32.f32"

-- Later desktop chips multiply TF32 no faster than FP32.
local pieces = mma("mma_pieces", { "FP32" }, 1, 325, tf32)
pieces.instructions[2], pieces.cuts, pieces.truncates, pieces.sm, pieces.last_sm = bf16, true, false, 90, 100

-- FP8 goes through FP16, which holds both flavours exactly and keeps the sums in full FP32.
return {
    mma("mma_fp16", { "FP16" }, 2, 1300, "m16n8k16.row.col.f32.f16.f16.f32"),
    mma("mma_bf16", { "BF16" }, 2, 1300, bf16),
    mma("mma_tf32", { "FP32" }, 1, 650, tf32),
    pieces,
    mma("mma_int8", { "I8", "U8" }, 4, 2600, "m16n8k32.row.col.s32.A.B.s32"),
    mma("mma_fp8", { "FP8", "FP8_FNUZ" }, 4, 1100, "m16n8k16.row.col.f32.f16.f16.f32"),
}
