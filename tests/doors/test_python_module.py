"""The wheel's `import clshim`, in the folders that pip would make."""
import json
import shutil
import sys

import pytest

import fake
from doorway import DOORS, altered, system_loader
from drivers import ROOT
from machine import CLSHIM, SHIM, on

LOAD = f"import ctypes; plugin = ctypes.CDLL({str(DOORS / 'plugin.so')!r})"
JOB = "plugin.job_run()"
IMPORT = "import clshim"
STATS = "import json; print(json.dumps(clshim.stats()))"


@pytest.fixture
def machine(machine):
    environment = machine.work / "my environment"
    machine.env["PYTHONPATH"] = environment / "lib/python3/site-packages"
    shutil.copytree(ROOT / "tools/packaging/python", machine.env["PYTHONPATH"])
    shutil.copy(SHIM, environment / "lib")
    (environment / "bin").mkdir()
    shutil.copy(CLSHIM, environment / "bin")
    return machine


def python(machine, *lines, **options):
    return machine.waited(sys.executable, "-c", "\n".join(lines), **options)


def check_miss_and_hit(machine, *lines, **variables):
    for hits in 0, 1:
        done = python(machine, *lines, STATS, **variables)
        own, cache = json.loads(done.stdout.splitlines()[-1]), machine.stats()
        assert (own["hits"], own["misses"], own["kernels_recycled"], done.stderr) == (hits, 1 - hits, 2, "")
        assert own == {name: cache[name] for name in own}


@pytest.mark.parametrize("lines", [[IMPORT, LOAD], [LOAD, IMPORT]], ids=["first", "before the first call"])
@pytest.mark.parametrize("other", [None, "LD_PRELOAD", "OPENCL_LAYERS"])
def test_importing_it_is_enough(machine, lines, other):
    check_miss_and_hit(fake.pose(machine, "intel"), *lines, JOB, **({other: SHIM} if other else {}))


def test_a_loader_without_layers(machine):
    altered(system_loader(), machine.work / "libOpenCL.so.1", {"OPENCL_LAYERS": "UNUSED_LAYERS"})
    fake.pose(machine, "intel").env["LD_LIBRARY_PATH"] = machine.work
    check_miss_and_hit(machine, IMPORT, LOAD, JOB)
    assert "too late" in python(machine, LOAD, IMPORT, JOB).stderr


@on("pocl", "intel", "rusticl")
def test_it_says_when_it_comes_too_late(machine, driver):
    said = python(machine.use(driver), LOAD, "plugin.job_list()", IMPORT, STATS, status=1).stderr
    assert "<string>:3: RuntimeWarning: clshim is off: it was imported too late: OpenCL is in use" in said
    assert "RuntimeError: clshim is off" in said


def test_it_is_never_too_late_if_clshim_is_on_already(machine):
    check_miss_and_hit(fake.pose(machine, "intel"), LOAD, JOB, IMPORT, OPENCL_LAYERS=SHIM)


def test_without_opencl_it_counts_nothing_and_makes_no_file(machine):
    assert set(json.loads(python(machine, IMPORT, STATS).stdout).values()) == {0}
    assert not machine.cache.exists()
