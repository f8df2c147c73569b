-- The four reshaped variants: two ways to lay out a block, each with B in a buffer or an image.
local along = "packs A in plain blocks and B in transposed ones, both along k"
local across = "packs A in transposed blocks and B in plain ones, for outer products"
local image = "; reads B from an image"

---@type { name: string, summary: string, outer: boolean, texture: boolean }[]
return {
    { name = "reshaped", summary = along, outer = false, texture = false },
    { name = "reshaped_texture", summary = along .. image, outer = false, texture = true },
    { name = "reshaped_outer", summary = across, outer = true, texture = false },
    { name = "reshaped_outer_texture", summary = across .. image, outer = true, texture = true },
}
