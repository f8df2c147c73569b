#!/usr/bin/env bash
# kernmill-gen as its users meet it.
# shellcheck source-path=SCRIPTDIR disable=SC2016,SC1003 # what is in quotes is template text
source "$(dirname "$0")/../shell.sh"
source "$(dirname "$0")/tiny_op.sh"

plain=mine/ops/tiny/plain.c.in

generate() {
    kernmill-gen -o out --name cat --templates mine "$@"
}

# with_lines LINE...: a fresh op whose variant's template has these from its line 4 on.
with_lines() {
    write_tiny_op mine
    printf '%s\n' "$@" >>$plain
}

# Builds standard input against the catalog in out/, and runs it.
run_program() {
    cat >main.c
    # shellcheck disable=SC2086
    "$CC" $CFLAGS -Wall -Wextra -Werror -trigraphs -Iout -I"$SOURCE_FOLDER/runtime/include" main.c out/*.c \
        -L"$BINARY_FOLDER/lib" -Wl,-rpath,"$BINARY_FOLDER/lib" -lkernmill -lm -o main
    ./main
}

test_syntax() {
    with_lines '  $ for i = 1, 2 do' 'int v${i} = ${({ 7, #"}" })[i]};' '$ end' '$' \
        'int sum = ${1 +' '  2}; // $5 and ${true}' '${include("part", { name = "kmc_x" })}'
    printf '\xef\xbb\xbfint ${name};\r\n' | put mine/part.in
    generate tiny
    expect_equal 'int v1 = 7;|int v2 = 1;|int sum = 3; // $5 and true|int cat_x;' \
        "$(grep '^int' out/cat_tiny_plain.c | paste -sd'|')"
}

test_lua_errors_name_the_line() {
    with_lines '${1 +' '2}' '${missing.field}'
    expect_refusal "ops/tiny/plain.c.in:6: attempt to index a nil value" generate tiny
    with_lines '$ if then'
    expect_refusal "ops/tiny/plain.c.in:4: unexpected symbol" generate tiny
    with_lines '' '${misspelt}'
    expect_refusal "ops/tiny/plain.c.in:5: splice 1 of this line is nil" generate tiny
    with_lines '${{}'
    expect_refusal "ops/tiny/plain.c.in:4: '\${' has no closing brace" generate tiny
    with_lines '${include("absent")}'
    expect_refusal "ops/tiny/plain.c.in:4: no template absent.in" generate tiny
    [[ ! -e out ]] || fail "a failed run left output"
}

test_compiler_errors_name_the_line() {
    with_lines '$ for i = 1, 3 do' 'int v${i};' '$ end' '${include("part")}' '#if 0' '$ -- skipped' 'x' '#endif' \
        '#define LONG \' '$ -- within a macro' '  1' 'int second = after;'
    printf '$ -- note\n\nint first = inside;\n' | put mine/part.in
    generate tiny
    "$CC" -fsyntax-only -I"$SOURCE_FOLDER/runtime/include" out/cat_tiny_plain.c 2>log && fail "it compiled"
    expect_equal "part.in:3 ops/tiny/plain.c.in:15" "$(grep error log | cut -d: -f1,2 | paste -sd' ')"
}

test_headers_units_and_fragments_are_written_once() {
    with_lines '#include "shared.h"' '#include "shared.h"' \
        '$ for _, n in ipairs({ 4, 8, 4 }) do unit("wide.c", n, { n = n }) end' \
        'const char *kmc_texts[] = {${fragment("body.gpu")}, ${fragment("body.gpu")}};'
    echo 'static const int once = 1; int kmc_twin(void);' | put mine/shared.h.in
    printf '#include "shared.h"\nint kmc_twin(void) { return once; }\n' | put mine/shared.c.in
    echo 'int kmc_wide${n} = ${n};' | put mine/wide.c.in
    printf '%s\n' '"\n" ??/ é' | put mine/body.gpu.in
    echo 'int kmc_use(void) { return once; }' >>$plain
    generate 'tiny/*/*/opencl'
    expect_equal "cat.c cat.h cat_body.cl cat_fragments.c cat_shared.c cat_shared.h cat_tiny_op.c \
cat_tiny_plain.c cat_wide_4.c cat_wide_8.c kernmill_names.h" "$(cd out && LC_ALL=C && echo *)"
    run_program >printed <<'END'
#include <stdio.h>
extern const char *cat_texts[];
extern int cat_wide4, cat_wide8;
int main(void) { printf("%d %d %s", cat_wide4 + cat_wide8, cat_texts[0] == cat_texts[1], cat_texts[0]); }
END
    expect_equal $'12 1 #line 1 "body.gpu.in"\n"\\n" ??/ é' "$(cat printed)"
}

