// Passing a limit raises an error at the next Lua instruction, so that it names a file and line.
// Where no instruction comes, as inside one endless pattern match, a harder limit follows.
#define _XOPEN_SOURCE 700
#include "sandbox.h"

#include <lauxlib.h>
#include <lualib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

static lua_State *state;
static size_t used_bytes;
static volatile sig_atomic_t out_of_time;

static void raise_limit(lua_State *lua, lua_Debug *where) {
    (void)where;
    lua_sethook(lua, NULL, 0, 0);
    lua_pushboolean(lua, true);
    lua_setglobal(lua, "limit_passed"); // the templates' pcall then passes the error on
    if (out_of_time)
        lua_pushliteral(lua, "ran past the time limit; --time-limit raises it");
    else
        lua_pushfstring(lua, "ran past the memory limit of %d MiB", (int)SANDBOX_MEBIBYTES);
    lua_error(lua);
}

static void *allocate(void *user, void *block, size_t old_bytes, size_t bytes) {
    (void)user;
    const size_t limit = (size_t)SANDBOX_MEBIBYTES << 20;
    size_t others = used_bytes - (block ? old_bytes : 0);
    if (bytes == 0) {
        free(block);
        used_bytes = others;
        return NULL;
    }
    if (bytes > 2 * limit - others)
        return NULL;
    void *moved = realloc(block, bytes);
    if (!moved)
        return NULL;
    if (used_bytes <= limit && others + bytes > limit)
        lua_sethook(state, raise_limit, LUA_MASKCOUNT, 1);
    used_bytes = others + bytes;
    return moved;
}

static void on_timer(int signal_number) {
    (void)signal_number;
    static const char message[] =
        "kernmill-gen: a template or manifest ran past the time limit; --time-limit raises it\n";
    if (out_of_time)
        _exit(write(STDERR_FILENO, message, sizeof message - 1) < 0 ? 1 : 2);
    out_of_time = true;
    lua_sethook(state, raise_limit, LUA_MASKCOUNT, 1);
}

lua_State *sandbox_open(void) {
    state = lua_newstate(allocate, NULL);
    if (state)
        luaL_openlibs(state); // for the generator's own Lua; templates see lua/scope.lua's share
    return state;
}

void sandbox_limit_time(int seconds) {
    struct sigaction action = {.sa_handler = on_timer, .sa_flags = SA_RESTART};
    struct itimerval timer = {.it_value.tv_sec = seconds, .it_interval.tv_sec = 1};
    out_of_time = false;
    sigaction(SIGVTALRM, &action, NULL);
    setitimer(ITIMER_VIRTUAL, &timer, NULL);
}
