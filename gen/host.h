// What the generator's Lua calls in C: the module `host`, described in lua/host.lua.
#ifndef KERNMILL_GEN_HOST_H
#define KERNMILL_GEN_HOST_H

#include <lauxlib.h>

extern const luaL_Reg host_catalog_functions[];

// Registers `host`, and lets `require` find the generator's Lua under `data_folder`.
void host_open(lua_State *lua, const char *data_folder);

#endif
