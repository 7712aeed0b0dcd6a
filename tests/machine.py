"""A user's world in a scratch folder: a home, a working directory, empty caches and a clean environment."""
import json
import os
import shutil
import subprocess

import pytest

from drivers import BUILD, DRIVERS, FROM_CONDA, invocation, own_caches

SHIM = BUILD / "libclshim.so"
CLSHIM = BUILD / "clshim"
INHERITED = {name: os.environ[name] for name in (
    "PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS", "LSAN_OPTIONS", "OPENBLAS_CORETYPE")
    if name in os.environ}


def program(name):
    """The application built from tests/*/programs/NAME.c."""
    return BUILD / "tests" / name


def on(*names):
    """Parametrises a test's `driver` argument."""
    return pytest.mark.parametrize("driver", [
        pytest.param(name, marks=[pytest.mark.needs(name)] if name in FROM_CONDA else []) for name in names])


class Machine:
    def __init__(self, root):
        self.root = root
        self.home = root / "home"
        self.work = root / "work"
        self.cache = root / "cache"
        self.driver_caches = root / "driver-caches"
        self.log = root / "log"
        for folder in (self.home, self.work, self.driver_caches):
            folder.mkdir(parents=True)
        self.env = INHERITED | own_caches(self.driver_caches)
        self.env |= {"HOME": str(self.home), "LANG": "C.UTF-8", "CLSHIM_CACHE_DIR": str(self.cache),
                     "CLSHIM_STORE": "sync", "CLSHIM_LOG": str(self.log), "CLSHIM_TRACE": "off"}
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

    def shimmed(self, *command, **options):
        return self.alone(*command, **({"LD_PRELOAD": SHIM} | options))

    def clshim(self, *arguments, **options):
        return self.alone(CLSHIM, *arguments, **options)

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
