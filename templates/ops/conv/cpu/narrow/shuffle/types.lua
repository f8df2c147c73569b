---The types that the catalog's shuffle kernels take. U8 serves I8 too.
---@param ops string a query's first field
---@return string[]
return function(ops)
    local types = {}
    for _, type in ipairs({ "FP32", "FP16", "BF16", "FP8", "FP8_FNUZ", "U8" }) do
        local query = ("%s/*/%s/c/shuffle"):format(ops, type == "U8" and "I8,U8" or type)
        types[#types + 1] = catalog.has(query) and type or nil
    end
    return types
end
