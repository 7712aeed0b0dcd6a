#!/bin/sh
# Says what the build lacks, before the compiler says it less clearly.
# Usage: require.sh HEADER.h|PKG-CONFIG-NAME... -- COMPILER [FLAG...]
set -eu

required=
while [ "$1" != -- ]; do
    required="$required $1"
    shift
done
shift

missing=
for program in "$1" pkg-config; do
    command -v "$program" >/dev/null || missing="$missing $program"
done
[ -n "$missing" ] || for name in $required; do
    case $name in
    *.h) echo "#include <$name>" | "$@" -E -x c - >/dev/null 2>&1 ;;
    *) pkg-config --exists "$name" ;;
    esac || missing="$missing $name"
done
[ -n "$missing" ] || exit 0

cat >&2 <<END
The build cannot find:$missing
On Debian or Ubuntu, \`tests/setup.sh build\` installs all that it needs.
For other systems, docs/installing.md has the list.
END
exit 1
