"""For the tests of misses that leave no entry."""
UNWRITABLE = {"read-only": 'mount -t tmpfs -o ro,mode=700 tmpfs "$0"',
              "full": 'mount -t tmpfs -o size=64k,mode=700 tmpfs "$0"; fallocate -l 64k "$0/filler"',
              "nearly-full": 'mount -t tmpfs -o size=64k,mode=700 tmpfs "$0"',
              "a-file": 'touch "$0/file"; export CLSHIM_CACHE_DIR="$0/file/below"',
              "unset": 'export CLSHIM_SHARED_DIRS="$0"; unset HOME CLSHIM_CACHE_DIR'}


def unable_to_store(machine, folder, *app):
    machine.cache.mkdir(0o700)
    return machine.alone("unshare", "--mount", "--map-root-user", "sh", "-ec",
                         f'{UNWRITABLE[folder]}; exec env "$@"', machine.cache, f"LD_PRELOAD={machine.shim}",
                         *app)


def tries(machine, runs, run, compiled):
    """The numbers of the runs in which the driver added to its own cache."""
    counts = [0]
    for number in range(runs):
        run(number)
        counts.append(len(list(machine.driver_caches.glob(compiled))))
    return [number for number in range(1, runs + 1) if counts[number] > counts[number - 1]]
