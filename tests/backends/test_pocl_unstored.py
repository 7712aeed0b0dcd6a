"""Misses that leave no usable entry do not keep PoCL from using its own cache."""
import os
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from common.unstored import UNWRITABLE, tries, unable_to_store
from doors.doorway import DOORS
from lttng_daemon import wait_until
from machine import program, workers_at_normal_priority
from scan.header_builds import APP, KERNEL, write


@pytest.mark.parametrize("folder", UNWRITABLE)
def test_a_folder_that_takes_nothing(machine, folder):
    printed, kept = machine.alone(DOORS / "linked").stdout, set(machine.driver_caches.glob("**/program.bc"))
    done = unable_to_store(machine, folder, DOORS / "linked")
    assert ": build: " in machine.log.read_text() and done.stdout == printed
    assert kept and set(machine.driver_caches.glob("**/program.bc")) == kept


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


def test_two_checkouts_that_take_turns_before_the_worker_has_the_binary(machine):
    def run(number):
        folder = write(machine.work / f"checkout-{number % 2}", "v.h", "#define VALUE 7\n")
        done = machine.shimmed(APP, f'#include "v.h"\n{KERNEL}', f"-I{folder}", wait=False, CLSHIM_JOBS="off")
        assert done.stdout.startswith("7\f")

    # The 4th and the 7th are each folder's one compile without a salt.
    assert tries(machine, 12, run, "**/program.bc") == [1, 2, 3, 4, 6, 7]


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
