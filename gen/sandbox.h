// A Lua state with a bound on its time and memory. A process has one at a time.
#ifndef KERNMILL_GEN_SANDBOX_H
#define KERNMILL_GEN_SANDBOX_H

#include <lua.h>

enum { SANDBOX_MEBIBYTES = 256, SANDBOX_DEFAULT_SECONDS = 10 };

lua_State *sandbox_open(void);
// Counts processor time from now; 0 lifts the limit.
void sandbox_limit_time(int seconds);

#endif
