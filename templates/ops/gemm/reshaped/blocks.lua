-- The block sizes that the reshaped variants offer: their own, or the manifest's `reshaped` parameter.

---@class ReshapedBlocks
---@field m0 integer rows of a block of A, and of a thread's sums
---@field n0 integer columns of a block of B, and of a thread's sums
---@field k0 integer the depth of both
---@field v0 integer blocks of A side by side
---@field h0 integer blocks of B side by side
---@field interleave_lhs boolean whether those of A take turns line by line
---@field interleave_rhs boolean

---@type ReshapedBlocks
local usual = { m0 = 8, n0 = 8, k0 = 4, v0 = 8, h0 = 16, interleave_lhs = true, interleave_rhs = true }

-- Narrow types need the deep or the wide ones to fill a pixel.
local built_in = {
    {},
    { m0 = 4, n0 = 4 },
    { n0 = 4, k0 = 8 },
    { m0 = 4, n0 = 4, k0 = 16 },
    { m0 = 4, n0 = 16 },
}

local names = { "m0", "n0", "k0", "v0", "h0", "interleave_lhs", "interleave_rhs" }

---@param name any
---@param value any
local function check(name, value)
    local largest = (name == "v0" or name == "h0") and 64 or 16
    if usual[name] == nil then
        error(("parameters.reshaped: unknown key '%s'; choose from %s"):format(name, table.concat(names, ", ")), 0)
    elseif type(usual[name]) == "boolean" then
        if type(value) ~= "boolean" then
            error(("parameters.reshaped: %s must be true or false"):format(name), 0)
        end
    elseif math.type(value) ~= "integer" or value < 1 or value > largest then
        error(("parameters.reshaped: %s must be a whole number from 1 to %d"):format(name, largest), 0)
    end
end

---@param given any
---@return ReshapedBlocks
local function complete(given)
    if type(given) ~= "table" then
        error("parameters.reshaped: give a table such as { m0 = 4, n0 = 8 }, or a list of them", 0)
    end
    for name, value in pairs(given) do
        check(name, value)
    end
    local blocks = {}
    for _, name in ipairs(names) do
        blocks[name] = given[name]
        if blocks[name] == nil then
            blocks[name] = usual[name]
        end
    end
    return blocks
end

local given = catalog.parameters.reshaped or built_in
local settings = {}
for i, blocks in ipairs(type(given) == "table" and given[1] and given or { given }) do
    settings[i] = complete(blocks)
end
return { names = names, settings = settings }
