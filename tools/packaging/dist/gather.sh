#!/bin/sh
# Lays out the archive's folder, and checks that it needs nothing but glibc 2.28 and the host's LTTng.
# Usage: gather.sh FOLDER ARCHITECTURE SOURCES BUILD-FOLDER
set -eu
umask 022
root=$1 triplet=$2-linux-gnu debian=$3/debian11 conda=$3/conda build=$4
licences=$root/share/licenses/clshim
NEWEST_GLIBC=GLIBC_2.28

fail() {
    echo "make dist: $*" >&2
    exit 1
}

carry_from_debian() {
    package=$1
    shift
    for library; do
        found=$debian/usr/lib/$triplet/$library
        [ -e "$found" ] || found=$debian/lib/$triplet/$library
        install -m 644 "$found" "$root/lib/clshim"
    done
    install -D -m 644 "$debian/usr/share/doc/$package/copyright" "$licences/$package/copyright"
    gzip -dc "$debian/usr/share/doc/$package/changelog.Debian.gz" |
        sed -n "1s/^\([^ ]*\) (\([^)]*\)).*/$package: Debian's source package \1 \2/p" >>"$licences/README"
}

carry_from_conda() {
    package=$1
    shift
    for library; do
        install -m 644 "$conda/lib/$library" "$root/lib/clshim"
    done
    set -- "$conda/conda-meta/$package"-[0-9]*/
    cp -RL "$1/licenses" "$licences/$package"
    echo "$package: conda-forge's package $(basename "$1")" >>"$licences/README"
}

private_name() {
    echo "$1" | sed 's/\.so/-clshim.so/'
}

# The worker loads drivers. Ours have other names, so that the host's libraries are loaded for them too, with
# any newer functions. DT_RPATH, unlike DT_RUNPATH, comes before LD_LIBRARY_PATH.
# FILE RPATH
link_privately() {
    for needed in $(patchelf --print-needed "$1"); do
        [ ! -e "$root/lib/clshim/$needed" ] || patchelf --replace-needed "$needed" "$(private_name "$needed")" "$1"
    done
    patchelf --force-rpath --set-rpath "$2" "$1"
}

check() {
    for needed in $(patchelf --print-needed "$1"); do
        case ${1##*/}:$needed in
        *:libc.so.6 | *:libm.so.6 | *:libdl.so.2 | *:libpthread.so.0 | *:librt.so.1 | *:libresolv.so.2) ;;
        *:ld-linux-*.so.? | *:*-clshim.so* | libclshim-trace*:liblttng-ust*.so.? | *:libgcc_s.so.1) ;;
        *) fail "$1 needs $needed, which is not in carried.txt" ;;
        esac
    done
    newest=$({ readelf -VW "$1" | grep -o 'GLIBC_[0-9A-Z_.]*' && echo $NEWEST_GLIBC; } | sort -V | tail -n 1)
    [ "${newest:-$NEWEST_GLIBC}" = $NEWEST_GLIBC ] || fail "$1 needs $newest"
}

rm -rf "$root"
mkdir -p "$root/lib/clshim" "$root/share/doc/clshim" "$licences"
install -D -m 755 "$build/clshim" "$root/bin/clshim"
install -m 644 "$build/libclshim.so" "$build/ust-2.13/libclshim-trace.so" "$root/lib"
install -m 644 "$build/libclshim-trace.so" "$root/lib/libclshim-trace-2.12.so"
"$triplet-strip" --strip-unneeded "$root/bin/clshim" "$root"/lib/*.so
install -D -m 644 tools/packaging/completion.bash "$root/share/bash-completion/completions/clshim"
cp -R README.md docs "$root/share/doc/clshim"

cat >"$licences/README" <<END
The libraries in lib/clshim are those of the packages below, changed only in their names and search paths.
Each package's folder here has its licence. Those that refer to /usr/share/common-licenses mean the folder
common-licenses here. Debian and conda-forge publish the source of each.

END
cp -RL "$debian/usr/share/common-licenses" "$licences"
grep -v '^#' tools/packaging/dist/carried.txt | while read -r source row; do
    # shellcheck disable=SC2086
    "carry_from_$source" $row
done

# shellcheck disable=SC2016
link_privately "$root/bin/clshim" '$ORIGIN/../lib/clshim'
for library in "$root"/lib/clshim/*; do
    # shellcheck disable=SC2016
    link_privately "$library" '$ORIGIN'
done
for library in "$root"/lib/clshim/lib*; do
    name=$(private_name "${library##*/}")
    patchelf --set-soname "$name" "$library"
    # clshim opens libcurl by its usual name.
    [ "${library##*/}" = libcurl.so.4 ] || mv "$library" "$root/lib/clshim/$name"
done

for file in "$root/bin/clshim" "$root"/lib/*.so "$root"/lib/clshim/*; do
    check "$file"
done
chmod -R u+w,go-w,a+rX,a-s "$root"
