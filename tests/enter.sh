#!/bin/sh
# Runs a command with a tree from tests/setup.sh laid over /usr. Only that command and its children see it.
# Usage: tests/enter.sh TREE [NAME=VALUE...] COMMAND [ARGUMENT...]
set -eu
[ "$(id -u)" = 0 ] && user= || user=--map-root-user
# shellcheck disable=SC2016
exec unshare --mount $user sh -ec 'mount -t overlay -o "lowerdir=$0/usr:/usr" overlay /usr; exec env "$@"' "$@"
