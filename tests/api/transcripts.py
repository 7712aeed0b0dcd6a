"""Runs a scenario of programs/api.c alone and under the shim, and compares all that it printed."""
import difflib
import re
import shutil

import pytest

from drivers import IN_DEPS
from machine import program

API = program("api")
EVERY_DRIVER = "pocl pocl7 intel rusticl nvidia"
# PoCL 7.1 takes seconds to start its compiler, so it runs only what the others cannot, and a sample.
MOST_DRIVERS = "pocl intel rusticl nvidia"


def cases(*rows):
    """Parametrises `driver` and `words` from rows of (drivers, scenario, its arguments...)."""
    return pytest.mark.parametrize("driver, words", [
        pytest.param(driver, words, id="-".join([*words, driver]),
                     marks=[pytest.mark.needs(driver)] if driver in IN_DEPS else [])
        for drivers, *words in rows for driver in drivers.split()])


def transcript(done):
    """Build logs name the compiler's temporary file, which on Intel is the number of the compile."""
    names = r'(tempfile_|pocl-|comgr-)\w{6}|(\\0a|")\d(?=:\d+:\d+: )'
    return re.sub(names, r"\1\2", done.stdout).splitlines()


def assert_same(alone, shimmed, when):
    difference = "\n".join(difflib.unified_diff(transcript(alone), transcript(shimmed), "alone", when, n=1,
                                                lineterm=""))
    if difference:
        pytest.fail(f"{difference}\n{shimmed.stderr}", pytrace=False)


def contents(cache):
    return {path.name: path.read_bytes() for path in cache.glob("entries/*/*")}


def keep_early_entries(machine):
    """Copies the entries to a cache of their own, before the worker has had time to add to them."""
    early = machine.root / "early"
    shutil.rmtree(early, ignore_errors=True)
    early.mkdir(0o700)
    if machine.entries():
        shutil.copytree(machine.cache / "entries", early / "entries")
    return early


def compare_early(machine, alone, words, early, **variables):
    """Runs as a new container does if nobody waits: PoCL has only carried files, and NVIDIA only PTX."""
    variables |= {"CLSHIM_CACHE_DIR": early, "CLSHIM_LOG": early / "log"}
    # Build logs name the driver's cache, so the new one has the path of the old.
    kept = machine.driver_caches.rename(early / "driver-caches")
    machine.driver_caches.mkdir()
    shimmed = machine.shimmed(API, *words, status=None, wait=False, **variables)
    machine.end_workers()
    machine.empty_driver_caches()
    kept.rename(machine.driver_caches)
    assert_same(alone, shimmed, "early")
    assert shimmed.returncode == 0, shimmed.stderr
    assert machine.json("stats", CLSHIM_CACHE_DIR=early)["hits"] > 0, (early / "log").read_text()


def compare(machine, words, fresh_driver=False, **variables):
    """Runs alone, cold and warm, and returns the last run's counters.

    If the worker adds to the cold run's entries, it also runs on them as they were before that.
    With `fresh_driver`, every run starts with the driver's own cache empty.
    """
    alone = machine.alone(API, *words, **variables)
    assert alone.stdout
    for when in ("cold", "warm"):
        if fresh_driver:
            machine.empty_driver_caches()
        shimmed = machine.shimmed(API, *words, status=None, wait=False, **variables)
        early = when == "cold" and keep_early_entries(machine)
        machine.wait(**variables)
        assert_same(alone, shimmed, when)
        assert shimmed.returncode == 0, shimmed.stderr
        stats = machine.stats()
        if early and any(contents(machine.cache).get(key) != entry for key, entry in contents(early).items()):
            compare_early(machine, alone, words, early, **variables)
    return stats


def assert_all_hits(machine, stats):
    assert stats["hits"] > 0 and stats["misses"] == stats["bypasses"] == 0, machine.log.read_text()
