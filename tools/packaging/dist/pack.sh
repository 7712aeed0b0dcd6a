#!/bin/sh
# Makes the archive and the wheel in BUILD-FOLDER/dist.
# Usage: pack.sh BUILD-FOLDER VERSION ARCHITECTURE
set -eu
umask 022
version=$2 architecture=$3 here=${0%/*}
out=$1/dist work=$1/dist-$architecture name=clshim-$version-linux-$architecture
sources=${CLSHIM_TEST_DEPS:-/opt/clshim-test}/dist-$architecture

for part in conda debian11 debian12; do
    [ -d "$sources/$part" ] || { echo "make dist: $sources/$part is missing; see above for why" >&2 && exit 1; }
done
"$here/make.sh" "$architecture" debian11 BUILD="$work" \
    "$work/clshim" "$work/libclshim.so" "$work/libclshim-trace.so"
"$here/make.sh" "$architecture" debian12 BUILD="$work/ust-2.13" "$work/ust-2.13/libclshim-trace.so"
"$here/gather.sh" "$work/$name" "$architecture" "$sources" "$work"

mkdir -p "$out"
tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner -czf "$out/$name.tar.gz" "$name"
echo "Made $out/$name.tar.gz"

# pip puts "scripts" into the environment's bin and "data" into its top, which gives the archive's layout.
tag=py3-none-manylinux_2_28_$architecture
wheel=$work/wheel/clshim-$version
rm -rf "$work/wheel"
mkdir -p "$wheel.dist-info" "$wheel.data"
mv "$work/$name/bin" "$wheel.data/scripts"
mv "$work/$name" "$wheel.data/data"
install -D -m 644 -t "$work/wheel/clshim" tools/packaging/python/clshim/__init__.py tools/packaging/python/clshim/py.typed
cat >"$wheel.dist-info/WHEEL" <<END
Wheel-Version: 1.0
Generator: clshim
Root-Is-Purelib: false
Tag: $tag
END
cat - README.md >"$wheel.dist-info/METADATA" <<END
Metadata-Version: 2.1
Name: clshim
Version: $version
Summary: A compile cache and a light tracer for OpenCL programs
Description-Content-Type: text/markdown

END
"${PYTHON:-/usr/bin/python3}" -m wheel pack --dest-dir "$out" "$work/wheel" >/dev/null
rm -rf "$work/wheel"
echo "Made $out/clshim-$version-$tag.whl"