test_registry_holds_what_the_queries_match() {
    with_lines '// ${catalog.has("tiny/BA_BA/I8")} ${catalog.has("tiny/AB/I8")} ${catalog.has("absent")}'
    generate 'TINY/ab/fp32/c' 'tiny/BA*/i8'
    expect_text "// true false false" out/cat_tiny_plain.c
    run_program >printed <<'END'
#include "cat.h"
#include <stdio.h>
static void print(const km_instance *instance, void *last) {
    puts(instance->name);
    *(const char **)last = instance->summary;
}
int main(void) {
    const char *summary = "";
    km_catalog_list(&cat, "*", print, &summary);
    km_tiny_problem p = KM_TINY_PROBLEM;
    printf("%s %d:%d %g %d %s\n", p.common.kind, (int)p.pad.left.values[0], (int)p.pad.right.values[0],
           p.gain, p.mode == KM_TINY_MODE_HIGH, summary);
}
END
    expect_equal 'tiny 1:2 0.25 1 a "summary" */ ??/ with kmc_ in it
tiny/AB_AB/FP32/c/plain
tiny/BA_BA/I8/c/plain
tiny/BA_BA/I8/opencl/plain' "$(LC_ALL=C sort printed)"
}

test_headers_of_two_catalogs_meet_in_cpp() {
    need_program c++
    write_tiny_op mine
    generate tiny
    kernmill-gen -o other --name dog --templates mine tiny
    printf '#include "out/cat.h"\n#include "other/dog.h"\nkm_conv_problem conv = KM_CONV_PROBLEM;
km_tiny_problem tiny = KM_TINY_PROBLEM;\nconst km_catalog *both[] = {&cat, &dog};\n' >both.cpp
    c++ -std=c++11 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$SOURCE_FOLDER/runtime/include" both.cpp
    cmp out/kernmill_names.h "$BINARY_FOLDER/kernmill_catalog.kernmill/kernmill_names.h"
}

test_bad_arguments_name_the_choices() {
    write_tiny_op mine
    expect_refusal AB_AB generate tiny/NHWC
    expect_refusal I8 generate tiny/AB/FP16
    expect_refusal "no type matches 'PF16'" generate tiny/AB/FP32,PF16
    expect_refusal "--nmae: unknown option" generate --nmae x
    expect_refusal "-name: unknown option" generate tiny -name x
    expect_refusal "--manifest is given twice" generate --manifest a.lua --manifest b.lua
    expect_refusal "--manifest: needs a value" generate --manifest
    expect_refusal "-o DIR" kernmill-gen tiny
    expect_refusal "--name" generate --name 'my kernels' tiny
    expect_refusal "absent is not a folder" generate --templates absent
    expect_refusal absent.lua generate --manifest absent.lua
}

# refuses_edit FILE SED-SCRIPT TEXT
refuses_edit() {
    write_tiny_op mine
    sed -i "$2" "mine/ops/tiny/$1"
    expect_refusal "ops/tiny/$1: $3" generate tiny
}

