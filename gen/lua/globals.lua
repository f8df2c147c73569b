---@meta _
-- The names that templates see beyond Lua's own. This file only declares their types.

---@class Catalog
---@field has fun(query: string): boolean
---@field parameters table<string, any>
---@field pins Pin[]
catalog = {}

---@type fun(name: string, values: table?): string
include = nil

---@type fun(name: string, suffix: string|integer?, values: table?): string
unit = nil

---@type fun(name: string, suffix: string|integer?, values: table?): string
fragment = nil

---@type fun(file: string): ProblemLine[]
problems = nil
