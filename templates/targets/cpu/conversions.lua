-- The ways from elements to words that the catalog's types need: see copy.h. Those of U8 serve I8 too.

---@class Conversion
---@field name string
---@field type string
---@field format string
---@field per_word integer

-- FP8 values are exact in BF16, whose products are twice as fast. But they would not fit a tight catalog.
local widens_fp8 = not require("targets.cpu.is_tight") or catalog.has("*/*/BF16/c")

local float, bf16 = { "float", 1 }, { "bf16", 2 }
local ways = {
    FP32 = { float },
    FP16 = { float },
    BF16 = { float, bf16 },
    FP8 = { float, widens_fp8 and bf16 or nil },
    U8 = { float, { "short", 1 }, { "short", 2 }, { "byte", 4 } },
}
ways.FP8_FNUZ = ways.FP8

---@param family? string keeps those whose products this family of instruction sets has
---@return Conversion[]
return function(family)
    local has_product = { float = true }
    for _, isa in ipairs(require("targets.cpu.isas")) do
        for format in pairs(isa.dots) do
            has_product[format] = has_product[format] or isa.family == (family or isa.family)
        end
    end
    local conversions = {}
    for type, list in pairs(ways) do
        local is_needed = type == "FP32" or catalog.has("*/*/" .. (type == "U8" and "I8,U8" or type) .. "/c")
        for _, way in ipairs(is_needed and list or {}) do
            local format, per_word = way[1], way[2]
            local name = ("%s_to_%s%s"):format(type:lower(), format, per_word > 1 and "_x" .. per_word or "")
            if has_product[format] then
                conversions[#conversions + 1] = { name = name, type = type, format = format, per_word = per_word }
            end
        end
    end
    return conversions
end
