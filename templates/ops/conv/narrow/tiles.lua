-- The register tiles of the narrow kernels, from an instruction set's number of vector registers.
local tiles = {}

---Outputs in a strip of the sliding kernel.
---@param registers integer
---@return integer
function tiles.strip(registers)
    return registers > 16 and 14 or 10
end

---Taps that it holds beside them.
---@param registers integer
---@return integer
function tiles.run(registers)
    return registers > 16 and 8 or 4
end

---@class PlanarTile
---@field outputs integer channels
---@field vectors integer of pixels; for backward weight, taps

---The planar kernel's tiles. Beside the sums go one of a tile's sides and one more vector.
---@param registers integer
---@param weight boolean whether for backward weight, where each tap also takes a pointer
---@return PlanarTile[]
function tiles.planar(registers, weight)
    local list = {}
    for _, outputs in ipairs(weight and { 1, 2, 3, 4 } or { 1, 2, 3, 4, 5, 6, 8, 12 }) do
        local vectors = math.max((registers - 1) // (outputs + 1), (registers - 1 - outputs) // outputs)
        if vectors > 1 then
            list[#list + 1] = { outputs = outputs, vectors = math.min(vectors, weight and 9 or 8) }
        end
    end
    return list
end

return tiles
