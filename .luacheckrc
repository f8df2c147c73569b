std = "lua54"
max_line_length = 120
-- What docs/templates.md puts in scope.
read_globals = { "catalog", "fragment", "include", "problems", "unit" }
files["gen/lua/globals.lua"] = { globals = read_globals }
files["gen/lua/host.lua"] = { ignore = { "221" } }
