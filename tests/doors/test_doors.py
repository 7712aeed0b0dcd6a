"""However an application reaches OpenCL, each call is handled once and goes to that application's loader."""
import os
import shutil
import subprocess
import sys

import pytest

from doorway import DOORS, altered, handled_once, system_loader
from drivers import DRIVERS, ROOT
from machine import CLSHIM, SHIM, on

RENAME = {"libOpenCL.so.1": "libBundle.so.1"}
NO_LAYERS = {"OPENCL_LAYERS": "UNUSED_LAYERS"}
PLUGIN = DOORS / "plugin.so"
WAYS = {
    "linked": [DOORS / "linked"],
    "plugin": [DOORS / "host", PLUGIN],
    "lazy plugin": [DOORS / "host", "lazy", PLUGIN],
    "deepbind": [DOORS / "host", "deepbind", PLUGIN],
    "dlsym": [DOORS / "dlsym"],
}


def bundled_plugin(machine, changes):
    """A plugin with a private copy of the loader under another name, as in a Python wheel."""
    altered(system_loader(), machine.work / "libBundle.so.1", RENAME | changes)
    machine.env["LD_LIBRARY_PATH"] = machine.work
    return altered(PLUGIN, machine.work / "bundled.so", RENAME)


@on("pocl", "intel")
@pytest.mark.parametrize("way", WAYS)
def test_preload(machine, driver, way):
    handled_once(machine.use(driver), *WAYS[way])


@on("pocl", "intel")
@pytest.mark.parametrize("way", ["linked", "dlsym"])
def test_opencl_layers_alone(machine, driver, way):
    handled_once(machine.use(driver), *WAYS[way], shim={"LD_PRELOAD": None, "OPENCL_LAYERS": SHIM})


def test_preloaded_and_named_as_a_layer_too(machine):
    (machine.work / "link.so").symlink_to(SHIM)
    handled_once(machine, *WAYS["linked"], shim={"OPENCL_LAYERS": f"{machine.work}/link.so:{SHIM}"})


@pytest.mark.parametrize("way", WAYS)
def test_a_loader_without_layers(machine, way):
    altered(system_loader(), machine.work / "libOpenCL.so.1", NO_LAYERS)
    handled_once(machine, *WAYS[way], LD_LIBRARY_PATH=machine.work)


@pytest.mark.parametrize("changes", [{}, NO_LAYERS], ids=["layers", "no layers"])
def test_a_renamed_loader(machine, changes):
    handled_once(machine, DOORS / "host", bundled_plugin(machine, changes))


def test_dlsym_on_a_renamed_loader_without_layers(machine):
    loader = altered(system_loader(), machine.work / "libBundle.so.1", RENAME | NO_LAYERS)
    handled_once(machine, DOORS / "dlsym", JOB_LOADER=loader)


def test_a_program_linked_without_symbol_versions(machine):
    handled_once(machine, DOORS / "linked-without-versions")


@pytest.mark.parametrize("way", [
    [DOORS / "linked-without-versions"], [DOORS / "sealed-without-versions"], [DOORS / "dlsym"],
    [DOORS / "host", DOORS / "plugin-without-versions.so"],
    [DOORS / "host", "lazy", DOORS / "plugin-without-versions.so"]],
    ids=["linked", "read-only tables", "dlsym", "plugin", "lazy plugin"])
def test_a_boards_library_with_neither_versions_nor_layers(machine, way):
    handled_once(machine, *way, LD_LIBRARY_PATH=DOORS / "unversioned")


def test_python_ctypes(machine):
    handled_once(machine, sys.executable, "-c", f"import ctypes; ctypes.CDLL({str(PLUGIN)!r}).job_run()")


@pytest.fixture(scope="module", params=[
    "as built", pytest.param("-O0", marks=[pytest.mark.slow, pytest.mark.xdist_group("unoptimised")])])
def shim_file(request, tmp_path_factory):
    """Without optimisation there are no tail calls, and a function sees another return address."""
    if request.param == "as built":
        return SHIM
    build = tmp_path_factory.mktemp("unoptimised")
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", f"BUILD={build}", "CFLAGS=-O0", build / SHIM.name],
                   cwd=ROOT, env=os.environ | {"MAKEFLAGS": ""}, check=True)
    shutil.copy(CLSHIM, build)
    return build / SHIM.name


@pytest.mark.parametrize("changes", [{}, NO_LAYERS], ids=["layers", "no layers"])
def test_two_loaders_each_keep_their_own_driver(machine, shim_file, changes):
    bundled = bundled_plugin(machine, changes | {"OCL_ICD_VENDORS": "OWN_ICD_VENDORS"})
    said = handled_once(machine, DOORS / "host", PLUGIN, bundled, PLUGIN, bundled, jobs=4, programs=2,
                        shim={"LD_PRELOAD": shim_file},
                        OWN_ICD_VENDORS=DRIVERS["rusticl"]["OCL_ICD_VENDORS"], RUSTICL_ENABLE="llvmpipe")
    assert said.splitlines()[::4] == ["Portable Computing Language", "rusticl"] * 2


@pytest.mark.parametrize("way", ["linked", "dlsym"])
def test_a_loader_without_the_newer_functions(machine, way):
    said = handled_once(machine, *WAYS[way], "newer-functions", "job", "newer-functions",
                        LD_LIBRARY_PATH=DOORS / "old")
    assert "clBuildProgram: found 1" in said and "clLinkProgram: found 0, dlerror 1, by default 0" in said


@pytest.mark.parametrize("way", ["symbol", "layer"])
def test_the_function_of_opencl_3_1_sees_a_recycled_kernel_as_new(machine, way):
    command = DOORS / "new-function"
    done = machine.shimmed(command) if way == "symbol" else machine.shimmed(command, SHIM, LD_PRELOAD=None)
    assert done.stdout == machine.alone(command).stdout == "unset -52, set 0\n" * 2
    assert machine.stats()["kernels_recycled"] == 1


@pytest.mark.parametrize("way", ["linked", "plugin", "dlsym"])
def test_errno_is_kept(machine, way):
    said = handled_once(machine, *WAYS[way], LD_LIBRARY_PATH=DOORS / "old", JOB_WATCH_ERRNO=1)
    assert "errno" not in said


def test_errno_is_kept_when_the_cache_and_the_log_fail(machine):
    done = machine.shimmed(*WAYS["linked"], LD_LIBRARY_PATH=DOORS / "old", JOB_WATCH_ERRNO=1,
                           CLSHIM_CACHE_DIR="/dev/null/cache", CLSHIM_LOG="/dev/full")
    assert done.stdout.splitlines()[1:] == ["2", "4", "6"]


@pytest.mark.parametrize("way", WAYS)
def test_disabled_it_touches_nothing(machine, way):
    assert machine.shimmed(*WAYS[way], CLSHIM_DISABLE="on").stdout == machine.alone(*WAYS[way]).stdout
    assert not machine.cache.exists()
