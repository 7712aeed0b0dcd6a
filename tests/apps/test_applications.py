"""Real programs give the same output under the shim, and their second run compiles nothing."""
import shutil

import pytest

from apps.applications import APPLICATIONS
from machine import on

# PoCL then leaves each source that it compiles in its cache: a witness that does not depend on our counters.
KEEP_SOURCES = {"POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES": 1}
# The fewest launches that mean the work was done on OpenCL. OpenCV falls back to the CPU without a word.
LAUNCHES = {"clblast": 200, "ffmpeg": 40, "pyopencl": 5, "opencv": 250, "openmm": 50}


def compiled_sources(machine):
    return list(machine.driver_caches.glob("pocl/tempfile*.cl"))


def empty_home(machine):
    """PyOpenCL and OpenCV keep caches of their own there."""
    shutil.rmtree(machine.home)
    machine.home.mkdir()


@on("pocl", "intel")
@pytest.mark.parametrize("name", [
    "clblast", "ffmpeg", "pyopencl", "opencv", pytest.param("openmm", marks=pytest.mark.needs("openmm"))])
def test_same_output_and_no_second_compile(machine, lttng, driver, name):
    command, variables = APPLICATIONS[name]
    variables = variables | KEEP_SOURCES
    machine.use(driver)
    expected = machine.alone(*command, **variables).stdout
    assert expected
    assert compiled_sources(machine) or driver != "pocl"

    empty_home(machine)
    assert machine.shimmed(*command, **variables).stdout == expected
    first = machine.stats()
    assert first["misses"] > 0 and first["bypasses"] == 0, machine.log.read_text()

    empty_home(machine)
    machine.empty_driver_caches()
    with lttng.session() as session:
        assert machine.shimmed(*command, **variables, **lttng.variables()).stdout == expected
    second = machine.stats()
    builds = first["hits"] + first["misses"]
    assert (second["hits"], second["misses"], second["bypasses"]) == (builds, 0, 0), machine.log.read_text()
    assert not compiled_sources(machine)
    assert sum(launch.status == 0 for launch in session.events("launch")) >= LAUNCHES[name]
    if name in ("clblast", "opencv"):
        assert second["kernels_recycled"] >= LAUNCHES[name] // 2
