// Any bytes as a template: it renders or fails with a place, and its lines keep their numbers.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../gen/host.h"
#include "../../gen/sandbox.h"

static const char check[] =
    "local template, c, errors = require('template'), require('c'), require('errors')\n"
    "local function count(text) return select(2, text:gsub('\\n', '')) end\n"
    "return function(text)\n"
    "  local compiled, code = pcall(template.compile, text, 'fuzz.in')\n"
    "  if not compiled then return assert(code:find('^fuzz.in:%d+: '), code) end\n"
    "  assert(count(code) == count((text:gsub('\\n$', ''))), 'lines moved')\n"
    "  local rendered, marked = xpcall(template.render, errors.explain, code, 'fuzz.in')\n"
    "  if not rendered then return assert(not marked:find('\\n'), marked) end\n"
    "  c.long_string(c.with_line_directives(marked, tostring))\n"
    "end\n";

// The engine is Lua, which the compiler cannot instrument, so its lines count as coverage here.
__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t counters[4096];
static long lines_left;

static void on_line(lua_State *lua, lua_Debug *where) {
    static unsigned previous;
    counters[(previous * 131 + (unsigned)where->currentline) % sizeof counters]++;
    previous = (unsigned)where->currentline;
    if (--lines_left == 0)
        luaL_error(lua, "ran too long");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static lua_State *lua;
    if (!lua) {
        lua = sandbox_open();
        host_open(lua, BINARY_FOLDER "/share/kernmill");
        if (luaL_dostring(lua, check))
            abort();
    }
    lines_left = 300000;
    lua_sethook(lua, on_line, LUA_MASKLINE, 0);
    lua_pushvalue(lua, -1);
    lua_pushlstring(lua, (const char *)data, size);
    if (lua_pcall(lua, 1, 0, 0) == LUA_OK)
        return 0;
    if (lines_left > 0) {
        fprintf(stderr, "%s\n", lua_tostring(lua, -1));
        abort();
    }
    lua_pop(lua, 1);
    return 0;
}
