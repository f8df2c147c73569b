// Lends Lua the runtime's matcher and parsers, over a km_catalog built in memory.
#include <math.h>
#include <string.h>

#include "host.h"
#include "plan.h"

// While a catalog is built, this stack slot holds a table that keeps its arrays alive.
enum { KEPT = 2 };

// Fills one array element from the table on top of the stack.
typedef void reader(lua_State *lua, void *element);

static const char *text_field(lua_State *lua, const char *name) {
    lua_getfield(lua, -1, name);
    const char *text = lua_tostring(lua, -1);
    lua_pop(lua, 1);
    return text;
}

static int64_t integer_field(lua_State *lua, const char *name) {
    lua_getfield(lua, -1, name);
    int64_t value = lua_isboolean(lua, -1) ? lua_toboolean(lua, -1) : lua_tointeger(lua, -1);
    lua_pop(lua, 1);
    return value;
}

static void *array_field(lua_State *lua, const char *name, size_t bytes, reader *read, int *count) {
    lua_getfield(lua, -1, name);
    *count = (int)lua_rawlen(lua, -1);
    char *array = lua_newuserdatauv(lua, bytes * (size_t)*count, 0);
    luaL_ref(lua, KEPT);
    for (int i = 0; i < *count; i++) {
        lua_rawgeti(lua, -1, i + 1);
        read(lua, array + bytes * (size_t)i);
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
    return array;
}

static void read_layout(lua_State *lua, void *layout) {
    *(km_layout *)layout = (km_layout){text_field(lua, "name"), text_field(lua, "aliases"),
                                       (int)integer_field(lua, "rank")};
}

static void read_variant(lua_State *lua, void *variant) {
    static const char *const none[] = {NULL};
    *(km_variant *)variant = (km_variant){.name = text_field(lua, "name"),
                                          .summary = "",
                                          .target = (km_target)integer_field(lua, "target_index"),
                                          .types = (const uint8_t *)text_field(lua, "type_bits"),
                                          .knobs = none,
                                          .edges = none};
}

static void read_op(lua_State *lua, void *element) {
    km_op *op = element;
    *op = (km_op){.name = text_field(lua, "name"),
                  .kind = text_field(lua, "kind"),
                  .rank_key = (int)integer_field(lua, "rank_key_index")};
    op->layouts = array_field(lua, "layouts", sizeof(km_layout), read_layout, &op->layout_count);
    op->variants =
        array_field(lua, "variants", sizeof(km_variant), read_variant, &op->variant_count);
}

static int catalog(lua_State *lua) {
    lua_settop(lua, 1);
    lua_newtable(lua);
    lua_pushvalue(lua, 1);
    lua_setfield(lua, KEPT, "ops");
    km_catalog *built = lua_newuserdatauv(lua, sizeof *built, 1);
    *built = (km_catalog){.interface_version = KM_TEMPLATE_INTERFACE};
    lua_pushvalue(lua, KEPT);
    built->ops = array_field(lua, "ops", sizeof(km_op), read_op, &built->op_count);
    lua_setiuservalue(lua, -2, 1);
    return 1;
}

static int push_failure(lua_State *lua) {
    luaL_pushfail(lua);
    lua_pushstring(lua, km_last_error());
    return 2;
}

static void push_name(const km_instance *instance, void *lua) {
    lua_pushstring(lua, instance->name);
    lua_rawseti(lua, -2, (lua_Integer)lua_rawlen(lua, -2) + 1);
}

static int match(lua_State *lua) {
    const char *query = luaL_checkstring(lua, 2);
    lua_newtable(lua);
    km_status status = km_catalog_list(lua_touserdata(lua, 1), query, push_name, lua);
    return status == KM_OK ? 1 : push_failure(lua);
}

static void read_key(lua_State *lua, void *key) {
    *(km_key *)key = (km_key){.name = text_field(lua, "name"),
                              .kind = (km_key_kind)integer_field(lua, "kind_index"),
                              .fallback = text_field(lua, "default"),
                              .minimum = integer_field(lua, "minimum"),
                              .per_axis = integer_field(lua, "per_axis"),
                              .choices = text_field(lua, "choice_text"),
                              .help = text_field(lua, "help")};
}

// These push false for a value that a pin leaves open.
static void push_whole(lua_State *lua, int64_t value) {
    if (value == KM_OPEN_VALUE)
        lua_pushboolean(lua, false);
    else
        lua_pushinteger(lua, value);
}

static void push_list(lua_State *lua, const km_list *list) {
    if (list->count < 0) {
        lua_pushboolean(lua, false);
        return;
    }
    lua_newtable(lua);
    for (int i = 0; i < list->count; i++) {
        push_whole(lua, list->values[i]);
        lua_rawseti(lua, -2, i + 1);
    }
}

typedef union key_value {
    int64_t whole;
    double real;
    int choice;
    km_list list;
    km_list_pair pair;
} key_value;

static void push_value(lua_State *lua, km_key_kind kind, const key_value *value) {
    if (kind == KM_INTEGER_KEY) {
        push_whole(lua, value->whole);
    } else if (kind == KM_CHOICE_KEY) {
        push_whole(lua, value->choice < 0 ? KM_OPEN_VALUE : value->choice + 1);
    } else if (kind == KM_REAL_KEY && isnan(value->real)) {
        lua_pushboolean(lua, false);
    } else if (kind == KM_REAL_KEY) {
        lua_pushnumber(lua, value->real);
    } else if (kind == KM_SIZES_PAIR_KEY) {
        lua_newtable(lua);
        push_list(lua, &value->pair.left);
        lua_setfield(lua, -2, "left");
        push_list(lua, &value->pair.right);
        lua_setfield(lua, -2, "right");
    } else {
        push_list(lua, &value->list);
    }
}

static int parse_pin(lua_State *lua) {
    const char *text = luaL_checkstring(lua, 2);
    lua_newtable(lua);
    lua_insert(lua, KEPT);
    lua_pushvalue(lua, 1);
    km_op op;
    read_op(lua, &op);
    km_key *keys = array_field(lua, "keys", sizeof *keys, read_key, &op.key_count);
    op.keys = keys;
    op.problem_bytes = sizeof(km_common_keys);
    for (int i = 0; i < op.key_count; i++, op.problem_bytes += sizeof(key_value))
        keys[i].offset = op.problem_bytes;
    char *problem = memset(lua_newuserdatauv(lua, op.problem_bytes, 0), 0, op.problem_bytes);
    if (km_parse_pin(&op, text, problem) != KM_OK)
        return push_failure(lua);
    lua_newtable(lua);
    for (int i = 0; i < op.key_count; i++) {
        push_value(lua, keys[i].kind, (const key_value *)(problem + keys[i].offset));
        lua_setfield(lua, -2, keys[i].name);
    }
    return 1;
}

static void set_text(lua_State *lua, const char *name, const char *text) {
    lua_pushstring(lua, text);
    lua_setfield(lua, -2, name);
}

static int read_problems(lua_State *lua) {
    km_problem_line *lines = NULL;
    size_t count = 0;
    if (km_problem_file_read(luaL_checkstring(lua, 1), &lines, &count) != KM_OK)
        return push_failure(lua);
    lua_newtable(lua);
    for (size_t i = 0; i < count; i++) {
        lua_newtable(lua);
        set_text(lua, "class", lines[i].class_name);
        set_text(lua, "label", lines[i].label);
        set_text(lua, "problem", lines[i].problem);
        lua_pushinteger(lua, lines[i].line);
        lua_setfield(lua, -2, "line");
        lua_rawseti(lua, -2, (lua_Integer)i + 1);
    }
    km_free(lines);
    return 1;
}

static int read_tuning(lua_State *lua) {
    km_tuning *tuning = NULL;
    if (km_tuning_read(luaL_checkstring(lua, 1), &tuning) != KM_OK)
        return push_failure(lua);
    lua_pushstring(lua, km_tuning_text(tuning));
    km_tuning_destroy(tuning);
    return 1;
}

const luaL_Reg host_catalog_functions[] = {
    {"catalog", catalog},         {"match", match},
    {"parse_pin", parse_pin},     {"read_problems", read_problems},
    {"read_tuning", read_tuning}, {NULL, NULL}};
