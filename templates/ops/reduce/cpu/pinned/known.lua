-- What a pin fixes of a reduction.
local known = {}

---@class AxisGroup
---@field is_reduced boolean
---@field extent string C, which reads open extents from `shape`
---@field stride string likewise

---Neighbouring axes of one role make a group. The innermost is first.
---@param keys table
---@return AxisGroup[]? nothing where the rank or the axes are open
function known.groups(keys)
    local is_reduced, groups, inside = {}, {}, {}
    for _, axis in ipairs(keys.shape and keys.axes or { false }) do
        if not axis then
            return nil
        end
        is_reduced[axis] = true
    end
    for axis = #keys.shape - 1, 0, -1 do
        local extent, group, reduced = keys.shape[axis + 1], groups[#groups], is_reduced[axis] or false
        local text = extent and ("INT64_C(%d)"):format(extent) or ("shape[%d]"):format(axis)
        if extent ~= 1 and group and group.is_reduced == reduced then
            group.extent = text .. " * " .. group.extent
        elseif extent ~= 1 then
            groups[#groups + 1] = { is_reduced = reduced, extent = text, stride = table.concat(inside, " * ") }
        end
        inside[#inside + 1] = extent ~= 1 and text or nil
    end
    return groups[1] and groups or { { is_reduced = false, extent = "1", stride = "" } }
end

---The steps in floats that its function may take. RAISE sums other powers than 1 and 2.
---@param keys table
---@return string[]
function known.steps(keys)
    local fn, p = keys.fn, keys.p
    local is_norm = not fn or fn:find("^norm")
    local possible = {
        SUM = not fn or fn == "sum" or fn == "mean",
        MAX = not fn or fn == "max",
        MIN = not fn or fn == "min",
        ABS = is_norm and (not p or p == 1),
        SQUARE = is_norm and (not p or p == 2),
        RAISE = is_norm and p ~= 1 and p ~= 2,
    }
    local steps = {}
    for step, is_possible in pairs(possible) do
        steps[#steps + 1] = is_possible and step or nil
    end
    return steps
end

return known