test_bad_descriptions_name_the_field() {
    refuses_edit op.lua '/source/d' "op.source is missing"
    refuses_edit op.lua 's/interface = 1/interface = 2/' "op.interface must be one of 1, not 2"
    refuses_edit op.lua 's/"real"/"float"/' "op.keys[3].kind must be one of integer, real"
    refuses_edit op.lua 's/"gain", kind/"post", kind/' "op.keys[3].name 'post' is taken"
    refuses_edit op.lua 's/"gain", kind/"class", kind/' "op.keys[3].name 'class' is taken"
    refuses_edit op.lua 's/"0.25"/"much"/' "op.keys: the default of"
    refuses_edit op.lua 's/rank_key = "size"/rank_key = "gain"/' "op.rank_key 'gain' must name"
    refuses_edit op.lua 's/"real",/& minimum = 0,/' "op.keys[3].minimum is only for whole numbers"
    refuses_edit op.lua 's/"real",/& per_axis = true,/' "op.keys[3].per_axis is only for sizes"
    refuses_edit op.lua 's/"tiny",/& kind = "gemm",/' "op.kind 'gemm' is also that of ops/gemm/op.lua"
    refuses_edit op.lua 's/types =/typs =/' "op.typs is not a field"
    refuses_edit plain.variant.lua 's/"opencl"/"cuda"/' "variant.targets[2] must be one of c, hip, opencl"
    refuses_edit plain.variant.lua 's/{ "tiny" }/{ "tinny" }/' "variant.ops[1] must be one of"
    refuses_edit plain.variant.lua 's/"opencl"/"c"/' "variant.name: tiny/AB_AB/FP32/c/plain is also described"
    refuses_edit plain.variant.lua 's/entry =/layouts = "N*", &/' "variant.layouts and variant.types match nothing"
    write_tiny_op mine
    mv mine/ops/tiny/{plain.,}variant.lua
    expect_refusal "ops/tiny/op.lua: op tiny has no variant" generate tiny
}

test_only_reached_templates_are_rendered() {
    with_lines '$ error("broken")'
    generate --templates "$SOURCE_FOLDER/examples/pooling/templates" pool/NHWC/FP32/opencl
    expect_equal "" "$(find out -name '*tiny*' -o -name '*cpu*' -o -name '*.hip')"
}

test_manifest() {
    with_lines '$ for _, pin in ipairs(catalog.pins) do' \
        '// pin ${pin.keys.tiny.size[1]} ${pin.keys.tiny.size[2]} ${pin.keys.tiny.pad.right[2]} ${pin.keys.tiny.gain} ${pin.keys.tiny.mode}' \
        '$ end' '// block ${catalog.parameters.block}'
    printf '\xef\xbb\xbf# layers\r\n\r\nclass\tlabel*/"  SIZE=3x4 MODE=LOW # note\r\n' | put 'my dir/a "b".txt'
    put 'my dir/kernels.lua' <<'END'
return {
    parameters = { block = 8 },
    pins = { { query = "tiny/AB", problem = "size=5x* gain=* pad=0" }, { query = "tiny", file = 'a "b".txt' } },
}
END
    generate --manifest 'my dir/kernels.lua' --depfile rule.d
    expect_equal "// pin 5 false 0 false high|// pin 3 4 2 0.25 low|// block 8" \
        "$(grep -E '^// (pin|block)' out/cat_tiny_plain.c | paste -sd'|')"
    expect_text 'my\ dir/a\ "b".txt' rule.d
    expect_text mine/ops/tiny/plain.c.in rule.d
    echo "size=3x4 gian=1" >>'my dir/a "b".txt'
    expect_refusal 'a "b".txt:4: ' generate --manifest 'my dir/kernels.lua'
    expect_text gian refusal.log
    echo 'kernels = { "tiny" }' >bad.lua
    expect_refusal "must end with \`return" generate --manifest bad.lua
    echo 'return { kernels = { "tiny/AB/BF16" } }' >bad.lua
    expect_refusal "bad.lua: manifest.kernels[1]: " generate --manifest bad.lua
    echo 'return { parameters = { fastest = "no" } }' >bad.lua
    expect_refusal "fastest: expected true or false" kernmill-gen -o other gemm/NT/FP32/c --manifest bad.lua
    echo 'return { pins = { { query = "tiny", problem = "size=*x*x3" } } }' >bad.lua
    expect_refusal "bad.lua: manifest.pins[1]: size has 3 axes" generate --manifest bad.lua
    printf -- '-- old line ends\rreturn { kernels = { "tiny/BA_BA" }, parameters = { block = 1 } }\r' >old.lua
    generate --manifest old.lua
    iconv -t UTF-16 old.lua >wide.lua
    expect_refusal "wide.lua: the file is binary or UTF-16" generate --manifest wide.lua
    echo 'return { kernels = { "tiny/BA_BA" }, parameters = { block = 1 }, tuning = "bad.lua" }' >tuned.lua
    expect_refusal "bad.lua:1" generate --manifest tuned.lua
    printf 'kernmill tuning 1\n# private\ntiny | size=2x2 | CPU | plain | | 1.25 # private\n' >bad.lua
    generate --manifest tuned.lua
    expect_text "| 1.25" out/cat.c
    ! grep -r private out || fail "a catalog holds the comments of its tuning file"
}

