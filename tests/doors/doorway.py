"""The job of fixtures/job.c, the loaders that it can meet, and the check that the shim handled it once."""
import subprocess
from pathlib import Path

from drivers import BUILD

DOORS = BUILD / "tests" / "doors"


def system_loader():
    return Path(subprocess.check_output(["cc", "-print-file-name=libOpenCL.so"], text=True).strip())


def altered(original, copy, changes):
    """A copy of a library with some of its strings changed, each to one of the same length."""
    data = original.read_bytes()
    for old, new in changes.items():
        assert old.encode() in data and len(old) == len(new)
        data = data.replace(old.encode(), new.encode())
    copy.write_bytes(data)
    return copy


def counts(machine):
    stats = machine.stats()
    return {name: stats[name] for name in ("hits", "misses", "bypasses", "kernels_recycled")}


def expected(hits=0, misses=0, recycled=2):
    return {"hits": hits, "misses": misses, "bypasses": 0, "kernels_recycled": recycled}


def handled_once(machine, *command, jobs=1, programs=1, shim=None, **variables):
    """Runs alone, cold and warm; a call that is handled twice, or not at all, shows in the counters.

    `programs` is how many of the jobs have a key of their own. `shim` replaces the plain preload.
    """
    alone = machine.alone(*command, **variables)
    assert alone.stdout.count("2\n4\n6\n") == jobs
    for misses in (programs, 0):
        done = machine.shimmed(*command, **(variables | (shim or {})))
        assert (done.stdout, done.stderr) == (alone.stdout, alone.stderr)
        seen = counts(machine)
        # Within the cold run, a second job may start before the worker has stored the first one's binary.
        assert misses <= seen["misses"] <= (jobs if misses else 0)
        assert seen == expected(jobs - seen["misses"], seen["misses"], 2 * jobs)
    return alone.stdout
