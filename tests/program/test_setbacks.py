"""A build that keeps leaving no usable entry does not go without the driver's own cache in every run."""
import signal

import pytest

import fake
from common.scenario import STEPS, expect, outcomes, rest_of, running, until_stopped
from common.unstored import tries
from scan.header_builds import write


def test_a_driver_that_gives_no_binary(machine):
    fake.pose(machine, "nvidia", own_cache=machine.driver_caches, binaries="empty")
    # The third is the one compile without a salt.
    assert tries(machine, 9, lambda _: machine.shimmed(STEPS, 1), "*") == [1, 2, 3, 4, 8]
    assert not machine.entries() and ("bypass", "backing-off") in outcomes(machine)


@pytest.mark.parametrize("setting", [{"CLSHIM_CACHE": "refresh"}, {"CLSHIM_STORE": "sync"}], ids=str)
def test_a_setting_has_it_try_at_once(machine, setting):
    for _ in range(2):
        fake.pose(machine, "nvidia", binaries="empty").shimmed(STEPS, 1)
    fake.pose(machine, "nvidia").shimmed(STEPS, 1, **setting)
    assert machine.entries() and not list(machine.cache.glob("setbacks/*"))


def test_never_where_the_drivers_cache_may_hold_code_of_another_header(machine):
    fake.pose(machine, "nvidia", own_cache=machine.driver_caches).env["TEST_PRELUDE"] = '#include "a.h"'
    write(machine.work, "a.h", "int stale;\n")
    expect(machine, STEPS, 1)
    write(machine.work, "a.h", "int same;\n")
    right = expect(machine, STEPS, 1, FAKE_OWN_CACHE=None)
    for _ in range(3):
        with running(machine, STEPS, 1, FAKE_STOP_IN_COMPILE=1) as process:
            until_stopped(process)
            write(machine.work, "a.h", "int halfway;\n")
            process.send_signal(signal.SIGCONT)
            rest_of(process)
        write(machine.work, "a.h", "int same;\n")
    assert machine.shimmed(STEPS, 1).stdout == right and machine.entries()


def test_the_pauses_stop_growing_and_then_it_is_stored(machine):
    fake.pose(machine, "nvidia").shimmed(STEPS, 1)
    entry, = machine.entries()
    entry.unlink()
    write(machine.cache, f"setbacks/{entry.name}", "." * 190)
    machine.shimmed(STEPS, 1)
    assert not machine.entries()
    machine.shimmed(STEPS, 1)
    assert machine.entries() == [entry]
