# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# Support for tests in shell. A script defines functions test_*, and ends with: run_test "$1"
set -euo pipefail
SOURCE_FOLDER=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PATH=$BINARY_FOLDER/bin:$PATH

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

skip() {
    echo "SKIPPED: $*"
    exit 77
}

need_program() {
    command -v "$1" >/dev/null || skip "no $1"
}

# put PATH: writes standard input there.
put() {
    mkdir -p "$(dirname "$1")"
    cat >"$1"
}

# expect_text TEXT FILE...
expect_text() {
    grep -qF -- "$1" "${@:2}" || fail "no '$1' in ${*:2}: $(tail -n 20 "${@:2}")"
}

expect_equal() {
    [[ $1 == "$2" ]] || fail "expected '$1', got '$2'"
}

# expect_refusal TEXT COMMAND...: the command gives status 2 and one line that holds the text.
expect_refusal() {
    local status=0
    "${@:2}" 2>refusal.log || status=$?
    expect_text "$1" refusal.log
    expect_equal "status 2, lines 1" "status $status, lines $(wc -l <refusal.log)"
}

# Each test runs in an empty folder of its own, outside the checkout.
run_test() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch"
    "$1"
}
