#!/bin/sh
# Runs a command for which aarch64 programs are run by qemu-user. Only that command and its children see the
# change, which needs Linux 6.7.
# Usage: emulate.sh QEMU COMMAND [ARGUMENT...]
set -eu
# The start of an ELF file for aarch64, and which of its bits count.
export MAGIC='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
export MASK='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
# shellcheck disable=SC2016
exec unshare --user --map-root-user --mount sh -ec '
    mount -t binfmt_misc private /proc/sys/fs/binfmt_misc
    printf %s ":aarch64:M::$MAGIC:$MASK:$0:F" >/proc/sys/fs/binfmt_misc/register
    exec "$@"' "$@"
