"""A build that keeps leaving no usable entry does not go without the driver's own cache in every run."""
import signal

import pytest

import fake
from common.scenario import STEPS, expect, outcomes, rest_of, running, until_stopped
from machine import program
from scan.header_builds import APP, KERNEL, write


def tries(machine, runs, run, compiled):
    """The numbers of the runs in which the driver added to its own cache."""
    counts = [0]
    for number in range(runs):
        run(number)
        counts.append(len(list(machine.driver_caches.glob(compiled))))
    return [number for number in range(1, runs + 1) if counts[number] > counts[number - 1]]


def test_a_header_that_other_ranks_keep_writing(machine):
    def disturbed(_):
        with running(machine, STEPS, 1, FAKE_STOP_IN_COMPILE=1) as process:
            until_stopped(process)
            write(machine.work, "a.h", "int same;\n")
            process.send_signal(signal.SIGCONT)
            assert rest_of(process) == right

    fake.pose(machine, "nvidia", own_cache=machine.driver_caches).env["TEST_PRELUDE"] = '#include "a.h"'
    write(machine.work, "a.h", "int stale;\n")
    expect(machine, STEPS, 1)
    write(machine.work, "a.h", "int same;\n")
    right = expect(machine, STEPS, 1, FAKE_OWN_CACHE=None)
    # The third compiles once more, since the driver's cache may hold code of another header.
    assert tries(machine, 9, disturbed, "*") == [1, 2, 3, 4, 8]
    assert not machine.entries() and ("bypass", "backing-off") in outcomes(machine)
    for mode in "refresh", "on":
        assert machine.shimmed(STEPS, 1, CLSHIM_CACHE=mode).stdout == right
    assert machine.stats()["hits"] == 1 and not list(machine.cache.glob("setbacks/*"))


def test_the_pauses_stop_growing_and_then_it_is_stored(machine):
    fake.pose(machine, "nvidia").shimmed(STEPS, 1)
    entry, = machine.entries()
    entry.unlink()
    write(machine.cache, f"setbacks/{entry.name}", "." * 190)
    machine.shimmed(STEPS, 1)
    assert not machine.entries()
    machine.shimmed(STEPS, 1)
    assert machine.entries() == [entry]


@pytest.mark.slow
def test_two_checkouts_that_take_turns_before_the_worker_has_the_binary(machine):
    def run(number):
        folder = write(machine.work / f"checkout-{number % 2}", "v.h", "#define VALUE 7\n")
        done = machine.shimmed(APP, f'#include "v.h"\n{KERNEL}', f"-I{folder}", wait=False, CLSHIM_JOBS="off")
        assert done.stdout.startswith("7\f")

    # The 4th and the 7th are each folder's one compile without a salt.
    assert tries(machine, 12, run, "**/program.bc") == [1, 2, 3, 4, 6, 7]


@pytest.mark.slow
def test_two_kinds_of_device_whose_worker_never_finishes(machine):
    def run(_):
        machine.shimmed(program("api"), "two_devices", wait=False, CLSHIM_JOBS="off",
                        POCL_DEVICES="pthread basic")

    # Each run builds three times, so the third has the 4th miss and the fifth the 8th.
    assert tries(machine, 6, run, "**/program.bc") == [1, 2, 3, 5]
    machine.wait(POCL_DEVICES="pthread basic")
    machine.stats()
    run(0)
    assert machine.stats()["misses"] == 0
