-- The general product's knobs, in the order of setting.h.
return { "tile_m", "tile_n", "tile_k", "waves_m", "waves_n", "stages", "copies", "splits", "trims" }
