-- Runs clang-format over the C in templates:  format_template.lua CLANG-FORMAT check|write FILE...
-- Lines of Lua pass through it as comments, and splices as names of their own length.
local clang_format, mode = arg[1], arg[2]

---@param text string
---@return string masked
---@return string[] lines that stay as they are
---@return string[] splices
local function mask(text)
    local lines, splices, kept, group, has_lua = {}, {}, {}, {}, false
    -- A comment would end a macro, so one with Lua inside is hidden whole.
    local whole = text:gsub("%$%b{}", function(splice)
        return (splice:gsub("\n", "\1"))
    end)
    for line in whole:gmatch("([^\n]*)\n?") do
        local is_lua = (line .. " "):find("^%s*%$%s") or line:find("^%s*%$%b{}$")
        group[#group + 1], has_lua = line:gsub("\1", "\n"), has_lua or is_lua ~= nil
        if not (is_lua and #group > 1 or line:sub(-1) == "\\") then
            lines[#lines + 1] = table.concat(group, "\n")
            kept[#kept + 1] = has_lua and "//@" .. #lines or lines[#lines]
            group, has_lua = {}, false
        end
    end
    text = table.concat(kept, "\n") .. "\n"
    text = text:gsub("(%$%b{})([.=]?)(%d?)", function(splice, mark, digit)
        -- No space may come between a splice and the rest of its number or operator.
        local joined = mark == "=" or digit ~= ""
        splices[#splices + 1] = joined and splice .. mark or splice
        return "Qz" .. ("_"):rep(#splices[#splices]:match("[^\n]*") - 4) .. "zQ" .. (joined and "" or mark) .. digit
    end)
    return text, lines, splices
end

---@param text string
---@param lines string[]
---@param splices string[]
---@return string
local function unmask(text, lines, splices)
    local count = 0
    text = text:gsub("Qz_*zQ", function()
        count = count + 1
        return splices[count]
    end)
    return (text:gsub("[ \t]*// ?@(%d+)", function(index)
        return lines[tonumber(index)]
    end))
end

---@param path string
---@param text string
local function write(path, text)
    local file <close> = assert(io.open(path, "w"))
    assert(file:write(text))
end

---@param text string
---@return string
local function format(text)
    local masked, lines, splices = mask(text)
    local scratch = os.tmpname()
    write(scratch, masked)
    -- The order of a unit's includes matters.
    local pipe = assert(io.popen(clang_format .. " --assume-filename=template.c --sort-includes=0 <" .. scratch))
    local formatted = pipe:read("a")
    os.remove(scratch)
    assert(pipe:close())
    formatted = unmask(formatted, lines, splices)
    assert(formatted:gsub('[%s\\"/]', "") == text:gsub('[%s\\"/]', ""), "formatting changed more than the layout")
    return formatted
end

local clean = true
for i = 3, #arg do
    local file <close> = assert(io.open(arg[i]))
    local text = file:read("a")
    local done, formatted = pcall(format, text)
    if done and mode == "write" and formatted ~= text then
        write(arg[i], format(formatted)) -- clang-format does not always settle in one pass
    elseif formatted ~= text then
        io.stderr:write(arg[i], ": ", done and "not formatted; run ./dev format" or formatted, "\n")
        clean = false
    end
end
os.exit(clean)
