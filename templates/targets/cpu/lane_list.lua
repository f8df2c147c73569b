---The values of `pick` for each lane, from 0, as C.
---@param lanes integer
---@param pick fun(lane: integer): integer
---@return string
return function(lanes, pick)
    local list = {}
    for lane = 0, lanes - 1 do
        list[lane + 1] = pick(lane)
    end
    return table.concat(list, ", ")
end
