#!/bin/sh
# Packs what `make install` installs as BUILD-FOLDER/clshim_VERSION_ARCHITECTURE.deb. Needs no root.
# Usage: deb.sh BUILD-FOLDER VERSION
set -eu
umask 022
build=$1 version=$2

if ! command -v dpkg-shlibdeps >/dev/null; then
    echo "make deb needs dpkg-shlibdeps: install the package dpkg-dev" >&2
    exit 1
fi

# dpkg-shlibdeps wants the layout of a source package.
work=$build/deb
root=$work/debian/clshim
rm -rf "$work"
trap 'rm -rf "$work"' EXIT
mkdir -p "$root/DEBIAN"
chmod g-s "$root" "$root/DEBIAN"
printf 'Source: clshim\n\nPackage: clshim\nArchitecture: any\n' >"$work/debian/control"

DESTDIR=$root PREFIX=/usr tools/packaging/install.sh install "$build"
strip --strip-unneeded "$root/usr/bin/clshim" "$root"/usr/lib/*.so
gzip -9n "$root"/usr/share/man/*/*
libraries=$(cd "$work" && dpkg-shlibdeps -O --warnings=0 debian/clshim/usr/bin/* debian/clshim/usr/lib/*)
architecture=$(dpkg --print-architecture)

cat >"$root/DEBIAN/control" <<END
Package: clshim
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-$(id -un)} <${DEBEMAIL:-$(id -un)@localhost}>
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f1)
Depends: ${libraries#shlibs:Depends=}, libcurl4, ocl-icd-libopencl1 | libopencl1, lttng-tools
Suggests: opencl-icd, babeltrace2, bash-completion
Section: devel
Priority: optional
Description: program cache, kernel pool and launch tracer for OpenCL
 With LD_PRELOAD=libclshim.so an unchanged OpenCL application stops compiling
 the same programs again, reuses its kernel objects and emits LTTng events.
 The clshim command manages the cache, records traces and explains them.
END
echo 'activate-noawait ldconfig' >"$root/DEBIAN/triggers"
(cd "$root" && find usr -type f -exec md5sum {} + | sort -k2 >DEBIAN/md5sums)

package=$build/clshim_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$root" "$package" >/dev/null
echo "Made $package"
