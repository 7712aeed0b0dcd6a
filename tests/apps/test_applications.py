"""Real programs give the same output under the shim, and their second run compiles nothing."""
import shutil

import pytest

from apps.applications import APPLICATIONS
from common.builds import in_container
from machine import on

# PoCL then tells of each source that it compiles: a witness that does not depend on our counters.
TELL_OF_COMPILES = {"POCL_DEBUG": "llvm"}
# The fewest launches that mean the work was done on OpenCL. OpenCV falls back to the CPU without a word.
LAUNCHES = {"clblast": 200, "ffmpeg": 40, "pyopencl": 5, "opencv": 250, "openmm": 50, "viennacl": 200}


def pocl_compiled(run):
    return "all build options" in run.stderr


def empty_home(machine):
    """PyOpenCL and OpenCV keep caches of their own there."""
    shutil.rmtree(machine.home)
    machine.home.mkdir()


@on("pocl", "intel")
@pytest.mark.parametrize("name", [
    "clblast", "viennacl", "ffmpeg", "pyopencl", "opencv",
    pytest.param("openmm", marks=pytest.mark.needs("openmm"))])
def test_same_output_and_no_second_compile(machine, lttng, driver, name):
    command, variables = APPLICATIONS[name]
    variables = variables | TELL_OF_COMPILES
    machine.use(driver)
    alone = machine.alone(*command, **variables)
    expected = alone.stdout
    assert expected
    assert pocl_compiled(alone) or driver != "pocl"

    empty_home(machine)
    assert machine.shimmed(*command, **variables).stdout == expected
    first = machine.stats()
    assert first["misses"] > 0 and first["bypasses"] == 0, machine.log.read_text()

    empty_home(machine)
    machine.empty_driver_caches()
    with lttng.session() as session:
        warm = machine.shimmed(*command, **variables, **lttng.variables())
    assert warm.stdout == expected
    second = machine.stats()
    builds = first["hits"] + first["misses"]
    assert (second["hits"], second["misses"], second["bypasses"]) == (builds, 0, 0), machine.log.read_text()
    assert not pocl_compiled(warm)
    assert sum(launch.status == 0 for launch in session.events("launch")) >= LAUNCHES[name]
    if name in ("clblast", "opencv"):
        assert second["kernels_recycled"] >= LAUNCHES[name] // 2


@on("pocl", "intel")
@pytest.mark.parametrize("name", ["pyopencl", "ffmpeg"])
def test_a_second_container_compiles_nothing(machine, driver, name):
    command, variables = APPLICATIONS[name]
    outputs, compiled = [], []
    for _ in range(2):
        empty_home(machine)
        outputs.append(in_container(machine.use(driver), *command, **variables).stdout)
        compiled.append(machine.stats()["compiled"])
    assert outputs[0] == outputs[1] and compiled[0] > compiled[1] == 0, machine.log.read_text()
