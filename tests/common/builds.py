"""Small builds for the tests of the cache's subcommands and of the worker."""
import contextlib
import subprocess

from machine import SHIM, program

APP = program("launch_source")
MANY = program("build_many")
SEVERAL = program("several")
SOURCE = "kernel void k(global int *out) { out[0] = VALUE; }\n"
CONTAINER = ("unshare", "--map-root-user", "--pid", "--fork", "--mount-proc")


def storing(value):
    return f"kernel void k(global int *out) {{ out[0] = {value}; }}\n"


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


def in_container(machine, *command, status=0, **variables):
    """Runs a command as process 1, whose end ends every worker. Of the caches only clshim's is kept."""
    machine.empty_driver_caches()
    return machine.alone(*CONTAINER, "env", f"LD_PRELOAD={SHIM}", *command, status=status, **variables)


def compiles_at_launch(machine, *sizes, **variables):
    """Runs on an empty driver cache, and counts the kernels that PoCL has to compile."""
    machine.empty_driver_caches()
    done = machine.shimmed(APP, SOURCE, "-DVALUE=1", *sizes, POCL_DEBUG="general", **variables)
    assert done.stdout.split() == ["1"] * len(sizes)
    return done.stderr.count("Built a specialized WG function")


def outcomes(machine):
    stats = machine.stats()
    return {name: stats[name] for name in ("hits", "misses", "bypasses") if stats[name]}
