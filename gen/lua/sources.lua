-- Finds and reads a run's input files, and remembers which were read.
local errors = require("errors")
local host = require("host")

local sources = {}

---@type string[] searched in order; the built-in one is last
local folders = {}
---@type table<string, true>
local tracked = {}

---@type table<string, true>? the runtime's and templates' paths, where an installation lists them
local installed

---False too for what an older release left in the installation's folders.
---@param path string
---@return boolean
local function is_file(path)
    local own = path:sub(1, #host.data_folder) == host.data_folder and path:sub(#host.data_folder + 2) or ""
    local is_left_over = installed and (own:find("^templates/") or own:find("^runtime/")) and not installed[own]
    return host.kind(path) == "file" and not is_left_over
end

---@param given string[]
function sources.set_folders(given)
    if host.kind(host.data_folder .. "/files.txt") then
        installed = {}
        for name in io.lines(host.data_folder .. "/files.txt") do
            installed[name] = true
        end
    end
    folders = { table.unpack(given) }
    folders[#folders + 1] = host.data_folder .. "/templates"
    for _, folder in ipairs(folders) do
        if host.kind(folder) ~= "folder" then
            errors.raise("--templates: %s is not a folder", folder)
        end
    end
end

---@param path string
function sources.track(path)
    tracked[errors.unless_failed("cannot read ", host.real_path(path))] = true
end

---@return table<string, true> paths
function sources.tracked()
    return tracked
end

---A file's text, without a byte-order mark or carriage returns.
---@param path string
---@return string
function sources.read(path)
    sources.track(path)
    if host.kind(path) ~= "file" then
        errors.raise("cannot read %s: not a file", path)
    end
    local file <close> = errors.unless_failed("cannot read ", io.open(path, "rb"))
    local text = file:read("a")
    if text:find("\0", 1, true) then
        errors.raise("%s: the file is binary or UTF-16; save it as UTF-8 text", path)
    end
    return (text:gsub("^\xEF\xBB\xBF", ""):gsub("\r\n?", "\n"))
end

---@param name string a path within a template folder
---@return string? path
function sources.find(name)
    if ("/" .. name .. "/"):find("/%.%./") or name:find("%c") then
        return nil
    end
    for _, folder in ipairs(folders) do
        if is_file(folder .. "/" .. name) then
            return folder .. "/" .. name
        end
    end
end

---Adds the name of every file under `root`/`folder` to `names`.
---@param root string
---@param folder string
---@param names table<string, true>
---@return table<string, true> names
function sources.walk(root, folder, names)
    for _, entry in ipairs(host.entries(root .. "/" .. folder)) do
        local name = folder .. "/" .. entry
        if host.kind(root .. "/" .. name) == "folder" then
            sources.walk(root, name, names)
        elseif is_file(root .. "/" .. name) then
            names[name] = true
        end
    end
    return names
end

---@param folder string
---@return table<string, true> names of the files under it, in any template folder
function sources.names_under(folder)
    local names = {}
    for _, root in ipairs(folders) do
        sources.walk(root, folder, names)
    end
    return names
end

return sources
