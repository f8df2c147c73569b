-- Reads a manifest: queries, parameters, pinned problems and a tuning file.
local errors = require("errors")
local host = require("host")
local schema = require("schema")
local scope = require("scope")
local sources = require("sources")

---@class Pin
---@field query string
---@field problem string
---@field place string where it was written, for messages
---@field keys table<string, table<string, any>> by the name of each op that its query matches
---@field names? string[] the instances that its query matches

---@class Manifest
---@field kernels string[]
---@field parameters table
---@field pins Pin[]
---@field tuning? string the file's text

local manifest = {}

local optional, text = schema.optional, schema.text
local check = schema.record({
    kernels = optional(schema.list(text)),
    parameters = optional(schema.typed("table")),
    pins = optional(schema.list(schema.record({ query = text, problem = optional(text), file = optional(text) }))),
    tuning = optional(text),
})

---@type string? the manifest's folder, ending in a slash unless it is empty
local folder

---@param name string
---@return string path beside the manifest, else in a template folder
local function data_file(name)
    local path = name:sub(1, 1) == "/" and name or (folder or "") .. name
    if not (folder and host.kind(path)) then
        path = sources.find(name) or path
    end
    if host.kind(path) ~= "file" then
        errors.raise("cannot read %s: there is no such file", path)
    end
    sources.track(path)
    return path
end

---@param name string
---@return ProblemLine[]
function scope.globals.problems(name)
    return errors.unless_failed("", host.read_problems(data_file(name)))
end

---@param given table[]
---@param path string
---@return Pin[]
local function expand_pins(given, path)
    local pins = {}
    for i, pin in ipairs(given) do
        local place = ("%s: manifest.pins[%d]"):format(path, i)
        if (pin.problem == nil) == (pin.file == nil) then
            errors.raise("%s needs either a problem or a file", place)
        end
        for _, line in ipairs(pin.file and scope.globals.problems(pin.file) or { pin }) do
            place = pin.file and ("%s:%d"):format(pin.file, line.line) or place
            pins[#pins + 1] = { query = pin.query, problem = line.problem, place = place, keys = {} }
        end
    end
    return pins
end

-- Without its comments, which are not meant for a shipped program.
---@param path string
---@return string
local function embedded_tuning(path)
    return (errors.unless_failed("", host.read_tuning(data_file(path))):gsub("#.-\n", ""))
end

---@param path string?
---@return Manifest
function manifest.read(path)
    local given = {}
    if path then
        folder = path:match("^.*/") or ""
        given = scope.run(sources.read(path), path)
        schema.enforce(check, given, path, "manifest")
    end
    return {
        kernels = given.kernels or {},
        parameters = given.parameters or {},
        pins = expand_pins(given.pins or {}, path or ""),
        tuning = given.tuning and embedded_tuning(given.tuning),
    }
end

return manifest
