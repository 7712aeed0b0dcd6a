#!/bin/sh
# Runs a command as root of a whole system from tests/setup.sh. Of this machine it sees only the folders that are
# named, and the working directory, under their own paths. The system is read-only, and what the command writes
# to /tmp, /run or /var vanishes with it.
# Usage: tests/inside.sh SYSTEM [FOLDER...] -- COMMAND [ARGUMENT...]
set -eu
export PATH=/usr/bin:/bin:/usr/sbin:/sbin
if [ "$1" != --unshared ]; then
    [ "$(id -u)" = 0 ] && user= || user=--map-root-user
    exec unshare --mount $user "$0" --unshared "$@"
fi
system=$2 root=$2/var
shift 2

share() {
    mkdir -p "$root$1"
    mount --rbind "$1" "$root$1"
}

mount -t tmpfs -o mode=755 root "$root"
for name in bin etc lib lib64 sbin usr; do
    if readlink "$system/$name" | grep -q '^[^/]'; then
        cp -P "$system/$name" "$root"
    elif [ -d "$system/$name" ]; then
        mkdir "$root/$name"
        mount --bind -o ro "$system/$name" "$root/$name"
    fi
done
mkdir -m 1777 "$root/tmp" "$root/run" "$root/var"
ln -s /run /tmp "$root/var"
for folder in /dev /proc /sys "$PWD"; do
    share "$folder"
done
while [ "$1" != -- ]; do
    share "$1"
    shift
done
shift
exec unshare --root "$root" --wd "$PWD" "$@"
