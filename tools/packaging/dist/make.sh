#!/bin/sh
# Runs make against glibc 2.28 and a Debian release's libraries, from `tests/setup.sh dist`. It uses no header or
# library of this machine.
# Usage: make.sh ARCHITECTURE debian11|debian12 MAKE-ARGUMENT...
set -eu
sources=${CLSHIM_TEST_DEPS:-/opt/clshim-test}/dist-$1
triplet=$1-linux-gnu glibc=$sources/conda/$1-conda-linux-gnu/sysroot debian=$sources/$2
shift 2

# Part of CC, so that glibc's headers come before those that pkg-config names.
compiler="$triplet-gcc -nostdinc -isystem $("$triplet-gcc" -print-file-name=include) -isystem $glibc/usr/include"
headers="-idirafter $debian/usr/include -idirafter $debian/usr/include/$triplet -idirafter $sources/conda/include"
libraries="--sysroot=$glibc -B$glibc/usr/lib64 -L$glibc/usr/lib64 -L$debian/usr/lib/$triplet"
libraries="$libraries -Wl,-rpath-link,$glibc/lib64:$debian/usr/lib/$triplet:$debian/lib/$triplet"

export PKG_CONFIG_PATH='' PKG_CONFIG_SYSROOT_DIR="$debian" PKG_CONFIG_LIBDIR="$debian/usr/lib/$triplet/pkgconfig"
exec make --no-print-directory -s CC="$compiler" CPPFLAGS="$headers" LDFLAGS="$libraries" WITHOUT= SANITIZE= "$@"
