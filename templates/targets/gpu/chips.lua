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
---@field buffer_flags? integer the last word of an AMD buffer descriptor that checks byte offsets
---@field dot4? 1|2 AMD's dot product of four bytes: of signed ones only, or of either kind

---@param target "hip"|"opencl"
---@param dialect string
---@param registers integer
---@return Chip
local function plain(target, dialect, registers)
    return {
        name = "plain",
        target = target,
        dialect = dialect,
        wave = 1,
        registers = registers,
        unit_registers = 65536,
        fma = 64,
    }
end

---@param name string
---@param arch string
---@param buffer_flags integer
---@param dot4 1|2
---@return Chip
local function amd(name, arch, buffer_flags, dot4)
    local chip = plain("hip", "amd", 256)
    local cdna = arch:find("^gfx9") -- on RDNA, HIP counts a pair of compute units as one
    chip.name, chip.vendor, chip.arch, chip.buffer_flags, chip.dot4 = name, "AMD", arch, buffer_flags, dot4
    chip.wave, chip.fma, chip.unit_registers = cdna and 64 or 32, cdna and 64 or 128, 131072
    return chip
end

---@param target "hip"|"opencl"
---@param dialect string
---@return Chip
local function nvidia(target, dialect)
    local chip = plain(target, dialect, 255)
    chip.name, chip.vendor, chip.arch, chip.wave, chip.fma = "nvidia", "NVIDIA", "sm_", 32, 128
    return chip
end

---@type Chip[]
return {
    nvidia("hip", "nvidia"),
    amd("gfx90a", "gfx90a", 0x00020000, 1),
    amd("gfx942", "gfx942", 0x00020000, 1),
    amd("gfx950", "gfx950", 0x00020000, 1),
    amd("gfx103x", "gfx103", 0x31014000, 1),
    amd("gfx11xx", "gfx110", 0x31004000, 2),
    amd("gfx11xx", "gfx115", 0x31004000, 2),
    amd("gfx12xx", "gfx120", 0x31004000, 2),
    plain("hip", "amd", 256),
    nvidia("opencl", "opencl"),
    plain("opencl", "opencl", 128),
}
