-- Where Winograd's transforms evaluate polynomials, by the count of points. The points are 0 if the
-- count is even, each of `pairs` with both signs, and infinity. These pairs were found by a search
-- for the least `growth`: the factor by which one axis magnifies rounding errors.

---@class PointSet
---@field count integer
---@field pairs number[]
---@field growth number
---@field basis number[][] the polynomial that is 1 at each point and 0 at the others, lowest power first

local sets = {
    { count = 4, pairs = { 1 }, growth = 1.3 },
    { count = 5, pairs = { 0.375, 1.25 }, growth = 1.65 },
    { count = 6, pairs = { 0.625, 1.5 }, growth = 2.2 },
    { count = 7, pairs = { 0.25, 0.875, 1.75 }, growth = 3.15 },
    { count = 8, pairs = { 0.5, 1, 2 }, growth = 4.6 },
}

-- The smallest sets seldom win.
if require("targets.cpu.is_tight") then
    sets = { table.unpack(sets, 3) }
end

---@param roots number[]
---@param own? number the point where it is 1; without one, its highest coefficient is
---@return number[]
local function polynomial(roots, own)
    local product = { 1 }
    local value = 1
    for _, root in ipairs(roots) do
        if root ~= own then
            for power = #product + 1, 1, -1 do
                product[power] = (product[power - 1] or 0) - root * (product[power] or 0)
            end
            value = value * (own and own - root or 1)
        end
    end
    for power, coefficient in ipairs(product) do
        product[power] = coefficient / value
    end
    return product
end

for _, set in ipairs(sets) do
    local finite = set.count % 2 == 0 and { 0 } or {}
    for _, point in ipairs(set.pairs) do
        table.move({ point, -point }, 1, 2, #finite + 1, finite)
    end
    set.basis = {}
    for i = 1, set.count do
        set.basis[i] = polynomial(finite, finite[i])
    end
end

return sets --[[@as PointSet[] ]]
