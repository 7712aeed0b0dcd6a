#!/bin/sh
# Runs a command as root of a whole system from tests/setup.sh. Of this machine it sees only the folders that are
# named, and the working directory, under their own paths. Whatever else it writes outside /usr, /etc and /var
# vanishes with it, and those three are read-only.
# Usage: tests/inside.sh SYSTEM [FOLDER...] -- COMMAND [ARGUMENT...]
set -eu
export PATH=/usr/bin:/bin:/usr/sbin:/sbin
if [ "$1" != --unshared ]; then
    [ "$(id -u)" = 0 ] && user= || user=--map-root-user
    exec unshare --mount $user "$0" --unshared "$@"
fi
system=$2 root=$2/mnt
shift 2

share() {
    mkdir -p "$root$1"
    mount --rbind "$1" "$root$1"
}

mount -t tmpfs -o mode=755 root "$root"
for name in bin etc lib lib64 sbin usr var; do
    mkdir "$root/$name"
    [ ! -e "$system/$name" ] || mount --bind -o ro "$system/$name" "$root/$name"
done
mkdir -m 1777 "$root/tmp" "$root/run"
for folder in /dev /proc /sys "$PWD"; do
    share "$folder"
done
while [ "$1" != -- ]; do
    share "$1"
    shift
done
shift
exec unshare --root "$root" --wd "$PWD" "$@"
