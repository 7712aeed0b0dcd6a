"""The quirks of real drivers, on the fake driver posing as each."""
import signal

import pytest

import fake
from common.scenario import (QUIRKS, STEPS, expect, outcomes, rest_of, running, same_as_alone, until_stopped,
                             wrong_entries)
from common.unstored import UNWRITABLE, unable_to_store


def two_runs(machine, *arguments, **variables):
    """The driver's counts for a cold run and a warm one, each checked against the driver alone."""
    return [same_as_alone(machine, QUIRKS, *arguments, **variables) for _ in range(2)]


@pytest.mark.parametrize("pose", ["unknown", "nvidia", "amd", "rusticl22", "rusticl25"])
def test_an_application_that_asks_for_kernel_names_after_a_hit_gets_the_sources(machine, pose):
    fake.pose(machine, pose, machine_code="extra-kernel").shimmed(STEPS, 1)
    assert "kernels 0 'probe;scratch'" in machine.shimmed(STEPS, 1).stdout
    assert machine.stats()["hits"] == 1


@pytest.mark.parametrize("pose", ["amd", "unknown"])
@pytest.mark.parametrize("scenario", ["link", "link callback", "compile-again", "compile-again callback"])
def test_no_reference_is_held_on_a_program_while_it_is_compiled(machine, pose, scenario):
    fake.pose(machine, pose, sole_owner=1, **{"async": 1})
    two_runs(machine, *scenario.split())
    assert machine.stats()["hits"] > 0


@pytest.mark.parametrize("pose", ["amd", "unknown"])
def test_no_reference_is_held_when_a_cached_object_is_compiled_after_all(machine, pose):
    same_as_alone(fake.pose(machine, pose, sole_owner=1), QUIRKS, "link")
    assert same_as_alone(machine, QUIRKS, "link", "-cl-fast-relaxed-math")["links"] == 1
    assert "compile: hit" in machine.log.read_text()


def test_an_unknown_extension_function_gets_programs_that_are_built(machine):
    fake.use(machine).shimmed(STEPS, 1, 2, 3)
    assert expect(machine, QUIRKS, "unknown-extension").count("status 0,") == 3
    same_as_alone(machine, QUIRKS, "unknown-extension")
    assert machine.stats()["hits"] == 2
    assert outcomes(machine)[-1] == ("bypass", "unknown-extension")


@pytest.mark.parametrize("function", ["clGetKernelSuggestedLocalWorkSize", "clEnqueueNDCountKernelINTEL"])
def test_newer_functions_see_a_recycled_kernel_as_new(machine, function):
    lines = expect(fake.pose(machine, "intel"), QUIRKS, "kernel-extension", function).splitlines()
    assert [line.split()[:3] for line in lines] == [["-52", "-52", "0"]] * 3
    two_runs(machine, "kernel-extension", function)
    assert machine.stats()["kernels_recycled"] == 4


def with_own_cache(machine, pose):
    """Turns on the driver's own cache, and has programs include `a.h`."""
    fake.pose(machine, pose, own_cache=machine.driver_caches)
    machine.env |= {"TEST_PRELUDE": '#include "a.h"', "TEST_OPTIONS": "-DA=1"}
    (machine.work / "a.h").write_text("int old;\n")


@pytest.mark.parametrize("pose", ["rusticl22", "rusticl25", "unknown", "nvidia"])
@pytest.mark.parametrize("scenario", ["build", "link"])
def test_stale_code_from_the_drivers_own_cache_is_not_stored(machine, pose, scenario):
    with_own_cache(machine, pose)
    old = expect(machine, QUIRKS, scenario)
    assert machine.shimmed(QUIRKS, scenario).stdout == old
    (machine.work / "a.h").write_text("int new;\n")
    new = expect(machine, QUIRKS, scenario, FAKE_OWN_CACHE=None)
    assert expect(machine, QUIRKS, scenario) == old != new
    assert new.endswith("options '-DA=1' in 6\n")
    miss = machine.shimmed(QUIRKS, scenario).stdout
    fake.counts(machine)
    machine.empty_driver_caches()
    assert (miss, machine.shimmed(QUIRKS, scenario).stdout) == (new, new)
    assert fake.counts(machine)["compiles"] == 0


@pytest.mark.parametrize("folder", UNWRITABLE)
def test_a_miss_that_cannot_be_stored_is_still_kept_in_memory(machine, folder):
    printed = expect(fake.pose(machine, "nvidia"), STEPS, 1, 1, 1)
    assert unable_to_store(machine, folder, STEPS, 1, 1, 1).stdout == printed
    assert fake.counts(machine)["compiles"] == 1


