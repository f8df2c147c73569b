-- Expands descriptions into instances, in the shape of the runtime's km_op and km_variant.
local descriptions = require("descriptions")
local errors = require("errors")
local host = require("host")

local registry = {}

local MAX_INSTANCES = 100000

---@class RegistryVariant
---@field name string
---@field description Variant
---@field target string
---@field target_index integer
---@field type_bits string a byte for each of the op's layouts

---@class RegistryOp
---@field name string
---@field kind string
---@field description Op
---@field keys table[]
---@field rank_key_index integer
---@field layouts { name: string, aliases: string, rank: integer }[]
---@field variants RegistryVariant[]

---@param list any[]
---@return table<any, integer> indices from 0
local function index_of(list)
    local indices = {}
    for i, item in ipairs(list) do
        indices[item] = i - 1
    end
    return indices
end

---@param op Op
---@return RegistryOp
local function op_without_variants(op)
    local keys, key_names, layouts = {}, {}, {}
    for i, key in ipairs(op.keys) do
        key_names[i] = key.name
        keys[i] = setmetatable({
            kind_index = index_of(descriptions.key_kinds)[key.kind],
            choice_text = key.choices and table.concat(key.choices, ","),
        }, { __index = key })
    end
    for i, layout in ipairs(op.layouts) do
        layouts[i] = { name = layout.name, aliases = table.concat(layout.aliases or {}, ","), rank = layout.rank or 0 }
    end
    return {
        name = op.name,
        kind = op.kind or op.name,
        description = op,
        keys = keys,
        rank_key_index = index_of(key_names)[op.rank_key] or -1,
        layouts = layouts,
        variants = {},
    }
end

---Parses a problem in which `*` leaves a value open.
---@param op Op
---@param problem string
---@param context string put before an error
---@return table<string, any> keys
function registry.parse(op, problem, context)
    local values = errors.unless_failed(context, host.parse_pin(op_without_variants(op), problem))
    for _, key in ipairs(op.keys) do
        values[key.name] = key.choices and values[key.name] and key.choices[values[key.name]] or values[key.name]
    end
    return values
end

---@param op Op
---@param key Key
---@return any value as registry.parse gives it, or nil where the key is required
function registry.default_of(op, key)
    local alone = setmetatable({ per_axis = false }, { __index = key })
    local probe = { name = op.name, keys = { alone }, layouts = {} }
    return key.default and registry.parse(probe, "", ("%s: op.keys: the default of "):format(op.file))[key.name]
end

---@param op Op
---@param variant Variant
---@return table<string, true> names of the op's layouts that the variant serves
local function served_layouts(op, variant)
    local probe, served = op_without_variants(op), {}
    local one_type = ("\1"):rep(#op.layouts)
    probe.variants = { { name = "any", description = variant, target = "c", target_index = 0, type_bits = one_type } }
    for _, name in ipairs(host.match(host.catalog({ probe }), "*/" .. (variant.layouts or "*")) or {}) do
        served[name:match("/([^/]+)")] = true
    end
    return served
end

---@param op Op
---@param variant Variant
---@param target string
---@param keep fun(name: string, variant: Variant): boolean?
---@return string type_bits
local function type_bits(op, variant, target, keep)
    local types, served, bytes = descriptions.types(), served_layouts(op, variant), {}
    local op_types, variant_types = index_of(op.types or types), index_of(variant.types or types)
    for at, layout in ipairs(op.layouts) do
        local bits = 0
        for i, name in ipairs(served[layout.name] and types or {}) do
            local instance = table.concat({ op.name, layout.name, name, target, variant.name }, "/")
            if op_types[name] and variant_types[name] and keep(instance, variant) then
                bits = bits | 1 << (i - 1)
            end
        end
        bytes[at] = string.char(bits)
    end
    return table.concat(bytes)
end

---The instances that `keep` accepts. Ops and variants that are left with none are dropped.
---@param ops Op[]
---@param variants Variant[]
---@param keep fun(name: string, variant: Variant): boolean?
---@return RegistryOp[]
function registry.build(ops, variants, keep)
    local built, target_index = {}, index_of(descriptions.targets)
    for _, op in ipairs(ops) do
        local entry = op_without_variants(op)
        for _, variant in ipairs(variants) do
            for _, target in ipairs(index_of(variant.ops)[op.name] and variant.targets or {}) do
                local bits = type_bits(op, variant, target, keep)
                if bits:find("[^\0]") then
                    table.insert(entry.variants, {
                        name = variant.name,
                        description = variant,
                        target = target,
                        target_index = target_index[target],
                        type_bits = bits,
                    })
                end
            end
        end
        built[#built + 1] = entry.variants[1] and entry or nil
    end
    return built
end

---Every instance that the descriptions allow.
---@param ops Op[]
---@param variants Variant[]
---@return RegistryOp[]
function registry.everything(ops, variants)
    local owners, has_instance, count = {}, {}, 0
    local all = registry.build(ops, variants, function(name, variant)
        count = count + 1
        if count > MAX_INSTANCES then
            errors.raise("%s: the templates describe more than the limit of %d instances", variant.file, MAX_INSTANCES)
        elseif owners[name:lower()] then
            errors.raise("%s: variant.name: %s is also described by %s", variant.file, name, owners[name:lower()])
        end
        owners[name:lower()], has_instance[variant] = variant.file, true
        return true
    end)
    for _, variant in ipairs(variants) do
        if not has_instance[variant] then
            errors.raise("%s: variant.layouts and variant.types match nothing that its ops have", variant.file)
        end
    end
    local has_variant = {}
    for _, entry in ipairs(all) do
        has_variant[entry.description] = true
    end
    for _, op in ipairs(ops) do
        if not has_variant[op] then
            errors.raise("%s: op %s has no variant: no ops/**/NAME.variant.lua serves it", op.file, op.name)
        end
    end
    return all
end

return registry
