// The file system calls that Lua's own library lacks.
#define _XOPEN_SOURCE 700
#include "host.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernmill_op.h"

static int entries(lua_State *lua) {
    const char *path = luaL_checkstring(lua, 1);
    lua_newtable(lua);
    DIR *folder = opendir(path);
    if (!folder)
        return 1;
    lua_Integer count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        lua_pushstring(lua, entry->d_name);
        lua_rawseti(lua, -2, ++count);
    }
    closedir(folder);
    return 1;
}

static int kind(lua_State *lua) {
    struct stat status;
    if (stat(luaL_checkstring(lua, 1), &status) != 0)
        return 0;
    lua_pushstring(lua, S_ISDIR(status.st_mode)   ? "folder"
                        : S_ISREG(status.st_mode) ? "file"
                                                  : "other");
    return 1;
}

static int real_path(lua_State *lua) {
    const char *path = luaL_checkstring(lua, 1);
    char real[PATH_MAX];
    if (!realpath(path, real))
        return luaL_fileresult(lua, 0, path);
    lua_pushstring(lua, real);
    return 1;
}

static int make_folder(lua_State *lua) {
    const char *path = luaL_checkstring(lua, 1);
    return luaL_fileresult(lua, mkdir(path, 0777) == 0, path);
}

void host_open(lua_State *lua, const char *data_folder) {
    static const luaL_Reg functions[] = {{"entries", entries},
                                         {"kind", kind},
                                         {"real_path", real_path},
                                         {"make_folder", make_folder},
                                         {NULL, NULL}};
    lua_getglobal(lua, "package");
    lua_pushfstring(lua, "%s/gen/lua/?.lua", data_folder);
    lua_setfield(lua, -2, "path");
    lua_getfield(lua, -1, "loaded");
    luaL_newlib(lua, functions);
    luaL_setfuncs(lua, host_catalog_functions, 0);
    lua_pushstring(lua, data_folder);
    lua_setfield(lua, -2, "data_folder");
    lua_pushinteger(lua, getpid());
    lua_setfield(lua, -2, "process");
    lua_pushinteger(lua, KM_TEMPLATE_INTERFACE);
    lua_setfield(lua, -2, "interface");
    lua_pushinteger(lua, KM_MAX_KNOBS);
    lua_setfield(lua, -2, "max_knobs");
    lua_setfield(lua, -2, "host");
    lua_pop(lua, 2);
}