@pytest.mark.parametrize("pose", ["rusticl22", "unknown", "nvidia"])
@pytest.mark.parametrize("folder", UNWRITABLE)
def test_a_miss_that_cannot_be_stored_is_left_to_the_drivers_own_cache(machine, pose, folder):
    with_own_cache(machine, pose)
    printed, kept = expect(machine, QUIRKS, "build"), set(machine.driver_caches.iterdir())
    done = unable_to_store(machine, folder, QUIRKS, "build")
    assert ": build: " in machine.log.read_text() and done.stdout == printed
    assert kept and set(machine.driver_caches.iterdir()) == kept


def test_code_that_the_driver_kept_from_a_disturbed_compile_is_not_stored(machine):
    with_own_cache(machine, "unknown")
    with running(machine, STEPS, 1, FAKE_STOP_IN_COMPILE=1) as process:
        until_stopped(process)
        (machine.work / "a.h").write_text("int new;\n")
        process.send_signal(signal.SIGCONT)
        rest_of(process)
    (machine.work / "a.h").write_text("int old;\n")
    assert machine.shimmed(STEPS, 1).stdout == expect(machine, STEPS, 1, FAKE_OWN_CACHE=None)
    assert outcomes(machine) == [("bypass", "inputs-changed"), ("miss", "absent")]


@pytest.mark.parametrize("words, first", [
    (["link-after-edit"], "compile"), (["link-after-edit", "copy.h"], "compile"),
    (["extension-after-edit"], "build")], ids=str)
def test_a_hit_keeps_its_code_when_a_header_changes_before_it_is_compiled_after_all(machine, words, first):
    fake.use(machine).env["TEST_PRELUDE"] = '#include "a.h"'
    outputs = []
    for run, arguments in ((machine.shimmed, [first]), (machine.shimmed, words), (machine.alone, words)):
        for name in ("a.h", "copy.h"):
            (machine.work / name).write_text("int old;\n")
        outputs.append(run(QUIRKS, *arguments).stdout)
    assert outputs[1] == outputs[2]
    assert machine.stats()["hits"] == 1
    (machine.work / "a.h").write_text("int old;\n")
    assert wrong_entries(machine) == []


def test_a_kernel_from_before_a_rebuild_is_not_recycled(machine):
    same_as_alone(fake.pose(machine, "intel", ignore_kernels=1), QUIRKS, "rebuild-with-kernel")
    assert machine.stats()["kernels_recycled"] == 0


@pytest.mark.parametrize("pose", ["unknown", "rusticl22"])
@pytest.mark.parametrize("options", [None, "", " -DA=1 "], ids=repr)
def test_the_application_reads_back_its_own_options(machine, pose, options):
    with_own_cache(machine, pose)
    assert [run["compiles"] for run in two_runs(machine, "build", TEST_OPTIONS=options)] == [1, 0]


@pytest.mark.parametrize("pose, serves", [("nvidia", False), ("intel-gpu", True), ("unknown", True)])
def test_the_drivers_cache_serves_a_source_without_headers_unless_it_checks_nothing(machine, pose, serves):
    with_own_cache(machine, pose)
    same_as_alone(machine, QUIRKS, "build", TEST_PRELUDE="")
    assert (len(list(machine.driver_caches.iterdir())) == 1) == serves


@pytest.mark.parametrize("pose", ["unknown", "rusticl22", "rusticl25"])
def test_constants_that_a_binary_may_lose_are_a_bypass(machine, pose):
    fake.pose(machine, pose)
    assert [run["compiles"] for run in two_runs(machine, "il", 7)] == [1, 1]
    assert outcomes(machine) == [("bypass", "binary-incomplete")] * 2
    assert [run["compiles"] for run in two_runs(machine, "il")] == [1, 0]


@pytest.mark.parametrize("pose", ["pocl", "intel"])
def test_constants_that_a_binary_keeps_are_cached(machine, pose):
    fake.pose(machine, pose)
    assert [run["compiles"] for value in (7, 8) for run in two_runs(machine, "il", value)] == [1, 0, 1, 0]


@pytest.mark.parametrize("pose", ["unknown", "intel-gpu"])
def test_a_link_whose_binary_may_lose_the_language_version_is_a_bypass(machine, pose):
    fake.pose(machine, pose)
    assert [run["links"] for run in two_runs(machine, "link", TEST_OPTIONS="-cl-std=CL2.0")] == [1, 1]
    assert outcomes(machine) == [("miss", "absent")] + [("bypass", "binary-incomplete")] * 2
    assert [run["links"] for run in two_runs(machine, "link")] == [1, 0]


@pytest.mark.parametrize("pose", ["pocl", "intel", "nvidia"])
def test_a_link_whose_binary_keeps_the_language_version_is_cached(machine, pose):
    fake.pose(machine, pose)
    assert [run["links"] for run in two_runs(machine, "link", TEST_OPTIONS="-cl-std=CL2.0")] == [1, 0]
