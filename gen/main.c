// kernmill-gen: expands templates into the kernels that some queries name, and their registry.
#define _XOPEN_SOURCE 700
#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "host.h"
#include "kernmill.h"
#include "sandbox.h"

enum { EXIT_BAD_INPUT = 2 };

static const char usage[] =
    "Usage: kernmill-gen -o DIR [OPTION]... [QUERY]...\n"
    "Write the kernels that the queries match, and their registry, into a folder.\n"
    "\n"
    "A query is op/layout/type/target/variant in any case, with trailing fields left\n"
    "out, * wildcards, or alternatives joined by commas. With no query here or in the\n"
    "manifest, every kernel is written.\n"
    "\n"
    "Options:\n"
    "  -o, --output DIR          the folder; only files that change are rewritten\n"
    "      --name SYMBOL         the catalog's C name (default: kernmill_catalog)\n"
    "      --templates DIR       a template folder, searched before the built-in one\n"
    "      --manifest FILE       a Lua file of queries, parameters, pins and tuning\n"
    "      --vendor              add the runtime's sources: cc -O2 *.c -lm builds it all\n"
    "      --depfile FILE        list the files that were read, as a Make rule\n"
    "      --time-limit SECONDS  processor time for the templates (default: 10)\n"
    "  -h, --help                print this text\n"
    "      --version             print the version\n"
    "\n"
    "Examples:\n"
    "  kernmill-gen -o kernels --name my_kernels '*/NHWGC/FP32/c'\n"
    "  kernmill-gen -o third_party/kernmill --vendor --manifest kernels.lua\n"
    "\n"
    "Exit status:\n"
    "  0 when done, 1 when writing failed, 2 on bad input.\n";

static const struct option options[] = {
    {"output", required_argument, NULL, 'o'},     {"name", required_argument, NULL, 'n'},
    {"templates", required_argument, NULL, 'T'},  {"manifest", required_argument, NULL, 'm'},
    {"vendor", no_argument, NULL, 'v'},           {"depfile", required_argument, NULL, 'd'},
    {"time-limit", required_argument, NULL, 't'}, {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},          {NULL, 0, NULL, 0}};

static int fail(int status, const char *message) {
    fprintf(stderr, "kernmill-gen: %s\n", message);
    return status;
}

static void set_option(lua_State *lua, const char *name, const char *value) {
    lua_pushstring(lua, value);
    lua_setfield(lua, -2, name);
}

static void append_option(lua_State *lua, const char *name, const char *value) {
    luaL_getsubtable(lua, -1, name);
    lua_pushstring(lua, value);
    lua_rawseti(lua, -2, (lua_Integer)lua_rawlen(lua, -2) + 1);
    lua_pop(lua, 1);
}

// Pushes the options as a table. Gives an exit status, or -1 to carry on.
static int push_options(lua_State *lua, int argc, char **argv, int *seconds) {
    lua_newtable(lua);
    // The leading '-' hands over queries in place, as option 1, so `at` is the word being read.
    for (int index = 0, at = 1, option;
         (option = getopt_long(argc, argv, "-:o:h", options, &index)) != -1; at = optind) {
        char *end = NULL;
        switch (option) {
        case 'h':
            return fputs(usage, stdout) < 0;
        case 'V':
            return puts("kernmill-gen " KM_VERSION) < 0;
        case '?':
        case ':':
            return fail(EXIT_BAD_INPUT,
                        lua_pushfstring(lua, "%s: %s; --help lists the options", argv[at],
                                        option == ':' ? "needs a value" : "unknown option"));
        case 1:
            append_option(lua, "queries", optarg);
            break;
        case 'm':
            if (lua_getfield(lua, -1, "manifest") != LUA_TNIL)
                return fail(EXIT_BAD_INPUT, "--manifest is given twice, but takes one file");
            lua_pop(lua, 1);
            set_option(lua, "manifest", optarg);
            break;
        case 't':
            *seconds = (int)strtol(optarg, &end, 10);
            if (*end || *seconds < 1)
                return fail(EXIT_BAD_INPUT, "--time-limit takes a positive number of seconds");
            break;
        case 'T':
            append_option(lua, "templates", optarg);
            break;
        case 'o':
            set_option(lua, "output", optarg);
            break;
        default:
            set_option(lua, options[index].name, option == 'v' ? "" : optarg);
        }
    }
    for (int i = optind; i < argc; i++)
        append_option(lua, "queries", argv[i]);
    return -1;
}

static int generate(lua_State *lua, int argc, char **argv) {
    int seconds = SANDBOX_DEFAULT_SECONDS;
    int status = push_options(lua, argc, argv, &seconds);
    if (status >= 0)
        return status;
    // Build folders and installed trees alike keep share/kernmill beside bin.
    char program[PATH_MAX];
    if (!realpath((const char *)getauxval(AT_EXECFN), program))
        return fail(EXIT_FAILURE, strerror(errno));
    host_open(lua, lua_pushfstring(lua, "%s/share/kernmill", dirname(dirname(program))));
    if (luaL_dostring(lua, "return require('errors').explain, (require('generate'))"))
        return fail(EXIT_FAILURE, lua_tostring(lua, -1));

    // Rendering gives a function that writes, so no limit can strike between two files.
    lua_pushvalue(lua, 1);
    sandbox_limit_time(seconds);
    status = lua_pcall(lua, 1, 1, -3);
    sandbox_limit_time(0);
    if (status == LUA_ERRMEM)
        lua_pushfstring(lua, "a template or manifest ran past the memory limit of %d MiB",
                        (int)SANDBOX_MEBIBYTES);
    if (status != LUA_OK)
        return fail(EXIT_BAD_INPUT, lua_tostring(lua, -1));
    if (lua_pcall(lua, 0, 0, 0) != LUA_OK)
        return fail(EXIT_FAILURE, lua_tostring(lua, -1));
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    lua_State *lua = sandbox_open();
    if (!lua)
        return fail(EXIT_FAILURE, "out of memory");
    int status = generate(lua, argc, argv);
    lua_close(lua);
    return status;
}
