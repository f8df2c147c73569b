-- Table traversal in one fixed order. Lua's own differs from run to run.
local errors = require("errors")

local ordered = {}

local ranks = { number = 1, string = 2, boolean = 3 }

---@param a any
---@param b any
---@return boolean
local function before(a, b)
    if type(a) ~= type(b) then
        return ranks[type(a)] < ranks[type(b)]
    elseif type(a) == "boolean" then
        return b and not a
    end
    return a < b
end

---@param map table
---@return any[]
function ordered.keys(map)
    if type(map) ~= "table" then
        errors.raise("cannot go through a %s value: it is not a table", type(map))
    end
    local keys = {}
    for key in next, map do
        if not ranks[type(key)] then
            errors.raise("%s keys have no fixed order: use numbers or strings", type(key))
        end
        keys[#keys + 1] = key
    end
    table.sort(keys, before)
    return keys
end

---@generic K, V
---@param map table<K, V>
---@return fun(): K, V
function ordered.pairs(map)
    local keys, i = ordered.keys(map), 0
    return function()
        repeat
            i = i + 1
        until keys[i] == nil or map[keys[i]] ~= nil
        return keys[i], map[keys[i]]
    end
end

---@param map table
---@param previous any
---@return any key
---@return any value
function ordered.next(map, previous)
    for key, value in ordered.pairs(map) do
        if previous == nil or before(previous, key) then
            return key, value
        end
    end
    return nil
end

return ordered
