-- The names that templates, modules and manifests see: no file, process, clock or address.
local errors = require("errors")
local ordered = require("ordered")
local sources = require("sources")

local scope = {}

---@type table<string, any>
local globals = { pairs = ordered.pairs, next = ordered.next }
scope.globals = globals

for name in ("assert error getmetatable ipairs rawequal rawget rawlen rawset select tonumber type"):gmatch("%S+") do
    globals[name] = _G[name]
end
for _, library in ipairs({ "math", "string", "table", "utf8" }) do
    globals[library] = {}
    for name, member in pairs(_G[library]) do
        globals[library][name] = member
    end
end
globals.math.randomseed = nil
math.randomseed(0)
getmetatable("").__metatable = false

-- A finalizer would run outside the limits, and at no fixed time.
---@param object table
---@param metatable table?
---@return table
function globals.setmetatable(object, metatable)
    if metatable and rawget(metatable, "__gc") ~= nil then
        errors.raise("setmetatable: __gc is not available")
    end
    return setmetatable(object, metatable)
end

---@param value any
---@return string
function globals.tostring(value)
    local text = tostring(value)
    return type(value) == "string" and text or text:match("^(%a+): 0x%x+$") or text
end

---@param body function
---@param ... any
---@return any ...
function globals.pcall(body, ...)
    local results = table.pack(pcall(body, ...))
    if rawget(_G, "limit_passed") then
        error(results[2], 0)
    end
    return table.unpack(results, 1, results.n)
end

---@param ... any
function globals.print(...)
    local words = table.pack(...)
    for i = 1, words.n do
        words[i] = tostring(words[i])
    end
    io.stderr:write(table.concat(words, "\t"), "\n")
end

---Runs Lua text with globals of its own: `values`, over the shared ones.
---@param code string
---@param name string for messages
---@param values table?
---@param ... any
---@return any
function scope.run(code, name, values, ...)
    local environment = setmetatable({}, {
        __index = function(_, key)
            local value = values and values[key]
            if value == nil then
                return globals[key]
            end
            return value
        end,
    })
    return (errors.unless_failed("", load(code, "@" .. name, "t", environment))(...))
end

local loading = {}
---@type table<string, any>
local modules = {}

---@param name string a path within a template folder
---@return any
function scope.load(name)
    if modules[name] == nil then
        local path = sources.find(name) or errors.raise("no %s in the template folders", name)
        modules[name] = loading
        modules[name] = scope.run(sources.read(path), name)
    elseif modules[name] == loading then
        errors.raise("%s requires itself", name)
    end
    return modules[name]
end

---@param module string
---@return any
function globals.require(module)
    return scope.load(tostring(module):gsub("%.", "/") .. ".lua")
end

return scope
