#!/bin/sh
# Runs `kernmill check`, or exits with 77 (skipped) where its kernels, device or file are absent.
#   sweep.sh KERNMILL QUERY PROBLEMS [OPTION]...
# PROBLEMS is --edges, a problem, a file, or random:COUNT:SEED with $RANDOM_PROBLEMS naming the
# generator. With $OCLGRIND set, that program runs the kernels and any finding fails the sweep.
set -eu
kernmill=$1 query=$2 problems=$3
shift 3
skip() {
    echo "skipped: $*"
    exit 77
}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$kernmill" list "$query" >"$scratch/names" || skip "the catalog lacks $query"
target=$(head -n 1 "$scratch/names" | cut -d / -f 4)
${OCLGRIND:-} "$kernmill" devices | grep -q "^$target [0-9]" || skip "there is no $target device"

case $problems in
--edges) set -- --edges "$@" ;;
*=*) set -- "$problems" "$@" ;;
random:*)
    count=${problems#*:}
    "$RANDOM_PROBLEMS" "${query%%/*}" "${count%:*}" "${count#*:}" >"$scratch/all"
    set -- --file "$scratch/all" "$@"
    ;;
*)
    [ -f "$problems" ] || skip "$problems is absent"
    set -- --file "$problems" "$@"
    ;;
esac
# A narrow catalog may lack the layout or type that some problem needs.
[ "${FULL_CATALOG:-1}" = 1 ] || set -- "$@" --skip-invalid

status=0
[ "$target" != opencl ] || set -- "$@" --no-cache # asking PoCL for a binary doubles its work
${OCLGRIND:+$OCLGRIND --data-races --log "$scratch/log"} \
    "$kernmill" check "$query" "$@" >"$scratch/report" || status=$?
cat "$scratch/report"
[ ! -s "$scratch/log" ] || { head -n 60 "$scratch/log" && exit 1; }
# The full catalog has a variant for every valid problem. An edge is put to its own variant alone.
if [ "${FULL_CATALOG:-1}" = 1 ] && [ "$problems" != --edges ]; then
    grep -q "no variant took 0 " "$scratch/report" || status=1
fi
exit $status
