"""What parked buffers may take, and which are never parked, on a small device that allocates at first use."""
from collections import namedtuple

import pytest

import fake
from drivers import BUILD
from machine import program

MIB = 1 << 20
SHARE = 1024 * MIB // 64
LEEWAY = 64 << 10
NAIVE = BUILD / "tests/libnaive.so"

Run = namedtuple("Run", "failures peak kept recycled")


def play(machine, *scenario, how=None, pose="nvidia", **variables):
    fake.pose(machine, pose)
    figures = (how or machine.shimmed)(program("pool_device"), *scenario, **variables).stdout.split()
    assert fake.counts(machine)["live_objects"] == 0 or variables.get("LD_PRELOAD") == NAIVE
    return Run(*map(int, figures[-3:]), machine.stats()["buffers_recycled"])


def test_a_loop_is_served_from_its_third_round(machine):
    assert play(machine, "loop") == Run(failures=0, peak=6 * MIB, kept=6 * MIB, recycled=3 * 8)


@pytest.mark.parametrize("working_rounds", [0, 300])
def test_clearings_do_not_pile_up_on_a_device_that_is_behind(machine, working_rounds):
    assert play(machine, "stalled", working_rounds) == Run(0, 2 * MIB, 2 * MIB, 128 + working_rounds)


@pytest.mark.parametrize("scenario", ["other-sizes", "other-context", "used-later"])
def test_what_fits_alone_still_fits(machine, scenario):
    assert play(machine, scenario, how=machine.alone).failures == 0
    assert play(machine, scenario, how=machine.alone, LD_PRELOAD=NAIVE).failures > 0
    assert play(machine, scenario).failures == 0


def test_an_application_that_sleeps_keeps_a_small_share(machine):
    assert play(machine, "fill-and-sleep", how=machine.alone, LD_PRELOAD=NAIVE).kept > SHARE
    assert 0 < play(machine, "fill-and-sleep").kept <= SHARE


@pytest.mark.parametrize("scenario, recycled", [("mixed-sizes", 100), ("with-small-ones", 3 * 8)])
def test_the_peak_is_the_applications_own(machine, scenario, recycled):
    alone, shimmed = play(machine, scenario, how=machine.alone), play(machine, scenario)
    assert shimmed.peak <= alone.peak + LEEWAY and shimmed.recycled >= recycled


@pytest.mark.parametrize("scenario", ["never-again", "failing-fills", "shared mapping", "shared destructor",
                                      "shared host"])
def test_left_alone(machine, scenario):
    assert play(machine, *scenario.split()) == play(machine, *scenario.split(), how=machine.alone)


@pytest.mark.parametrize("pose", [name for name in fake.POSES if name not in ("nvidia", "intel")])
def test_other_drivers_are_left_alone(machine, pose):
    assert play(machine, "loop", pose=pose) == play(machine, "loop", pose=pose, how=machine.alone)


@pytest.mark.parametrize("event, goes_on", [
    ("queue", False), ("clGetProgramDigestFAKE", False), ("svm", True)])
def test_everything_goes_back(machine, event, goes_on):
    fake.pose(machine, "nvidia")
    held, *_ = machine.shimmed(program("pool_device"), "loop-and-then", event).stdout.split()
    assert (held, machine.stats()["buffers_recycled"]) == ("0", 3 * 8 + goes_on)


@pytest.mark.parametrize("deed, state, barriers", [
    ("queues", "pending", "2"), ("destructor", "complete", "0"), ("count", "complete", "0"),
    ("extension", "complete", "0"), ("endless", "pending", "0")])
def test_what_could_see_our_clearing_waits_for_it(machine, deed, state, barriers):
    output = fake.pose(machine, "nvidia").shimmed(program("pool_device"), "while-clearing", deed).stdout
    assert output.split()[:2] == [state, barriers]
    assert fake.counts(machine)["live_objects"] == 0
