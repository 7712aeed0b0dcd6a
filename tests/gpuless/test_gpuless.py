"""AMD's and Intel's real compilers, without a GPU: no kernel runs, and all else is as on the driver alone."""
import difflib

import pytest

from machine import on, program

GPULESS = program("gpuless")


def compare(machine, *words, **variables):
    """Runs alone, cold and warm. Returns what was printed, and the counters of the last two runs."""
    alone = machine.alone(GPULESS, *words, **variables).stdout
    counters = []
    for when in ("cold", "warm"):
        shimmed = machine.shimmed(GPULESS, *words, **variables).stdout
        difference = difflib.unified_diff(alone.splitlines(), shimmed.splitlines(), "alone", when, n=0)
        if alone != shimmed:
            pytest.fail("\n".join(difference), pytrace=False)
        counters.append(machine.stats())
    return alone, *counters


def outcomes(stats):
    return stats["hits"], stats["misses"], stats["bypass_reasons"], stats["own_binaries"]


@on("amd", "intel-gpu")
@pytest.mark.parametrize("step, builds, options", [
    ("build", 1, "-cl-std=CL2.0 -cl-kernel-arg-info"), ("link", 2, "-cl-std=CL1.2")])
def test_the_second_run_hits(machine, driver, step, builds, options):
    _, cold, warm = compare(machine.use(driver), step, options)
    assert [outcomes(cold), outcomes(warm)] == [(0, builds, {}, 1), (builds, 0, {}, 1)]


@on("amd", "intel-gpu")
def test_a_link_keeps_what_its_objects_language_allows(machine, driver):
    printed, _, warm = compare(machine.use(driver), "link", "-cl-std=CL2.0")
    assert outcomes(warm) == (1, 0, {"binary-incomplete": 1}, 1)
    assert driver == "amd" or "&uneven, &group, 0, NULL, NULL) = 0" in printed


@on("amd")
def test_each_mode_of_the_gpu_gets_its_own_code(machine, driver):
    binaries = set()
    for mode in ({}, {"GPU_ENABLE_WAVE32_MODE": 0}, {"GPU_ENABLE_WGP_MODE": 0}):
        printed, cold, warm = compare(machine.use(driver), "build", **mode)
        assert (cold["misses"], warm["hits"]) == (1, 1)
        binaries.add(printed.splitlines()[-1])
    assert len(binaries) == 3


@on("amd")
def test_a_build_for_some_devices_shortens_the_list_as_it_does_alone(machine, driver):
    printed, _, warm = compare(machine.use(driver), "subset")
    assert printed == "devices: 1\ndevices: 2\n"
    assert outcomes(warm) == (0, 0, {"device-list": 2}, 0)


@on("intel-gpu")
def test_options_from_a_variable_reach_the_compiler(machine, driver):
    plain = machine.use(driver).shimmed(GPULESS, "build").stdout
    machine.stats()
    printed, _, warm = compare(machine, "build", IGC_ExtraOCLOptions="-cl-std=CL2.0")
    assert printed != plain and warm["hits"] == 1
