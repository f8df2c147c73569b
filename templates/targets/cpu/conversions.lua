-- The ways from elements to words that the catalog's types need: see copy.h. Those of U8 serve I8 too.

---@class Conversion
---@field name string
---@field type string
---@field format string
---@field per_word integer

---@type Conversion[]
local conversions = {}
for _, type in ipairs(require("lib.types")) do
    local ways = { { "float", 1 } }
    if type.integer then
        ways = { { "float", 1 }, { "short", 1 }, { "short", 2 }, { "byte", 4 } }
    elseif type.name == "BF16" then
        ways[2] = { "bf16", 2 }
    end
    local query = "*/*/" .. (type.name == "U8" and "I8,U8" or type.name) .. "/c"
    if type.name == "FP32" or type.name ~= "I8" and not type.output_only and catalog.has(query) then
        for _, way in ipairs(ways) do
            local name = ("%s_to_%s%s"):format(type.name:lower(), way[1], way[2] > 1 and "_x" .. way[2] or "")
            conversions[#conversions + 1] = { name = name, type = type.name, format = way[1], per_word = way[2] }
        end
    end
end
return conversions
