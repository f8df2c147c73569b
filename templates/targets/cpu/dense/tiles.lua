-- What a unit of multiply.c has room for, given the catalog.
local is_tight = require("targets.cpu.is_tight")

---@param types string
---@return boolean
local function has(types)
    return catalog.has("*/*/" .. types .. "/c")
end

---@class Tiles
---@field finished string[] the types of results that it finishes
---@field tall_count integer how many of each width's tallest tiles store from registers
---@field heights integer[][] those that have a function, by width; each serves the heights below it too
---@field has_twins boolean
---@field is_roomy boolean whether tall tiles have more ways to store
---@field has_dots boolean
---@field adds_bytes boolean whether 8-bit integer results take a residual

---@param isa Isa
---@param format string
---@return Tiles
return function(isa, format)
    -- GEMM has more small products than convolution, and fewer other kernels to share a program with.
    local is_roomy = catalog.has("gemm/*/*/c") and not isa.compact
    local tall_count = is_roomy and isa.lanes == 16 and 8 or (is_roomy or format == "float" and has("FP32")) and 2 or 1
    local floats = { "FP32", format == "bf16" and "BF16" or "FP16" }
    if isa.family == "avx512" then
        floats[3], floats[4] = "FP8", "FP8_FNUZ"
    end
    local finished = (format == "byte" or format == "turned") and { "I8", "U8" } or {}
    for _, type in ipairs((format == "float" or format == "bf16") and not isa.compact and floats or {}) do
        finished[#finished + 1] = has(type) and type or nil
    end
    -- A tile of under 8 sums waits on their latency, so a few more rows cost it little.
    local heights, has_odd_heights = {}, has("FP32") or isa.registers <= 16 or not is_tight
    for vectors = 1, math.max(isa.registers // 8, 3) do
        local list, most = {}, math.min(isa.registers * 3 // 4 // vectors, 8)
        for rows = 1, most do
            local is_busy = rows * vectors >= 8 and (rows % 2 == 0 or has_odd_heights)
            local is_near_tall = tall_count > 1 and rows + tall_count >= most
            list[#list + 1] = (is_roomy or is_busy or is_near_tall or rows * vectors == 4 and rows > 1) and rows or nil
        end
        heights[vectors] = list
    end
    local twins_queries = { turned = "conv_bwd_weight,gemm/*/I8,U8/c", float = "*/*/FP*/c" }
    return {
        finished = finished,
        tall_count = isa.compact and 0 or tall_count,
        heights = heights,
        has_twins = isa.lanes == 16 and catalog.has(twins_queries[format] or "*"),
        is_roomy = is_roomy,
        adds_bytes = (format == "byte" or format == "turned") and isa.lanes == 16 and catalog.has("conv_fwd/*/I8,U8/c"),
        has_dots = format ~= "turned" and not isa.compact and require("targets.cpu.dense.has_dots"),
    }
end
