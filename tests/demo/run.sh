#!/bin/sh
# Runs programs/demo.c alone and under the shim, then traces it. All caches are in a scratch folder.
# Usage: tests/demo/run.sh BUILD-FOLDER
set -eu

build=$(cd "$1" && pwd)
clshim=$build/clshim demo=$build/tests/demo
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM HUP

for name in $(env | sed -n 's/^\(CLSHIM_[A-Z_]*\)=.*/\1/p'); do
    unset "$name"
done
unset LD_PRELOAD OPENCL_LAYERS
# Drivers keep their caches under the home folder, unless one of these variables says otherwise.
unset XDG_CACHE_HOME POCL_CACHE_DIR CUDA_CACHE_PATH MESA_SHADER_CACHE_DIR NEO_CACHE_DIR AMD_COMGR_CACHE_DIR
export HOME="$scratch/home" XDG_CACHE_HOME="$scratch/home/.cache"
export CLSHIM_CACHE_DIR="$scratch/clshim"

empty_driver_caches() {
    rm -rf "$HOME"
    mkdir -p "$XDG_CACHE_HOME"
}

timed() {
    printf '  %-46s' "$1"
    shift
    "$@"
    "$clshim" wait
}

empty_driver_caches
device=$("$demo" --device)
echo "Time to build four kernels and run each once, on $device"
echo
echo "The driver alone"
timed "first run" "$demo"
timed "second run" "$demo"
echo
echo "With LD_PRELOAD=libclshim.so"
empty_driver_caches
timed "first run" "$clshim" run -- "$demo"
timed "second run" "$clshim" run -- "$demo"
empty_driver_caches
timed "third run, with the driver's own cache erased" "$clshim" run -- "$demo"

echo
echo "\$ clshim stats"
"$clshim" stats

echo
echo "\$ clshim trace -o demo.trace -- ./demo"
cd "$scratch"
"$clshim" trace -o demo.trace -- "$demo"
"$clshim" wait

echo
echo "\$ babeltrace2 demo.trace | grep -E 'build|launch' | head -5"
babeltrace2 demo.trace | grep -E 'clshim:(build|launch)' >events
head -5 events
