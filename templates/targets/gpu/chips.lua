-- The GPU families. A device takes the first row that fits it.

---@class Chip
---@field name string the family, by which matrix rows choose it
---@field target "hip"|"opencl"
---@field vendor? "NVIDIA"|"AMD"
---@field arch? string what its architecture's name starts with
---@field dialect string the fragment under dialects/
---@field wave integer lanes that km_shuffle_xor reaches
---@field registers integer 32-bit registers that one thread may have
---@field unit_registers integer those of a whole multiprocessor or compute unit
---@field fma integer FP32 multiply-adds per unit and clock

---@param name string
---@param arch? string
---@param wave integer
---@param unit_registers integer
---@return Chip
local function amd(name, arch, wave, unit_registers)
    return {
        name = name,
        target = "hip",
        vendor = "AMD",
        arch = arch,
        dialect = "amd",
        wave = wave,
        registers = 256,
        unit_registers = unit_registers,
        fma = 64,
    }
end

---@param target "hip"|"opencl"
---@param dialect string
---@return Chip
local function nvidia(target, dialect)
    return {
        name = "nvidia",
        target = target,
        vendor = "NVIDIA",
        arch = "sm_",
        dialect = dialect,
        wave = 32,
        registers = 255,
        unit_registers = 65536,
        fma = 128,
    }
end

---@type Chip[]
return {
    nvidia("hip", "nvidia"),
    amd("gfx90a", "gfx90a", 64, 131072),
    amd("gfx942", "gfx942", 64, 131072),
    amd("gfx950", "gfx950", 64, 131072),
    amd("gfx103x", "gfx103", 32, 65536),
    amd("gfx11xx", "gfx11", 32, 65536),
    amd("gfx12xx", "gfx12", 32, 65536),
    { name = "plain", target = "hip", dialect = "amd", wave = 1, registers = 256, unit_registers = 65536, fma = 64 },
    nvidia("opencl", "opencl"),
    { name = "plain", target = "opencl", dialect = "opencl", wave = 1, registers = 128, unit_registers = 65536, fma = 64 },
}
