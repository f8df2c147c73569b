-- The macros by which a simple variant's kernel reads its problem: those that its text mentions.
-- They get a prefix, since the code around the kernel has macros such as MAX and RUN of its own.

---@class KeyMacro
---@field name string
---@field kind "size"|"real"|"choice"
---@field member string C for its value, after "problem."
---@field pinned number|boolean|nil what the pin gives it; not a number where that is open

---@param key Key
---@param value any the pin's, or false
---@param add fun(name: string, kind: string, member: string, pinned: any)
local function each_macro(key, value, add)
    local function add_list(name, member, list)
        for i = 0, 7 do
            local pinned = list and list[key.per_axis and #list == 1 and 1 or i + 1]
            add(("%s_%d"):format(name, i), "size", ("%s.values[%d]"):format(member, i), pinned)
        end
        add(name .. "_COUNT", "size", member .. ".count", not key.per_axis and list and #list)
    end
    if key.kind == "choice" then
        for i, choice in ipairs(key.choices) do
            local pinned = value and (value == choice and 1 or 0)
            add(key.name .. "_IS_" .. choice, "choice", ("%s == %d"):format(key.name, i - 1), pinned)
        end
    elseif key.kind == "sizes_pair" then
        add_list(key.name .. "_LEFT", key.name .. ".left", value and value.left)
        add_list(key.name .. "_RIGHT", key.name .. ".right", value and value.right)
    elseif key.kind == "sizes" or key.kind == "list" then
        add_list(key.name, key.name, value)
    else
        add(key.name, key.kind == "real" and "real" or "size", key.name, value)
    end
end

---@param simple Simple
---@param pin Pin?
---@return KeyMacro[] macros
---@return string kernel its text, with their names
return function(simple, pin)
    local text, macros = include(simple.kernel), {}
    for _, key in ipairs(simple.op.keys) do
        each_macro(key, pin and pin.keys[simple.op.name][key.name], function(name, kind, member, pinned)
            local word, prefixed = "%f[%w_]" .. name:upper() .. "%f[^%w_]", "KEY_" .. name:upper()
            if text:find(word) then
                text = text:gsub(word, prefixed)
                macros[#macros + 1] = { name = prefixed, kind = kind, member = member, pinned = pinned }
            end
        end)
    end
    return macros, text
end
