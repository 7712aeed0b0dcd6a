"""Small builds for the tests of the cache's subcommands and of the worker."""
from machine import program

APP = program("launch_source")
SOURCE = "kernel void k(global int *out) { out[0] = VALUE; }\n"


def build(machine, value=1, *steps, source=SOURCE, options="", **variables):
    """Builds and launches under the shim; returns what the kernel stored."""
    done = machine.shimmed(APP, source, f"-DVALUE={value} {options}".strip(), *(steps or [1]), **variables)
    return done.stdout.split()


def outcomes(machine):
    stats = machine.stats()
    return {name: stats[name] for name in ("hits", "misses", "bypasses") if stats[name]}
