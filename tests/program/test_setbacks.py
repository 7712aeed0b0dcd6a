"""A build that keeps leaving no usable entry does not go without the driver's own cache in every run."""
import os
import signal
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

import fake
from common.scenario import STEPS, expect, outcomes, rest_of, running, until_stopped
from lttng_daemon import wait_until
from machine import program, workers_at_normal_priority
from scan.header_builds import APP, KERNEL, write


def tries(machine, runs, run, compiled):
    """The numbers of the runs in which the driver added to its own cache."""
    counts = [0]
    for number in range(runs):
        run(number)
        counts.append(len(list(machine.driver_caches.glob(compiled))))
    return [number for number in range(1, runs + 1) if counts[number] > counts[number - 1]]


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


@pytest.mark.slow
def test_a_header_that_other_ranks_keep_writing(machine):
    def run(_):
        with ThreadPoolExecutor() as pool:
            build = pool.submit(machine.shimmed, APP, f'#include "v.h"\n{KERNEL}')
            with (machine.work / "v.h").open("r+b", buffering=0) as header:
                while wait([build], 0.005).not_done:
                    os.pwrite(header.fileno(), b"#", 0)
        assert build.result().stdout.startswith("7\f")

    write(machine.work, "v.h", "#define VALUE 7\n")
    assert tries(machine, 6, run, "**/program.bc") == [1, 2, 3, 4]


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
    def run(_, jobs="off"):
        machine.shimmed(program("api"), "two_devices", wait=False, CLSHIM_JOBS=jobs)

    machine.env["POCL_DEVICES"] = "pthread basic"
    # Each run builds three times, so the third has the 4th miss and the fifth the 8th.
    assert tries(machine, 6, run, "**/program.bc") == [1, 2, 3, 5]
    # These three misses back off too, and yet start a worker.
    run(0, jobs=None)
    with workers_at_normal_priority(machine.home):
        wait_until(lambda: machine.entries() and not list(machine.cache.glob("setbacks/*")),
                   "it is stored", 300)
