-- One run: from options and a manifest to the files of a catalog.
local descriptions = require("descriptions")
local errors = require("errors")
local host = require("host")
local manifests = require("manifest")
local new_files = require("files")
local output = require("output")
local registry = require("registry")
local schema = require("schema")
local scope = require("scope")
local sources = require("sources")
local vendor = require("vendor")

---@class Options
---@field output? string
---@field name? string
---@field templates? string[]
---@field manifest? string
---@field queries? string[]
---@field vendor? string
---@field depfile? string

---A misspelt alternative would otherwise leave its kernels out in silence.
---@param catalog userdata
---@param query string
---@param context string put before an error
local function check_alternatives(catalog, query, context)
    local before = ""
    for field in query:gmatch("[^/]*") do
        for alternative in (field:find(",") and field or ""):gmatch("[^,]+") do
            errors.unless_failed(context, host.match(catalog, before .. alternative))
        end
        before = before .. "*/"
    end
end

---@param everything RegistryOp[]
---@param options Options
---@param manifest Manifest
---@return fun(name: string): boolean?
local function chooser(everything, options, manifest)
    local catalog, chosen, asked = host.catalog(everything), {}, {}
    local function choose(query, context)
        if not asked[query] then
            for _, name in ipairs(errors.unless_failed(context, host.match(catalog, query))) do
                chosen[name] = true
            end
            check_alternatives(catalog, query, context)
        end
        asked[query] = true
    end
    for _, query in ipairs(options.queries or {}) do
        choose(query, "")
    end
    for i, query in ipairs(manifest.kernels) do
        choose(query, ("%s: manifest.kernels[%d]: "):format(options.manifest, i))
    end
    for _, pin in ipairs(manifest.pins) do
        choose(pin.query, pin.place .. ": ")
    end
    return function(name)
        return chosen[name] or not next(asked)
    end
end

---A pin of another rank than all of its layouts would never apply.
---@param op Op
---@param pin Pin
---@param names string the instances that its query matches
local function check_rank(op, pin, names)
    local sizes = op.rank_key and pin.keys[op.name][op.rank_key]
    for _, layout in ipairs(op.layouts) do
        local fits = not sizes or not layout.rank or layout.rank == #sizes
        if fits and names:find("/" .. layout.name .. "/", 1, true) then
            return
        end
    end
    errors.raise("%s: %s has %d axes, which no layout of '%s' takes", pin.place, op.rank_key, #sizes, pin.query)
end

---Completes `catalog`, as templates see it.
---@param chosen RegistryOp[]
---@param pins Pin[]
local function publish(chosen, pins)
    local catalog, answers = host.catalog(chosen), {}
    function scope.globals.catalog.has(query)
        if answers[query] == nil then
            answers[query] = host.match(catalog, query) ~= nil
        end
        return answers[query]
    end
    for _, op in ipairs(chosen) do
        local alone = host.catalog({ op })
        for _, pin in ipairs(pins) do
            local names = host.match(alone, pin.query)
            if names then
                pin.keys[op.name] = registry.parse(op.description, pin.problem, pin.place .. ": ")
                check_rank(op.description, pin, table.concat(names, " "))
            end
        end
    end
    for _, pin in ipairs(pins) do
        pin.names = host.match(catalog, pin.query) or {}
    end
end

---@param files Files
---@param chosen RegistryOp[]
local function write_kernels(files, chosen)
    -- A fragment that HIP and OpenCL share takes the extension of the first to reach it.
    for _, target in ipairs(descriptions.targets) do
        files.target = target
        for _, op in ipairs(chosen) do
            files:unit(op.description.source)
            for _, variant in ipairs(op.variants) do
                local about = variant.description
                if variant.target == target then
                    files:unit(about.source, about.values and about.entry, about.values)
                end
            end
        end
    end
end

---@param files Files
---@param ops Op[]
---@param chosen RegistryOp[]
---@param manifest Manifest
local function write_registry(files, ops, chosen, manifest)
    local built_in = {}
    for _, op in ipairs(ops) do
        built_in[#built_in + 1] = host.kind(host.data_folder .. "/templates/" .. op.file) and op or nil
    end
    files:write("kernmill_names.h", "names.h", { ops = built_in })
    files:write(files.symbol .. ".h", "catalog.h", { ops = ops, default_of = registry.default_of })
    files:write(files.symbol .. ".c", "catalog.c", { ops = chosen, manifest = manifest })
    if next(files.fragments) then
        files:write(files.symbol .. "_fragments.c", "fragments.c", { fragments = files.fragments })
    end
end

---@param options Options
---@return fun() write
return function(options)
    local symbol = options.name or "kernmill_catalog"
    if (options.output or "") == "" then
        errors.raise("give the output folder with -o DIR; --help has examples")
    end
    schema.enforce(schema.identifier, symbol, "--name", "the symbol")
    if (" kernmill kernmill_op kernmill_names km "):find(" " .. symbol:lower() .. " ") then
        errors.raise("--name: %s is the runtime's own name; choose another", symbol)
    end
    sources.set_folders(options.templates or {})
    for name in pairs(sources.walk(host.data_folder, "gen/lua", {})) do
        sources.track(host.data_folder .. "/" .. name)
    end
    scope.globals.catalog = {
        parameters = {},
        has = function()
            errors.raise("catalog.has is for templates: descriptions load before the catalog is chosen")
        end,
    }
    local manifest = manifests.read(options.manifest)
    scope.globals.catalog.parameters = manifest.parameters
    scope.globals.catalog.pins = manifest.pins

    local ops = descriptions.ops()
    local variants = descriptions.variants(ops)
    local chosen = registry.build(ops, variants, chooser(registry.everything(ops, variants), options, manifest))
    publish(chosen, manifest.pins)

    local files = new_files(symbol)
    write_kernels(files, chosen)
    write_registry(files, ops, chosen, manifest)
    if options.vendor then
        vendor(files)
    end
    return output.prepare(options.output, files, options.depfile, sources.tracked())
end
