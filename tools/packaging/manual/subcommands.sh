#!/bin/sh
# Prints a section of clshim(1) for each subcommand, from its --help.
# Usage: subcommands.sh PATH-OF-CLSHIM
set -eu
export LC_ALL=C
unset ARGP_HELP_FMT

overview=$("$1" --help)
for name in $(echo "$overview" | sed -n 's/^  \([a-z]\+\) .*/\1/p'); do
    help=$("$1" "$name" --help)
    echo ".SS $name"
    printf '%s\n' "$help" | awk -f "$(dirname "$0")/subcommands.awk"
done
