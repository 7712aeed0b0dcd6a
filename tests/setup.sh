#!/bin/sh
# Installs what a target lacks on Debian or Ubuntu, and says what. `make test` is quick, `make test-all` test.
# Usage: tests/setup.sh build|demo|quick|test|bench|lint, or tests/setup.sh dist ARCHITECTURE
set -eu

build="gcc make libc6-dev pkg-config opencl-c-headers libxxhash-dev liblttng-ust-dev libbabeltrace2-dev
    libdw-dev libglib2.0-dev libjansson-dev libzstd-dev libhiredis-dev libcurl4-openssl-dev libsodium-dev"
demo="$build ocl-icd-opencl-dev pocl-opencl-icd lttng-tools babeltrace2"
quick="$demo mesa-opencl-icd redis-server nginx-light openssl strace libcmocka-dev python3-pytest
    python3-pytest-xdist"
applications="python3 libclblast-dev ffmpeg python3-pyopencl python3-opencv clpeak g++ libviennacl-dev
    opencl-clhpp-headers"
bench="$demo $applications redis-server nginx-light mesa-opencl-icd git mmdebstrap valgrind"
dist="gcc make pkg-config mmdebstrap debian-archive-keyring patchelf python3-wheel"
test="$quick $bench $dist clang libclang-rt-dev piglit chromium openmpi-bin dpkg-dev man-db bash-completion
    hashcat-data fakeroot faketime python3-venv gcc-aarch64-linux-gnu libc6-dev-arm64-cross zsh fish systemd"
lint="$test clang-format clang-tidy flake8 mypy"

# Drivers and programs that Debian does not have, as FOLDER:PACKAGE.
conda="intel:intel-opencl-rt pocl7:pocl=7.1 openmm:openmm s3:seaweedfs nvtx:nvtx nvtx-c:cuda-nvtx-dev"
# Drivers that are unpacked beside the system, as FOLDER:RELEASE:PACKAGES. tests/enter.sh runs a command on one.
trees="rusticl25:trixie:mesa-opencl-icd amd:trixie:rocm-opencl-icd,libclang-common-17-dev
    intel-gpu:bookworm:intel-opencl-icd"
# Whole systems, in the same form. tests/inside.sh runs a command in one.
builder=$(echo $demo | tr ' ' ,)
systems="debian11:bullseye:$builder debian13:trixie:$builder debian11-bare:bullseye:pocl-opencl-icd,ocl-icd-libopencl1"
# What the archive is built against and carries: Debian 11's libraries need no more than glibc 2.28.
carried=base-files,opencl-c-headers,libxxhash-dev,liblttng-ust-dev,libbabeltrace2-dev,libdw-dev,libglib2.0-dev
carried=$carried,libjansson-dev,libzstd-dev,libhiredis-dev,libsodium-dev,ocl-icd-opencl-dev
deps=${CLSHIM_TEST_DEPS:-/opt/clshim-test}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_from_apt() {
    missing=
    for package; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing missing packages:$missing"
    as_root apt-get update -qq
    # shellcheck disable=SC2086
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
}

lacks() {
    echo "$1, so no $2: what needs it is left out, or fails if CI is set." >&2
}

# FOLDER PACKAGE [ARGUMENT...]
from_conda() {
    folder=$deps/$1 package=$2
    shift 2
    ! ls "$folder/conda-meta/${package%%=*}"-[0-9]*.json >/dev/null 2>&1 || return 0
    command -v micromamba >/dev/null || { lacks "No micromamba" "$package" && return; }
    echo "Installing $package from conda-forge into $folder"
    micromamba create -q -y -p "$folder" -c conda-forge "$@" "$package"
}

debian_mirror() {
    # shellcheck disable=SC2016
    echo "${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)}"
}

