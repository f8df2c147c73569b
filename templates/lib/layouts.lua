-- The layouts. A name spells each tensor's axes, outermost first, so it is also the definition.

---@class Layout
---@field name string
---@field aliases? string[]
---@field rank? integer the length of the op's rank key; absent for any

-- "S" stands for the spatial axes of an image and "F" for those of a filter.
local conv_orders = {
    { "GNSC_GKFC_GNSK", "GNSC" },
    { "NSGC_GKFC_NSGK", "NSGC", "NSC" },
    { "NGCS_GKFC_NGKS" },
    { "NGCS_GKCF_NGKS", "NGCS", "NCS" },
}

---@type Layout[]
local conv = {}
for rank = 1, 3 do
    local axes = { S = ("DHW"):sub(-rank), F = ("ZYX"):sub(-rank) }
    for _, order in ipairs(conv_orders) do
        local names = {}
        for i, pattern in ipairs(order) do
            names[i] = pattern:gsub("[SF]", axes)
        end
        conv[#conv + 1] = { name = table.remove(names, 1), aliases = names, rank = rank }
    end
end

---@type table<string, Layout[]>
return {
    conv = conv,
    gemm = {
        { name = "MK_KN_MN", aliases = { "NN" } },
        { name = "MK_NK_MN", aliases = { "NT" } },
        { name = "KM_KN_MN", aliases = { "TN" } },
        { name = "KM_NK_MN", aliases = { "TT" } },
    },
    row_major = { { name = "ROW" } },
}
