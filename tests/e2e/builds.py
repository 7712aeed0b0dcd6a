"""Small builds for the tests of the cache's subcommands and of the worker."""
import contextlib
import subprocess

from machine import SHIM, program

APP = program("launch_source")
MANY = program("build_many")
SOURCE = "kernel void k(global int *out) { out[0] = VALUE; }\n"


def build(machine, value=1, *steps, source=SOURCE, options="", **variables):
    """Builds and launches under the shim; returns what the kernel stored."""
    done = machine.shimmed(APP, source, f"-DVALUE={value} {options}".strip(), *(steps or [1]), **variables)
    return done.stdout.split()


@contextlib.contextmanager
def paused(machine, *command, wait_for_pause=True, **variables):
    """Starts a command under the shim, and holds it at its step `pause` until the block is left."""
    environment = machine.environment(**({"LD_PRELOAD": SHIM} | variables))
    with subprocess.Popen([str(word) for word in command], env=environment, cwd=machine.work,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert not wait_for_pause or "paused\n" in iter(process.stdout.readline, "")
        yield process


def outcomes(machine):
    stats = machine.stats()
    return {name: stats[name] for name in ("hits", "misses", "bypasses") if stats[name]}
