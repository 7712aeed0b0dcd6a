"""A user's world in a scratch folder: a home, a working directory, empty caches and a clean environment.

Runs use the default settings, except that the cache and the log are in the scratch folder.
"""
import contextlib
import json
import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from drivers import BUILD, DRIVERS, IN_DEPS, invocation, own_caches

SHIM = BUILD / "libclshim.so"
CLSHIM = BUILD / "clshim"
INHERITED = {name: os.environ[name] for name in (
    "PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS", "LSAN_OPTIONS", "OPENBLAS_CORETYPE")
    if name in os.environ}
NO_SHIM = {"LD_PRELOAD": None, "OPENCL_LAYERS": None}


def program(name):
    """The application built from tests/*/programs/NAME.c."""
    return BUILD / "tests" / name


def on(*names):
    """Parametrises a test's `driver` argument."""
    return pytest.mark.parametrize("driver", [
        pytest.param(name, marks=[pytest.mark.needs(name)] if name in IN_DEPS else []) for name in names])


def processes_with(variable):
    """The /proc folders of the processes that have NAME=value in their environment."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if variable.encode() in (process / "environ").read_bytes().split(b"\0"):
                yield process


@contextlib.contextmanager
def workers_at_normal_priority(home):
    """Workers have the lowest priority, so beside other tests they hardly run. Only root can raise it."""
    def raise_them():
        while not over.wait(0.3):
            for process in processes_with(f"HOME={home}"):
                with contextlib.suppress(OSError):
                    for thread in (process / "task").iterdir():
                        os.setpriority(os.PRIO_PROCESS, int(thread.name), 0)
                    (process / "autogroup").write_text("0")

    over = threading.Event()
    helper = threading.Thread(target=raise_them)
    helper.start()
    try:
        yield
    finally:
        over.set()
        helper.join()


class Machine:
    def __init__(self, root):
        self.root = root
        self.shim, self.command = SHIM, CLSHIM
        self.home = root / "home"
        self.work = root / "work"
        self.cache = root / "cache"
        self.driver_caches = root / "driver-caches"
        self.log = root / "log"
        for folder in (self.home, self.work, self.driver_caches):
            folder.mkdir(parents=True)
        self.env = INHERITED | own_caches(self.driver_caches)
        self.env |= {"HOME": str(self.home), "LANG": "C.UTF-8", "CLSHIM_CACHE_DIR": str(self.cache),
                     "CLSHIM_LOG": str(self.log)}
        self.driver = {}
        self.use("pocl")

    def use(self, driver):
        """Selects a driver: a name in DRIVERS, or its variables."""
        self.driver = DRIVERS[driver] if isinstance(driver, str) else driver
        return self

    def environment(self, **changes):
        """The variables of a run. A change to None removes one."""
        merged = self.env | self.driver | changes
        return {name: str(value) for name, value in merged.items() if value is not None}

    def alone(self, *command, status=0, timeout=300, input=None, **variables):
        """Runs a command without the shim, and checks its exit status unless `status` is None."""
        done = subprocess.run(**invocation(command, self.environment(**variables)),
                              cwd=self.work, input=input or "", capture_output=True, text=True,
                              errors="replace", timeout=timeout)
        assert status in (None, done.returncode), f"{command}: {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def wait(self, **variables):
        """Has the workers finish, so that the cache is complete. Give it the variables of the run."""
        with workers_at_normal_priority(self.home):
            self.alone(self.command, "wait", **(variables | NO_SHIM))

    def end_workers(self):
        """Kills this machine's workers, for a test that has no use for what they would store."""
        while running := list(processes_with(f"HOME={self.home}")):
            for process in running:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(process.name), signal.SIGKILL)

    def waited(self, *command, status=0, timeout=300, input=None, **variables):
        """Runs a command that brings in the shim by itself, and then waits for the workers."""
        done = self.alone(*command, status=status, timeout=timeout, input=input, **variables)
        self.wait(**variables)
        return done

    def shimmed(self, *command, wait=True, **options):
        """Runs a command under the shim. With wait=False its worker may still be busy afterwards."""
        return (self.waited if wait else self.alone)(*command, **({"LD_PRELOAD": self.shim} | options))

    def clshim(self, *arguments, wait=True, **options):
        run = self.waited if wait and arguments[:1] in (("run",), ("trace",)) else self.alone
        return run(self.command, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.clshim(*arguments, "--json", **options).stdout)

    def stats(self):
        """The counters since the last call."""
        return self.json("stats", "--zero")

    def entries(self):
        return sorted(self.cache.glob("entries/*/*"))

    def empty_driver_caches(self):
        shutil.rmtree(self.driver_caches)
        self.driver_caches.mkdir()
