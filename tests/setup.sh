#!/bin/sh
# Installs what a target lacks on Debian or Ubuntu, and says what. `make test` is quick, `make test-all` test.
# Usage: tests/setup.sh build|demo|quick|test|bench|lint
set -eu

build="gcc make libc6-dev pkg-config opencl-c-headers libxxhash-dev liblttng-ust-dev libbabeltrace2-dev
    libdw-dev libglib2.0-dev libjansson-dev libzstd-dev libhiredis-dev libcurl4-openssl-dev libsodium-dev"
demo="$build ocl-icd-opencl-dev pocl-opencl-icd lttng-tools babeltrace2"
quick="$demo mesa-opencl-icd redis-server nginx-light openssl strace libcmocka-dev python3-pytest
    python3-pytest-xdist"
applications="python3 libclblast-dev ffmpeg python3-pyopencl python3-opencv clpeak g++"
bench="$demo $applications redis-server nginx-light mesa-opencl-icd git mmdebstrap valgrind"
test="$quick $bench clang libclang-rt-dev piglit
    chromium openmpi-bin dpkg-dev man-db bash-completion hashcat-data fakeroot"
lint="$test clang-format clang-tidy flake8"

# Drivers and programs that Debian does not have, as FOLDER:PACKAGE.
conda="intel:intel-opencl-rt pocl7:pocl=7.1 openmm:openmm s3:seaweedfs"
# Drivers that are unpacked beside the system, as FOLDER:RELEASE:PACKAGES. tests/enter.sh runs a command on one.
trees="rusticl25:trixie:mesa-opencl-icd amd:trixie:rocm-opencl-icd,libclang-common-17-dev
    intel-gpu:bookworm:intel-opencl-icd"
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

install_from_conda() {
    for pair in $conda; do
        folder=$deps/${pair%%:*} package=${pair#*:}
        if ls "$folder/conda-meta/${package%%=*}"-[0-9]*.json >/dev/null 2>&1; then
            continue
        elif command -v micromamba >/dev/null; then
            echo "Installing $package from conda-forge into $folder"
            mkdir -p "$deps" 2>/dev/null || as_root install -d -o "$(id -u)" "$deps"
            micromamba create -q -y -p "$folder" -c conda-forge "$package"
        else
            echo "No micromamba, so no $package: what needs it is left out, or fails if CI is set." >&2
        fi
    done
}

debian_mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1
}

unpack_trees() {
    for tree in $trees; do
        folder=$deps/${tree%%:*} rest=${tree#*:}
        [ ! -d "$folder" ] || continue
        [ -n "$(debian_mirror)" ] || as_root apt-get update -qq
        mirror=$(debian_mirror)
        if [ -z "$mirror" ]; then
            echo "apt has no Debian mirror, so no ${rest#*:}: what needs it is left out, or fails if CI is set." >&2
            continue
        fi
        echo "Unpacking ${rest#*:} of Debian's ${rest%%:*} into $folder"
        mkdir -p "$deps" 2>/dev/null || as_root install -d -o "$(id -u)" "$deps"
        as_root rm -rf "$folder.part"
        as_root mmdebstrap --quiet --variant=extract --include="${rest#*:}" "${rest%%:*}" "$folder.part" "$mirror"
        mv "$folder.part" "$folder"
    done
}

case ${1-} in
build) packages=$build ;;
demo) packages=$demo ;;
bench) packages=$bench ;;
quick) packages=$quick ;;
test) packages=$test ;;
lint) packages=$lint ;;
*) echo "usage: $0 build|demo|quick|test|bench|lint" >&2 && exit 2 ;;
esac

if command -v apt-get >/dev/null; then
    # shellcheck disable=SC2086
    install_from_apt $packages
else
    echo "No apt-get here. Make sure that you have the equivalents of:" $packages >&2
fi
case $1 in test | bench | lint) install_from_conda ;; esac
case $1 in test | bench | lint) ! command -v mmdebstrap >/dev/null || unpack_trees ;; esac
