# shellcheck shell=bash disable=SC2154 # ./dev sets build and jobs
# Every linter, over all hand-written files or the given ones. Warnings are errors.

# check PATTERN COMMAND...: runs the command on the files whose paths match, if there are any.
check() {
    local pattern=$1 matching
    shift
    mapfile -t matching < <(printf '%s\n' "${files[@]}" | grep -P "$pattern")
    ((${#matching[@]})) || return 0
    say "$1: ${#matching[@]} files"
    "$@" "${matching[@]}" || failed+=("$1")
}

# Their verdicts differ between versions, so take the project's own where it is installed.
llvm_tool() {
    command -v "$1-14" || echo "$1"
}

clang_format() {
    "$(llvm_tool clang-format)" --dry-run --Werror "$@"
}

# template_format check|write FILE...
template_format() {
    lua5.4 scripts/format_template.lua "$(llvm_tool clang-format)" "$@"
}

# The compiler's warnings on all that the templates make. They name the templates' lines.
template_warnings() {
    configure "$build" >/dev/null
    "$build/host/kernmill-gen" -o "$build/lint/all" --templates examples/pooling/templates \
        --templates examples/denoise/templates || return 1
    printf '%s\n' "$@" | sed -E 's|.*templates/(.*)|"\1"|' | grep -rlZF -f - --include="*.c" "$build/lint/all" |
        xargs -0 -r -n 8 -P "$jobs" cc -fsyntax-only -Wall -Wextra -Werror -Iruntime/include
}

clang_tidy() {
    configure "$build" >/dev/null
    # The headers of the examples that are built as projects of their own.
    for catalog in my_kernels layers; do
        "$build/host/kernmill-gen" -o "$build/lint" --name $catalog conv_fwd/NHWGC/FP32/opencl/general
    done
    printf '%s\0' "$@" | xargs -0 -n 1 -P "$jobs" "$(llvm_tool clang-tidy)" --quiet -p "$build" \
        --extra-arg="-I$PWD/$build/lint" --extra-arg="-I$PWD/runtime/include" \
        --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics
}

# The server checks whole folders; the filter keeps its findings in the given files.
lua_types() {
    local log findings
    log=$(mktemp -d)
    lua-language-server --check . --checklevel Warning --logpath "$log" --metapath "$log/meta" >"$log/report" || true
    findings=$(tr '\r' '\n' <"$log/report" | sed 's/\x1b\[[0-9;]*m//g')
    rm -r "$log"
    grep -qE 'Diagnosis complete' <<<"$findings" || { echo "$findings"; return 1; }
    ! grep -A 2 -F -f <(printf '%s:\n' "$@") <<<"$findings"
}

ruff_check() {
    ruff check --quiet "$@" && ruff format --check --quiet "$@"
}

c_files='\.(c|h|cpp)$'
c_templates='^(?!gen/).*\.(c|h|gpu)\.in$'

find_files() {
    mapfile -t files < <(git ls-files --cached --others --exclude-standard -- "${@:-.}" | grep -v '^generated/.*\.[ch]$')
    ((${#files[@]})) || fail "no files in: $*"
}

format() {
    local files failed=()
    find_files "$@"
    check "$c_files" "$(llvm_tool clang-format)" -i
    check "$c_templates" template_format write
    check '\.py$' ruff format --quiet
    ((${#failed[@]} == 0)) || fail "format failed: ${failed[*]}"
}

lint() {
    local files failed=() source='^(bench|examples|gen|python|scripts|templates)/'
    find_files "$@"
    check "$c_files" clang_format
    check "$c_templates" template_format check
    check 'templates/.*\.c\.in$' template_warnings
    check '\.(c|cpp)$' clang_tidy
    check '\.lua$' luacheck --quiet
    check "$source.*\.lua$" lua_types
    check '\.py$' ruff_check
    check "$source(?!.*test).*\.py$" mypy
    check '(^dev|^\.ci/run|\.sh)$' shellcheck --external-sources
    ((${#failed[@]} == 0)) || fail "lint failed: ${failed[*]}"
}
