-- The element types, in the order of km_type.

---@class Type
---@field name string
---@field bytes integer
---@field storage string the C type that holds its bits
---@field integer? boolean
---@field low? number where stores saturate
---@field high? number
---@field bias? integer an 8-bit float's exponent bias
---@field nan? integer an 8-bit float's NaN code
---@field output_only? boolean

---@type Type[]
return {
    { name = "FP32", bytes = 4, storage = "float" },
    { name = "FP16", bytes = 2, storage = "uint16_t" },
    { name = "BF16", bytes = 2, storage = "uint16_t" },
    { name = "FP8", bytes = 1, storage = "uint8_t", low = -448, high = 448, bias = 7, nan = 0x7f },
    { name = "FP8_FNUZ", bytes = 1, storage = "uint8_t", low = -240, high = 240, bias = 8, nan = 0x80 },
    { name = "I8", bytes = 1, storage = "int8_t", integer = true, low = -128, high = 127 },
    { name = "U8", bytes = 1, storage = "uint8_t", integer = true, low = 0, high = 255 },
    {
        name = "I32",
        bytes = 4,
        storage = "int32_t",
        integer = true,
        low = -2147483648,
        high = 2147483647,
        output_only = true,
    },
}
