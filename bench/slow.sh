#!/bin/sh
# Compares each row of layers/slow.txt under its own query: slow.sh TARGET [compare.py options]
set -eu
here=$(dirname "$0")
target=${1:?usage: slow.sh TARGET [options of compare.py]}
shift
rows=$(mktemp)
trap 'rm -f "$rows"' EXIT
status=0
queries=$(awk '!/^#/ && !seen[$1]++ { print $1 }' "$here/layers/slow.txt")
for query in $queries; do
    grep "^$query " "$here/layers/slow.txt" >"$rows"
    "$here/compare.py" "$query/$target" "$rows" "$@" || [ $? = 3 ] || status=1 # 3: all were left out
done
exit $status
