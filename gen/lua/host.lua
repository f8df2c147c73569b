---@meta host
-- The functions of host.c and host_catalog.c. This file only declares their types.

---@class ProblemLine
---@field line integer
---@field class string
---@field label string
---@field problem string

---@class Host
---@field data_folder string holds templates/, gen/ and runtime/
---@field process integer
---@field interface integer
---@field max_knobs integer
---@field entries fun(folder: string): string[] unsorted, without hidden names
---@field kind fun(path: string): "file"|"folder"|"other"|nil
---@field real_path fun(path: string): string?, string?
---@field make_folder fun(path: string): boolean?, string?
---@field catalog fun(ops: RegistryOp[]): userdata
---@field match fun(catalog: userdata, query: string): string[]?, string?
---@field parse_pin fun(op: RegistryOp, problem: string): table?, string? choices are indices from 1
---@field read_problems fun(path: string): ProblemLine[]?, string?
---@field read_tuning fun(path: string): string?, string? in the form that a catalog holds
local host

return host
