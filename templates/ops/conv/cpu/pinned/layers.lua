-- The layers that get a kernel of their own: one for each pin, direction and layout of the input.

---@alias PinnedSize integer|false false where the pin leaves it open

---@class PinnedLayer
---@field pin integer its index in the registry
---@field data boolean whether it is backward data, told here as a forward layer
---@field axes string those of the input, outermost first
---@field sizes table<string, PinnedSize> by their names in pinned_sizes

---One value for each of three axes, of which a lower rank has the last ones.
---@param list PinnedSize[]|false
---@param rank integer
---@param missing integer
---@return PinnedSize[]
local function axes_of(list, rank, missing)
    ---@type PinnedSize[]
    local values = { missing, missing, missing }
    for axis = 1, rank do
        values[3 - rank + axis] = list and list[math.min(axis, #list)]
    end
    return values
end

---@param keys table
---@param rank integer
---@param data boolean
---@return table<string, PinnedSize>? sizes nothing for backward data with a stride
local function sizes_of(keys, rank, data)
    local sizes = { g = keys.g, c = keys[data and "k" or "c"], k = keys[data and "c" or "k"] }
    local inputs, filter = axes_of(keys["in"], rank, 1), axes_of(keys.filter, rank, 1)
    local strides, dilations = axes_of(keys.stride, rank, 1), axes_of(keys.dilation, rank, 1)
    local lefts = axes_of(keys.pad and keys.pad.left, rank, 0)
    local rights = axes_of(keys.pad and keys.pad.right, rank, 0)
    for axis = 1, 3 do
        local input, taps, stride, left, right = inputs[axis], filter[axis], strides[axis], lefts[axis], rights[axis]
        if data and stride and stride > 1 then
            return nil
        end
        local span = taps and dilations[axis] and (taps - 1) * dilations[axis]
        local output = input and span and stride and left and right and (input + left + right - span - 1) // stride + 1
        if data then
            input, output, stride, left = output, input, 1, span and left and span - left
        end
        local values = { in_size = input, out_size = output, taps = taps, stride = stride, pad = left }
        values.dilation = dilations[axis]
        for name, value in pairs(values) do
            sizes[("%s[%d]"):format(name, axis - 1)] = value
        end
    end
    return sizes
end

---@return PinnedLayer[]
return function()
    local layers, seen = {}, {}
    for index, pin in ipairs(catalog.pins) do
        for _, name in ipairs(pin.names) do
            local op, input = name:match("^(conv_[%w_]+)/(%u+)_[^/]*/FP32/c/pinned$")
            local rank = input and #input - 3
            local fits = op and (not pin.keys["in"] or #pin.keys["in"] == rank)
            local sizes = fits and sizes_of(pin.keys, rank, op == "conv_bwd_data")
            local key = sizes and ("%d %s %s"):format(index, op, input)
            if key and not seen[key] then
                seen[key] = true
                layers[#layers + 1] = { pin = index - 1, data = op == "conv_bwd_data", axes = input, sizes = sizes }
            end
        end
    end
    return layers
end
