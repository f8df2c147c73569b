-- The ways a wave multiplies a small tile: sums[m][n] += A[m][k] * B[n][k]. A job takes the first row
-- that fits its chip and type.

---@class Operand where element e of lane l lies, as C expressions
---@field count integer elements that a lane holds
---@field run integer how many in a row are neighbours: along k for A and B, along n for the sums
---@field at string its m; for B, its n
---@field along string its k; for the sums, its n

---@class MatrixRow
---@field name string
---@field chips? string[] names from chips.lua; absent for all
---@field sm? integer the least NVIDIA compute capability
---@field last_sm? integer and the greatest
---@field types string[]
---@field tf32? boolean only under math=tf32
---@field in_lane? boolean no lane needs another's data
---@field lanes integer
---@field m integer
---@field n integer
---@field k integer
---@field a Operand
---@field b Operand
---@field sums Operand
---@field rate integer multiply-adds per unit and clock
---@field truncates? boolean each step may round the sum toward zero
---@field widens? boolean it makes FP16 of FP8 operands each time that it multiplies them
---@field cuts? boolean it multiplies FP32 operands in pieces, which take as many registers again
---@field instructions? string[] NVIDIA's forms of mma.sync
---@field shuffled_fragments? integer see operands.gpu
---@field source string the fragment that defines km_multiply; it sees the row as `row`

---@type MatrixRow[]
local rows = {}
for _, family in ipairs({ "nvidia", "amd", "fma" }) do
    for _, row in ipairs(require("targets.gpu.matrix." .. family)) do
        rows[#rows + 1] = row
    end
end
return rows
