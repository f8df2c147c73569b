-- Adds the runtime's sources to a catalog's folder, so that a C compiler alone builds it.
local host = require("host")
local ordered = require("ordered")
local sources = require("sources")

---@param name string
---@return string file a name that is unlikely to meet one of the user's
local function flat_name(name)
    local base = name:match("[^/]*$")
    return base:find("^kernmill") and base or "km_" .. base
end

---@param files Files
return function(files)
    local names, headers = {}, {}
    for name in pairs(sources.walk(host.data_folder, "borrowed", sources.walk(host.data_folder, "runtime", {}))) do
        names[name] = name:find("%.[ch]$")
        headers[name:match("[^/]*$")] = true
    end
    for name in ordered.pairs(names) do
        local text = sources.read(host.data_folder .. "/" .. name)
        files:claim(flat_name(name), name)
        files.texts[flat_name(name)] = text:gsub('#%s*include%s*["<]([%w_/]+%.h)[">]', function(header)
            return headers[header:match("[^/]*$")] and ('#include "%s"'):format(flat_name(header))
        end)
    end
end
