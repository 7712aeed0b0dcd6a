"""Builds that something breaks into: another build, a cancellation, a signal, or the end of a small stack."""
import pytest

import fake
from machine import program
from common.scenario import expect, outcomes, rest_of, running, same_as_alone, until_pause, wrong_entries

APP = program("fault_interruptions")
MOMENTS = 100


@pytest.fixture
def rebuilt(machine):
    """The output of a run that rebuilds at each moment between a build's end and its callback."""
    return fake.use(machine, hook=1).shimmed(APP, "poll-and-rebuild", FAKE_ASYNC=1, timeout=60).stdout


def test_a_rebuild_straight_after_polling_succeeds(machine, rebuilt):
    assert rebuilt.count("status 0, rebuild 0, callback 1,") == MOMENTS
    assert rebuilt == expect(machine, APP, "poll-and-rebuild", FAKE_ASYNC=1)


def test_a_rebuild_straight_after_polling_is_not_stored_as_the_first_build(machine, rebuilt):
    assert wrong_entries(machine) == []
    for options in ("-Dn=first", "-Dn=second"):
        same_as_alone(machine, APP, "build-each", options)
    assert machine.stats()["hits"] > 0


@pytest.mark.parametrize("pose", ["unknown", "pocl", "nvidia"])
@pytest.mark.parametrize("work", ["build", "link", "launch"])
def test_a_cancelled_thread_finishes_its_calls_and_leaves_nothing_locked(machine, pose, work):
    expected = expect(fake.pose(machine, pose, hook=1), APP, "cancel", work)
    assert expected.count("returned 1, cancelled 1,") == MOMENTS
    # A lock that was left behind would hold another process up for 30 s.
    with running(machine, APP, "cancel", work) as first:
        assert until_pause(first) == expected
        assert machine.shimmed(APP, "cancel", work, timeout=25, wait=False).stdout == expected
        assert rest_of(first) == ""
    assert fake.counts(machine)["live_objects"] == 0
    assert machine.entries() and wrong_entries(machine) == []


@pytest.mark.parametrize("pose", ["unknown", "pocl", "nvidia"])
def test_a_miss_and_a_hit_fit_on_a_small_stack(machine, pose):
    (machine.work / "include").mkdir()
    for depth in range(12):
        (machine.work / f"include/{depth}.h").write_text(f'#include "{depth + 1}.h"\nint v{depth};\n')
    (machine.work / "include/12.h").write_text("int last;\n")
    fake.pose(machine, pose).env |= {"TEST_PRELUDE": '#include "0.h"', "TEST_OPTIONS": "-I include"}
    assert [same_as_alone(machine, APP, "small-stack")["compiles"] for _ in range(2)] == [1, 0]
    assert outcomes(machine) == [("miss", "absent")]
    assert "build: hit" in machine.log.read_text()


def test_taking_a_stack_fits_on_a_small_stack(machine, lttng):
    with lttng.session() as session:
        same_as_alone(fake.pose(machine, "unknown"), APP, "small-stack", **lttng.variables())
    assert session.events("stack")


def test_exit_from_a_signal_handler_during_builds(machine):
    done = fake.use(machine).shimmed(APP, "exit-from-handler", FAKE_REPORT=None, CLSHIM_LOG=None)
    assert (done.stdout, done.stderr) == ("400 ended, status 0\n", "")


def test_a_link_whose_input_is_compiled_again_meanwhile_is_not_stored_under_the_old_key(machine):
    done = fake.use(machine, hook=1).shimmed(APP, "compile-during-link")
    assert len(done.stdout.splitlines()) == MOMENTS
    assert ("bypass", "inputs-changed") in [(build["outcome"], build["reason"]) for build in
                                            machine.json("explain", "-n", 3 * MOMENTS)["builds"]]
    assert wrong_entries(machine) == []
