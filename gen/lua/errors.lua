-- Errors as one line that starts with the template's file and line.
local host = require("host")

local errors = {}

---@param format string
---@param ... any
---@return any never
function errors.raise(format, ...)
    error(format:format(...), 0)
end

---Passes on the result of a call that gives nil and a message when it fails.
---@generic T
---@param context string put before the message
---@param result T?
---@param message string?
---@return T
function errors.unless_failed(context, result, message)
    if not result then
        errors.raise("%s%s", context, message)
    end
    return result
end

---The message handler of a whole run.
---@param problem any
---@return string
function errors.explain(problem)
    local message = type(problem) == "string" and problem or "error() was given a " .. type(problem)
    local own = "@" .. host.data_folder .. "/gen/"
    for level = 2, 200 do
        local frame = debug.getinfo(level, "Sl")
        if not frame then
            break
        end
        if frame.source:sub(1, 1) == "@" and frame.source:sub(1, #own) ~= own then
            if not message:find(frame.short_src .. ":", 1, true) then
                message = ("%s:%d: %s"):format(frame.short_src, frame.currentline, message)
            end
            if frame.source:find("%.in$") then
                break
            end
        end
    end
    return (message:gsub("%s*\n%s*", " "))
end

return errors
