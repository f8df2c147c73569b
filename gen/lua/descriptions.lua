-- Loads and checks the descriptions of ops and variants.
local errors = require("errors")
local host = require("host")
local ordered = require("ordered")
local schema = require("schema")
local scope = require("scope")
local sources = require("sources")

---@class Key
---@field name string
---@field kind "integer"|"real"|"sizes"|"list"|"sizes_pair"|"choice"
---@field help string
---@field default? string
---@field minimum? integer
---@field per_axis? boolean
---@field choices? string[]

---@class Op
---@field interface integer
---@field name string
---@field kind? string
---@field keys Key[]
---@field rank_key? string
---@field layouts Layout[]
---@field types? string[]
---@field specialize? "shape"|"none"
---@field direction? string
---@field source string
---@field file? string set by the generator

---@class Variant
---@field name string
---@field summary string
---@field ops string[]
---@field targets string[]
---@field types? string[]
---@field layouts? string
---@field source string
---@field entry string
---@field values? table what `source` sees as names; it is then written once for each entry
---@field knobs? string[]
---@field edges? string[]
---@field file? string set by the generator

local descriptions = {}

-- In the order of km_target and km_key_kind.
descriptions.targets = { "c", "hip", "opencl" }
descriptions.key_kinds = { "integer", "real", "sizes", "list", "sizes_pair", "choice" }

local list, optional, text, identifier = schema.list, schema.optional, schema.text, schema.identifier
local lower_name = schema.matching("a name of small letters, digits and _", "^%l[%l%d_]*$")
-- A key is a word of problems, and a member of a struct in C and C++.
local reserved_keys = " common math out out_zero post round zero "
    .. "and auto bool break case catch char class const continue default delete do double else enum explicit export "
    .. "extern false float for friend goto if inline int long mutable namespace new not operator or private protected "
    .. "public register restrict return short signed sizeof static struct switch template this throw true try typedef "
    .. "typename union unsigned using virtual void volatile while xor "

---@return string[] names in the order of km_type
function descriptions.types()
    local names = {}
    for _, element in ipairs(scope.load("lib/types.lua")) do
        if not element.output_only then
            names[#names + 1] = element.name
        end
    end
    return names
end

local source = schema.check("the name of a C template, such as ops/FOLDER/op.c", function(name)
    return type(name) == "string" and name:find("%.c$") and sources.find(name .. ".in")
end)

---@return Check
local function op_schema()
    return schema.record({
        interface = schema.one_of({ host.interface }),
        name = lower_name,
        kind = optional(lower_name),
        keys = list(
            schema.record({
                name = lower_name,
                kind = schema.one_of(descriptions.key_kinds),
                help = text,
                default = optional(text),
                minimum = optional(schema.integer),
                per_axis = optional(schema.typed("boolean")),
                choices = optional(list(lower_name, 1)),
            }),
            1
        ),
        rank_key = optional(text),
        layouts = list(
            schema.record({ name = identifier, aliases = optional(list(identifier)), rank = optional(schema.integer) }),
            1
        ),
        types = optional(list(schema.one_of(descriptions.types()), 1)),
        specialize = optional(schema.one_of({ "shape", "none" })),
        direction = optional(schema.matching("words such as 'Backward Data'", "^%a[%w ]*$")),
        source = source,
    })
end

---@param op Op
local function check_keys(op)
    local seen = {}
    for i, key in ipairs(op.keys) do
        local taken = seen[key.name] or reserved_keys:find(" " .. key.name .. " ")
        local is_list = key.kind == "sizes" or key.kind == "list" or key.kind == "sizes_pair"
        local fault = taken and ("name '%s' is taken, by another key or by C or C++"):format(key.name)
            or (key.kind == "choice") ~= (key.choices ~= nil) and 'choices goes with kind = "choice", and only that'
            or key.minimum and not (is_list or key.kind == "integer") and "minimum is only for whole numbers"
            or key.per_axis and not is_list and "per_axis is only for sizes, list and sizes_pair"
            or key.per_axis and not op.rank_key and "per_axis needs the op's rank_key"
        if fault then
            errors.raise("%s: op.keys[%d].%s", op.file, i, fault)
        end
        seen[key.name] = key.kind
    end
    if op.rank_key and seen[op.rank_key] ~= "sizes" and seen[op.rank_key] ~= "list" then
        errors.raise("%s: op.rank_key '%s' must name a key of kind sizes or list", op.file, op.rank_key)
    end
end

---@param op Op
---@return string members what its keys make of its problem struct
local function struct_of(op)
    local members = {}
    for i, key in ipairs(op.keys) do
        members[i] = ("%s %s %s"):format(key.name, key.kind, table.concat(key.choices or {}, ","))
    end
    return table.concat(members, ";")
end

---Ops of one kind share a struct, which is written from the first of them.
---@param ops Op[]
local function check_kinds(ops)
    local first_of = {}
    for _, op in ipairs(ops) do
        local kind = op.kind or op.name
        local first = first_of[kind] or op
        if struct_of(op) ~= struct_of(first) then
            errors.raise("%s: op.kind '%s' is also that of %s, whose keys differ", op.file, kind, first.file)
        end
        first_of[kind] = first
    end
end

---Loads every file under ops/ that matches the pattern; each gives one description or a list.
---@param pattern string
---@param what string
---@param check Check
---@return table[]
local function load_all(pattern, what, check)
    local all = {}
    for file in ordered.pairs(sources.names_under("ops")) do
        if file:find(pattern) then
            local result = scope.load(file)
            local is_list = type(result) == "table" and (result[1] ~= nil or next(result) == nil)
            for i = 1, is_list and #result or 1 do
                local description = is_list and result[i] or result
                schema.enforce(check, description, file, what)
                all[#all + 1] = setmetatable({ file = file }, { __index = description })
            end
        end
    end
    return all
end

---@return Op[]
function descriptions.ops()
    local ops, files = load_all("^ops/[^/]+/op%.lua$", "op", op_schema()), {}
    for _, op in ipairs(ops) do
        if files[op.name] then
            errors.raise("%s: op.name '%s' is taken by %s", op.file, op.name, files[op.name])
        end
        files[op.name] = op.file
        check_keys(op)
    end
    check_kinds(ops)
    return ops
end

---@param ops Op[]
---@return Variant[]
function descriptions.variants(ops)
    local op_names = {}
    for i, op in ipairs(ops) do
        op_names[i] = op.name
    end
    local check = schema.record({
        name = schema.matching("a name of letters, digits and _", "^[%w_]+$"),
        summary = text,
        ops = list(schema.one_of(op_names), 1),
        targets = list(schema.one_of(descriptions.targets), 1),
        types = optional(list(schema.one_of(descriptions.types()), 1)),
        layouts = optional(schema.matching('a query field such as "NGC*"', "^[^/]+$")),
        source = source,
        entry = identifier,
        values = optional(schema.typed("table")),
        knobs = optional(list(identifier, 0, host.max_knobs)),
        edges = optional(list(text)),
    })
    return load_all("%.variant%.lua$", "variant", check)
end

return descriptions