# FOLDER:RELEASE:PACKAGES [OPTION...]
from_debian() {
    folder=$deps/${1%%:*} rest=${1#*:}
    shift
    [ ! -d "$folder" ] || return 0
    command -v mmdebstrap >/dev/null || { lacks "No mmdebstrap" "$folder" && return; }
    [ -n "$(debian_mirror)" ] || as_root apt-get update -qq
    mirror=$(debian_mirror)
    [ -n "$mirror" ] || { lacks "apt has no Debian mirror and DEBIAN_MIRROR is not set" "$folder" && return; }
    echo "Unpacking part of Debian's ${rest%%:*} into $folder"
    mkdir -p "${folder%/*}"
    as_root rm -rf "$folder.part"
    as_root mmdebstrap --quiet --variant=extract --skip=check/qemu --include="${rest#*:}" "$@" "${rest%%:*}" \
        "$folder.part" "$mirror"
    mv "$folder.part" "$folder"
}

# ARCHITECTURE, as uname names it.
for_the_archive() {
    case $1 in
    x86_64) debian=amd64 platform=linux-64 ;;
    aarch64) debian=arm64 platform=linux-aarch64 ;;
    *) echo "The archive is made for x86_64 or aarch64, not '$1'" >&2 && exit 2 ;;
    esac
    from_debian "dist-$1/debian11:bullseye:$carried" --architectures=$debian
    from_debian "dist-$1/debian12:bookworm:liblttng-ust-dev" --architectures=$debian
    # OpenSSL loads what its prefix holds, so that must be a folder that only root can make. From 8.21 on, libcurl
    # brings ICU and libstdc++, which would treble the archive.
    from_conda "dist-$1/conda" "sysroot_$platform=2.28" --platform $platform --relocate-prefix /nonexistent 'libcurl<8.21'
    # The licences are only in micromamba's cache, which may be cleaned.
    for record in "$deps/dist-$1"/conda/conda-meta/*.json; do
        [ -e "$record" ] && [ ! -d "${record%.json}" ] || continue
        cp -R "$(sed -n 's/^ *"extracted_package_dir": "\(.*\)",*$/\1/p' "$record")/info" "${record%.json}"
    done
}

for_the_benchmarks() {
    for pair in $conda; do
        from_conda "${pair%%:*}" "${pair#*:}"
    done
    for tree in $trees; do
        from_debian "$tree"
    done
}

for_the_tests_of_the_archive() {
    for system in $systems; do
        from_debian "$system" --variant=essential --dpkgopt=force-unsafe-io
    done
    # Debian 11 has no clpeak of its own.
    from_conda clpeak clpeak --no-deps
    from_debian aarch64:bookworm:coreutils,ocl-icd-libopencl1,pocl-opencl-icd,lttng-tools,liblttng-ust1 \
        --architectures=arm64
    # Not installed, since that would change how the whole machine runs programs.
    from_debian qemu:bookworm:qemu-user-static
    for_the_archive x86_64
    for_the_archive aarch64
}

case ${1-} in
build) packages=$build ;;
demo) packages=$demo ;;
bench) packages="$bench darktable" ;;
quick) packages=$quick ;;
test) packages=$test ;;
lint) packages=$lint ;;
dist)
    packages=$dist
    [ "$2" = "$(uname -m)" ] || packages="$dist gcc-$(echo "$2" | tr _ -)-linux-gnu"
    ;;
*) echo "usage: $0 build|demo|quick|test|bench|lint, or $0 dist ARCHITECTURE" >&2 && exit 2 ;;
esac

if command -v apt-get >/dev/null; then
    # shellcheck disable=SC2086
    install_from_apt $packages
else
    echo "No apt-get here. Make sure that you have the equivalents of:" $packages >&2
fi

case $1 in build | demo | quick) exit ;; esac
mkdir -p "$deps" 2>/dev/null || as_root install -d -o "$(id -u)" "$deps"
case $1 in
dist) for_the_archive "$2" ;;
bench) for_the_benchmarks ;;
*)
    for_the_benchmarks
    for_the_tests_of_the_archive
    # Each version lays out its frames in another way, which the tests of stacks need.
    for version in 3.9 3.10 3.12 3.13 3.14; do
        from_conda "python$version" "python=$version"
    done
    ;;
esac
