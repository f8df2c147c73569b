-- Checks the shape of a user's table. Each check gives nil, or the path to a fault and its cause.
local errors = require("errors")
local ordered = require("ordered")

local schema = {}

---@alias Check fun(value: any): string?

---@param value any
---@param expected string
---@return string
local function mismatch(value, expected)
    if value == nil then
        return " is missing: it must be " .. expected
    end
    local found = type(value) == "string" and "'" .. value .. "'" or type(value) == "number" and value
    return (" must be %s, not %s"):format(expected, found or ("a " .. type(value)))
end

---@param expected string
---@param holds fun(value: any): any
---@return Check
function schema.check(expected, holds)
    return function(value)
        return not holds(value) and mismatch(value, expected) or nil
    end
end

---@param expected string
---@param pattern string
---@return Check
function schema.matching(expected, pattern)
    return schema.check(expected, function(value)
        return type(value) == "string" and value:find(pattern)
    end)
end

---@param name type
---@return Check
function schema.typed(name)
    return schema.check("a " .. name, function(value)
        return type(value) == name
    end)
end

schema.text = schema.matching("a string", "^[^\0]*$")
schema.identifier = schema.matching("a name of letters, digits and _", "^[%a_][%w_]*$")
schema.integer = schema.check("an integer", function(value)
    return math.type(value) == "integer"
end)

---@param choices any[]
---@return Check
function schema.one_of(choices)
    local known = {}
    for _, choice in ipairs(choices) do
        known[choice] = true
    end
    return schema.check("one of " .. table.concat(choices, ", "), function(value)
        return known[value]
    end)
end

---@param check Check
---@return Check
function schema.optional(check)
    return function(value)
        return value ~= nil and check(value) or nil
    end
end

---@param check Check of each item
---@param least integer?
---@param most integer?
---@return Check
function schema.list(check, least, most)
    return function(list)
        if type(list) ~= "table" or #ordered.keys(list) ~= #list then
            return mismatch(list, "a list")
        elseif #list < (least or 0) then
            return " is empty"
        elseif most and #list > most then
            return (" has %d items, more than %d"):format(#list, most)
        end
        for i = 1, #list do
            local fault = check(list[i])
            if fault then
                return ("[%d]%s"):format(i, fault)
            end
        end
    end
end

---@param fields table<string, Check>
---@return Check
function schema.record(fields)
    return function(record)
        if type(record) ~= "table" then
            return mismatch(record, "a table")
        end
        for name in ordered.pairs(record) do
            if not fields[name] then
                return (".%s is not a field; the fields are %s"):format(name, table.concat(ordered.keys(fields), ", "))
            end
        end
        for name, check in ordered.pairs(fields) do
            local fault = check(record[name])
            if fault then
                return "." .. name .. fault
            end
        end
    end
end

---@param check Check
---@param value any
---@param file string
---@param what string
function schema.enforce(check, value, file, what)
    local fault = value == nil and " is missing: the file must end with `return { ... }`" or check(value)
    if fault then
        errors.raise("%s: %s%s", file, what, fault)
    end
end

return schema
