-- The files of one catalog, gathered in memory as templates reach each other.
local c = require("c")
local errors = require("errors")
local host = require("host")
local ordered = require("ordered")
local scope = require("scope")
local sources = require("sources")
local template = require("template")

local MAX_FILES = 10000

---@class Files
---@field symbol string
---@field texts table<string, string> by file name, without their banner
---@field origins table<string, string> what each was made from
---@field fragments table<string, string> by C name
---@field count integer
---@field target? string of the variant that is being written
local Files = {}
Files.__index = Files

---@type table<string, string>
local compiled = {}

---@param name any
---@param values table?
---@return string marked
local function render(name, values)
    local file = tostring(name) .. ".in"
    if not compiled[file] then
        local path = sources.find(file) or errors.raise("no template %s in the template folders", file)
        compiled[file] = template.compile(sources.read(path), file)
    end
    return template.render(compiled[file], file, values)
end

---Reserves a file name.
---@param file string
---@param origin string
---@return boolean new
function Files:claim(file, origin)
    local owner = self.origins[file]
    if owner and owner ~= origin then
        errors.raise("%s and %s would both be written as %s", owner, origin, file)
    elseif not owner and self.count == MAX_FILES then
        errors.raise("a catalog has at most %d files", MAX_FILES)
    end
    self.origins[file], self.count = origin, self.count + (owner and 0 or 1)
    return not owner
end

---@param name string
---@param suffix any
---@return string stem of its file name
---@return string origin
function Files:stem(name, suffix)
    local tail = suffix and suffix ~= "" and "_" .. scope.globals.tostring(suffix) or ""
    local stem = self.symbol .. "_" .. c.identifier(name:gsub("^ops/", ""):gsub("%.%w+$", "") .. tail)
    return stem, name .. ".in" .. (tail ~= "" and " (" .. tail:sub(2) .. ")" or "")
end

---@param name string what a C template includes
---@param place string
---@return string file
function Files:included(name, place)
    if name == "catalog.h" then
        return self.symbol .. ".h"
    elseif not sources.find(name .. ".in") then
        return name
    elseif not name:find("%.h$") then
        errors.raise('%s: only a header can be included; splice others with ${include("%s")}', place, name)
    end
    local stem, origin = self:stem(name)
    if self:claim(stem .. ".h", origin) then
        local guard = stem:upper() .. "_H"
        self.texts[stem .. ".h"] = ("#ifndef %s\n#define %s\n%s#endif\n"):format(guard, guard, self:c_text(name))
        local twin = name:gsub("h$", "c")
        if sources.find(twin .. ".in") then
            self:unit(twin)
        end
    end
    return stem .. ".h"
end

---@param name string
---@param values table?
---@return string
function Files:c_text(name, values)
    local declarations = {}
    local text = c.with_line_directives(render(name, values), function(line, place)
        local directive, header, rest = line:match('^(%s*#%s*include%s*")([^"]+)(".*)')
        if header then
            return directive .. self:included(header, place) .. rest
        end
        for fragment in line:gmatch(self.symbol .. "_[%w_]+_text%f[^%w_]") do
            declarations[fragment] = self.fragments[fragment] and ("extern const char %s[];\n"):format(fragment)
        end
        return (line:gsub("%f[%w_]kmc_", self.symbol .. "_"))
    end)
    local head = ""
    for _, declaration in ordered.pairs(declarations) do
        head = head .. declaration
    end
    return head .. text
end

---@param name string
---@param suffix any
---@param values table?
function Files:unit(name, suffix, values)
    local stem, origin = self:stem(name, suffix)
    if self:claim(stem .. ".c", origin) then
        self.texts[stem .. ".c"] = self:c_text(name, values)
    end
end

---@param name string
---@param suffix any
---@param values table?
---@return string expression
function Files:fragment(name, suffix, values)
    local stem, origin = self:stem(name, suffix)
    if self:claim(stem .. "_text", origin) then
        local opencl = origin:find("opencl") or origin:find("%.cl%.in") or self.target == "opencl"
        local file = stem .. (opencl and ".cl" or ".hip")
        self.origins[file] = origin
        self.texts[file] = c.with_line_directives(render(name, values), tostring)
        self.fragments[stem .. "_text"] = self.texts[file]
    end
    return stem .. "_text"
end

---Renders one of the generator's own templates in gen/writers.
---@param file string
---@param writer string
---@param values table
function Files:write(file, writer, values)
    local path, lines = ("%s/gen/writers/%s.in"):format(host.data_folder, writer), {}
    values.c, values.symbol = c, self.symbol
    for line in template.lines(template.render(template.compile(sources.read(path), writer), path, values)) do
        lines[#lines + 1] = line .. "\n"
    end
    self:claim(file, "the op and variant descriptions")
    self.texts[file] = table.concat(lines)
end

---Starts a catalog, and gives templates the functions that add to it.
---@param symbol string
---@return Files
return function(symbol)
    local files = setmetatable({ symbol = symbol, texts = {}, origins = {}, fragments = {}, count = 0 }, Files)
    scope.globals.include = render
    for _, method in ipairs({ "unit", "fragment" }) do
        scope.globals[method] = function(name, suffix, values)
            if type(name) ~= "string" or type(suffix) == "table" then
                errors.raise("%s takes a template's name, a suffix or nil, and a table of values", method)
            end
            return Files[method](files, name, suffix, values) or ""
        end
    end
    return files
end