test_output_is_the_same_from_any_folder() {
    with_lines '$ for key in pairs({ e = 1, d = 1, c = 1, b = 1, a = 1, 1 }) do' '// ${key} ${tostring({})}' '$ end' \
        '// ${next({ z = 1, y = 1, x = 1 })} ${math.random(1 << 40)}'
    generate
    cp -r mine 'else where'
    (cd / && kernmill-gen -o "$OLDPWD/deep/er" --name cat --templates "$OLDPWD/else where")
    diff -r out deep/er
    if grep -rlF -e "$PWD" -e "$SOURCE_FOLDER/" out; then fail "a path leaked"; fi
    expect_equal "1 a b c d e x" "$(grep -oP '^// \K\w(?= )' out/cat_tiny_plain.c | paste -sd' ')"
}

test_only_changes_are_written() {
    with_lines '$ unit("extra.c")'
    echo 'int kmc_extra;' | put mine/extra.c.in
    generate tiny
    echo mine >out/cat_notes.c
    kernmill-gen -o out --name cat2 --templates mine tiny
    touch -d 2000-01-01 out/*
    with_lines '// changed'
    generate tiny
    expect_equal out/cat_tiny_plain.c "$(find out -type f -newermt 2001-01-01)"
    expect_equal "out/cat2_extra.c out/cat_notes.c" "$(echo out/*extra* out/*notes*)"
}

test_files_are_never_lost() {
    with_lines
    echo precious | put out/cat.h
    expect_refusal "out/cat.h exists and was not generated" generate tiny
    expect_equal precious "$(cat out/*)"
    rm out/cat.h
    generate tiny
    cp -r out before
    with_lines '// ${("x"):rep(100000)}'
    echo '// changed' >>mine/ops/tiny/op.c.in
    local status=0
    (trap '' XFSZ && ulimit -f 50 && generate tiny) || status=$?
    expect_equal 1 $status
    diff -r before out
}

test_templates_reach_no_file_or_process() {
    with_lines '// ${not (io or os or load or loadfile or dofile or debug or package or getmetatable(""))}'
    generate tiny
    expect_text "// true" out/cat_tiny_plain.c
    echo 'return 1' | tee outside.lua >outside.in
    with_lines '${include("../outside")}'
    expect_refusal "no template" generate tiny
    with_lines '$ require("host")'
    expect_refusal "no host.lua" generate tiny
}

test_limits() {
    with_lines '$ while true do pcall(function() while true do end end) end'
    expect_refusal "plain.c.in:4: ran past the time limit" generate tiny --time-limit 1
    with_lines '$ string.find(("a"):rep(100), ("a*"):rep(20) .. "b")'
    expect_refusal "time limit" generate tiny --time-limit 1
    with_lines '$ local all = {} for i = 1, math.huge do all[i] = ("x"):rep(1 << 20) end'
    expect_refusal "plain.c.in:4: ran past the memory limit" generate tiny
    with_lines '${("x"):rep(1 << 30)}'
    expect_refusal "memory limit" generate tiny
    with_lines '${include("ops/tiny/plain.c")}'
    expect_refusal "plain.c.in:4" generate tiny
    with_lines
    put mine/ops/tiny/many.variant.lua <<'END'
local all = {}
for i = 1, 1000 do
    all[i] = { name = "v" .. i, summary = "", ops = { "conv_fwd" }, targets = { "c", "hip" },
        source = "ops/tiny/plain.c", entry = "plain" }
end
return all
END
    expect_refusal "limit of 100000 instances" generate tiny
}

run_test "$1"
