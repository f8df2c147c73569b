-- Writes text as C.
local template = require("template")

local c = {}

local escapes = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\t"] = "\\t" }

---@param text string?
---@return string literal
function c.string(text)
    if not text then
        return "NULL"
    end
    local escaped = text:gsub('[%c"\\\128-\255]', function(char)
        return escapes[char] or ("\\%03o"):format(char:byte())
    end)
    -- Two question marks in a row could start a trigraph.
    return '"' .. escaped:gsub("%?%?+", function(marks)
        return ("\\?"):rep(#marks)
    end) .. '"'
end

---@param text string
---@return string literals one for each line
function c.long_string(text)
    local literals = {}
    for line in text:gmatch("[^\n]*\n?") do
        literals[#literals + 1] = c.string(line)
    end
    return table.concat(literals, "\n")
end

---@param text string
---@return string text that cannot end a `//` comment, or continue it on the next line
function c.comment(text)
    return (text:gsub("[%c\\?]", " "))
end

---@param text string
---@return string
function c.identifier(text)
    return (text:gsub("[^%w_]", "_"))
end

---Turns a rendered template's marks into #line directives, where its lines stop following on.
---@param marked string
---@param rewrite fun(line: string, place: string): string
---@return string
function c.with_line_directives(marked, rewrite)
    local lines, file, number, depth, maybe_skipped = {}, nil, 0, 0, false
    for text, source_file, source_number in template.lines(marked) do
        local previous = lines[#lines] or ""
        if text ~= "" or previous ~= "" then
            local jumps = source_file and (source_file ~= file or source_number ~= number)
            if jumps and text ~= "" and previous:sub(-1) ~= "\\" then
                file, number, maybe_skipped = source_file, source_number --[[@as integer]], depth > 0
                lines[#lines + 1] = ("#line %d %s"):format(number, c.string(file))
            end
            lines[#lines + 1] = rewrite(text, ("%s:%d"):format(file, number))
            number = number + 1
        end
        -- A directive in a branch that the preprocessor skips has no effect.
        local branch = text:match("^%s*#%s*(%a%a)")
        depth = depth + (branch == "if" and 1 or branch == "en" and -1 or 0)
        if maybe_skipped and (branch == "el" or branch == "en") then
            file = nil
        end
    end
    if lines[#lines] ~= "" then
        lines[#lines + 1] = ""
    end
    return table.concat(lines, "\n")
end

return c
