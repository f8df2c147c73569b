-- The register tiles of the narrow kernels. Portable C gets few and small ones, to keep programs small.
local tiles = {}

-- Descriptions load this file before there is a catalog to ask.
---@return boolean
local function is_tight()
    return (require("targets.cpu.is_tight"))
end

---Those of some types that sliding has for backward weight, or else for the others, with channels last.
---@param isa { name: string? }
---@param weight boolean
---@param types string
---@return string[]
local function with_channels_last(isa, weight, types)
    local list, ops = {}, weight and "conv_bwd_weight" or "conv_fwd,conv_bwd_data"
    for type in (isa.name == "portable" and "" or types):gmatch("%S+") do
        list[#list + 1] = catalog.has(("%s/NWGC,NHWGC,NDHWGC/%s/c/sliding"):format(ops, type)) and type or nil
    end
    return list
end

---Outputs in a strip of the sliding and sweep kernels.
---@param isa { name: string?, registers: integer }
---@return integer
function tiles.strip(isa)
    return isa.name == "portable" and 6 or isa.registers > 16 and 14 or 10
end

---Taps that they hold beside a strip.
---@param isa { name: string?, registers: integer }
---@return integer
function tiles.run(isa)
    return isa.name == "portable" and 3 or math.min(isa.registers // 4, isa.name and is_tight() and 7 or 8)
end

---The longest run that sliding takes straight from elements narrower than FP32.
---@param isa { name: string?, registers: integer }
---@return integer
function tiles.short_run(isa)
    return math.min(tiles.run(isa), is_tight() and 5 or 7)
end

---Those elements' types.
---@param isa { name: string?, registers: integer }
---@param weight boolean whether for backward weight
---@return string[]
function tiles.narrow_types(isa, weight)
    return with_channels_last(isa, weight, not weight and "FP16 BF16 I8 U8" or is_tight() and "" or "FP16 BF16")
end

---Rows of outputs that sliding rolls a 3x3 filter along.
---@param isa { registers: integer }
---@return integer
function tiles.rolled(isa)
    return isa.registers // 8
end

---The types that it does so in.
---@param isa { name: string?, registers: integer }
---@param weight boolean whether for backward weight
---@return string[]
function tiles.rolled_types(isa, weight)
    return with_channels_last(isa, weight, weight and "FP32 FP16 BF16" or is_tight() and "FP32" or "FP32 FP16")
end

---Positions in a strip of the gather kernel. Each has a sum, an input and a lane of its own.
---@param isa { lanes: integer }
---@return integer
function tiles.gathered(isa)
    return isa.lanes // 2 + (isa.lanes < 16 and 2 or 0)
end

---The fewest pairs of outputs in a tile of the dot kernel.
---@return integer
function tiles.fewest_pairs()
    return is_tight() and 6 or 4
end

---Winograd tiles that have two points each in registers.
---@param isa { name: string?, registers: integer }
---@return integer
function tiles.batch(isa)
    return isa.name == "portable" and 2 or isa.registers > 16 and 8 or 6
end

---@class PlanarTile
---@field outputs integer channels
---@field vectors integer of pixels; for backward weight, taps

---The planar kernel's tiles. Beside the sums go one of a tile's sides and one more vector.
---@param isa { name: string?, registers: integer }
---@param weight boolean whether for backward weight, where each tap also takes a pointer
---@return PlanarTile[]
function tiles.planar(isa, weight)
    local registers, list = isa.registers, {}
    local few = weight or registers <= 16
    for i, outputs in ipairs(isa.name == "portable" and { 1, 3 } or few and { 1, 2, 3, 4 } or { 1, 2, 3, 4, 5, 8 }) do
        local beside_outputs, beside_vectors = (registers - 1 - outputs) // outputs, (registers - 1) // (outputs + 1)
        local vectors = weight and beside_outputs or math.max(beside_outputs, beside_vectors)
        list[i] = { outputs = outputs, vectors = math.min(vectors, weight and 9 or 8) }
    end
    return list
end

---@return Isa[] those with vector primitives of their own
function tiles.families()
    local list = {}
    for _, isa in ipairs(require("targets.cpu.isas")) do
        list[#list + 1] = isa.name == isa.family and isa or nil
    end
    return list
end

return tiles
