-- The template engine. Each line of a template becomes one line of Lua, so errors keep their place.
-- Rendered lines start with a mark, "\1file:line\2", that survives being spliced into other text.
local errors = require("errors")
local scope = require("scope")

local template = {}

---Finds the brace that closes a splice, past nested braces and quoted strings.
---@param text string
---@param at integer just inside the opening brace
---@return integer?
local function closing_brace(text, at)
    local depth, quote = 1, nil
    while at <= #text do
        local char = text:sub(at, at)
        if quote then
            at = char == "\\" and at + 1 or at
            quote = char ~= quote and quote or nil
        elseif char == '"' or char == "'" then
            quote = char
        elseif char == "{" or char == "}" then
            depth = depth + (char == "{" and 1 or -1)
            if depth == 0 then
                return at
            end
        end
        at = at + 1
    end
end

---@param text string
---@param at integer the start of a line of text
---@return string? arguments its pieces as Lua, or nil where a splice is not closed
---@return integer next the start of the next line
local function text_line(text, at)
    local pieces = {}
    while true do
        local rest = text:match("^[^\n]*", at)
        local literal = rest:match("^(.-)%${")
        pieces[#pieces + 1] = ("%q"):format(literal or rest)
        if not literal then
            return table.concat(pieces, ", "), at + #rest + 1
        end
        local first = at + #literal + 2
        local last = closing_brace(text, first)
        if not last then
            return nil, at
        end
        pieces[#pieces + 1] = "(" .. text:sub(first, last - 1) .. ")"
        at = last + 1
    end
end

---@param text string
---@param name string
---@return string lua
function template.compile(text, name)
    local code, at, line = {}, 1, 1
    while at <= #text do
        local lua, after = text:match("^[ \t]*%$([ \t][^\n]*)()", at)
        if lua or text:find("^[ \t]*%$%f[\n\0]", at) then
            at = (after or text:match("^[^\n]*()", at)) + 1
        else
            local pieces
            pieces, at = text_line(text, at)
            if not pieces then
                errors.raise("%s:%d: '${' has no closing brace", name, line)
            end
            lua = ("_emit(%q, %s)"):format("\1" .. name .. ":" .. line .. "\2", pieces)
        end
        code[#code + 1] = lua or ""
        line = line + 1 + select(2, code[#code]:gsub("\n", ""))
    end
    return "local _emit = ...; " .. table.concat(code, "\n")
end

---@type string[] the lines of the innermost template that is rendering
local lines = {}

---@param mark string
---@param ... any text and spliced values, in turn
local function emit(mark, ...)
    local pieces = table.pack(...)
    for i = 2, pieces.n, 2 do
        local kind = type(pieces[i])
        if kind ~= "string" and kind ~= "number" and kind ~= "boolean" then
            errors.raise("splice %d of this line is %s, not text or a number", i // 2, kind)
        end
        pieces[i] = tostring(pieces[i])
    end
    local indent = pieces.n > 1 and pieces[1]:match("^[ \t]+$")
    if indent then
        pieces[2] = pieces[2]:gsub("\n", "\n" .. indent)
    end
    lines[#lines + 1] = mark .. table.concat(pieces)
end

---@param code string from template.compile
---@param name string
---@param values table?
---@return string marked
function template.render(code, name, values)
    local outer, own = lines, {}
    lines = own
    local _ <close> = setmetatable({}, {
        __close = function()
            lines = outer
        end,
    })
    scope.run(code, name, values, emit)
    return table.concat(own, "\n")
end

---Goes through rendered text, giving each line and, where it is known, its file and line number.
---@param marked string
---@return fun(): string?, string?, integer?
function template.lines(marked)
    local next_line = (marked .. "\n"):gmatch("([^\n]*)\n")
    return function()
        local line = next_line()
        if line then
            local file, number = line:match("^.*\1([^\2]*):(%d+)\2")
            local text = line:gsub("\1[^\2]*\2", ""):match("^(.*%S)") or ""
            return text, file, number and tonumber(number, 10)
        end
    end
end

return template
