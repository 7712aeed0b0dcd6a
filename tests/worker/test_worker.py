"""The worker, on PoCL: late binaries, and that the application cannot notice it."""
import shutil
import signal

import pytest

from ahead.guessing import until
from common.builds import APP, CONTAINER, SOURCE, build, compiles_at_launch, in_container, outcomes, paused
from machine import SHIM, on, processes_with, workers_at_normal_priority


@on("pocl", "pocl7")
def test_the_entry_holds_the_kernels_as_launched_and_improves(machine, driver):
    machine.use(driver)
    assert compiles_at_launch(machine, 4) == 1
    assert compiles_at_launch(machine, 4) == 0
    assert compiles_at_launch(machine, 8) == 1
    assert compiles_at_launch(machine, 4, 8) == 0
    assert outcomes(machine) == {"misses": 1, "hits": 3}


def test_a_run_with_known_shapes_leaves_the_entry_alone(machine):
    build(machine)
    inode = machine.entries()[0].stat().st_ino
    machine.log.unlink()
    build(machine)
    assert machine.entries()[0].stat().st_ino == inode and "stored" not in machine.log.read_text()


def test_the_worker_outlives_a_crash(machine):
    build(machine, 1, 4, "crash", status=-signal.SIGKILL)
    assert compiles_at_launch(machine, 4) == 0


def test_wait_gets_the_entry_of_a_service_that_is_still_running(machine):
    with paused(machine, APP, SOURCE, "-DVALUE=1", "4", "pause"):
        machine.clshim("wait")
        assert len(machine.entries()) == 1
    machine.clshim("wait")
    assert compiles_at_launch(machine, 4) == 0


@on("pocl", "pocl7")
@pytest.mark.parametrize("finisher", ["worker", "wait"])
def test_the_drivers_cache_stays_deleted(machine, driver, finisher):
    machine.use(driver)
    if finisher == "wait":
        in_container(machine, APP, SOURCE, "-DVALUE=1", 4)
    else:
        machine.shimmed(APP, SOURCE, "-DVALUE=1", 4, wait=False)
    shutil.rmtree(machine.driver_caches)
    machine.wait()
    assert not machine.driver_caches.exists() and not list(machine.cache.glob("tmp/*"))
    assert [entry["form"] for entry in machine.json("list")["entries"]] == ["binary"]
    machine.driver_caches.mkdir()
    assert compiles_at_launch(machine, 4) == 0


def test_a_removed_home_stays_removed(machine):
    with workers_at_normal_priority(machine.home):
        machine.shimmed(APP, SOURCE, "-DVALUE=1", 4, CLSHIM_CACHE_DIR=None, wait=False)
        until(lambda: list(machine.home.glob(".cache/clshim/tmp/clshim-job-*")) or
              not list(processes_with(f"HOME={machine.home}")))
        # In one step, since the worker is at work in it.
        machine.home.rename(machine.root / "removed")
        until(lambda: not list(processes_with(f"HOME={machine.home}")))
    assert not machine.home.exists()


def test_the_binary_holds_no_launch_of_a_run_without_the_shim(machine):
    in_container(machine, APP, SOURCE, "-DVALUE=1", 4)
    machine.alone(APP, SOURCE, "-DVALUE=1", 8)
    files = sorted(machine.driver_caches.rglob("*"))
    machine.wait()
    assert sorted(machine.driver_caches.rglob("*")) == files
    assert [compiles_at_launch(machine, size) for size in (4, 8)] == [0, 1]


@on("pocl", "pocl7")
def test_a_links_binary_holds_its_launches(machine, driver):
    machine.use(driver).env["TEST_LINK"] = "1"
    in_container(machine, APP, SOURCE, "-DVALUE=1", 4)
    machine.empty_driver_caches()
    machine.wait()
    assert {entry["form"] for entry in machine.json("list")["entries"]} == {"binary"}
    assert compiles_at_launch(machine, 4) == 0


def test_a_cache_from_which_no_library_can_be_loaded(machine):
    in_container(machine, APP, SOURCE, "-DVALUE=1", 4)
    script = 'mount --bind "$0" "$0"; mount -o remount,bind,noexec "$0"; "$1" wait'
    machine.alone(*CONTAINER, "sh", "-ec", script, machine.cache, machine.command, TMPDIR=machine.work)
    assert [entry["form"] for entry in machine.json("list")["entries"]] == ["binary"]
    assert not list(machine.work.iterdir())


def test_a_header_edited_before_the_worker_builds_is_not_stored_under_the_old_key(machine):
    header, source = machine.work / "v.h", '#include "v.h"\n' + SOURCE
    header.write_text("#define FROM_HEADER 1\n")
    with paused(machine, APP, source, "-DVALUE=FROM_HEADER", "pause"):
        header.write_text("#define FROM_HEADER 2\n")
    machine.clshim("wait")
    header.write_text("#define FROM_HEADER 1\n")
    assert build(machine, "FROM_HEADER", source=source) == ["1"]


@pytest.mark.parametrize("role", [{}, {"TEST_SUBREAPER": "1"}])
def test_the_application_sees_no_child_signal_or_kept_descriptor(machine, role):
    done = machine.shimmed(APP, SOURCE, "-DVALUE=1", "children", **role)
    assert done.stdout == "childless 1, signals 0, pipe closed 1\n"
    assert len(machine.entries()) == 1


def test_with_sync_the_entry_is_complete_when_the_application_has_exited(machine):
    build(machine, 1, 4, CLSHIM_STORE="sync", wait=False)
    assert len(machine.entries()) == 1
    assert compiles_at_launch(machine, 4) == 0


def test_with_sync_as_process_1_of_a_container(machine):
    done = in_container(machine, APP, SOURCE, "-DVALUE=1", "children", CLSHIM_STORE="sync")
    assert done.stdout == "childless 1, signals 0, pipe closed 1\n"
    assert len(machine.entries()) == 1


def test_with_the_drivers_own_cache_off_and_then_on_again(machine):
    for _ in range(2):
        assert build(machine, POCL_KERNEL_CACHE="0") == ["1"]
    assert [compiles_at_launch(machine, 4) for _ in range(3)] == [1, 0, 0]
    assert outcomes(machine) == {"misses": 1, "hits": 4}


def test_the_library_alone_still_caches(machine):
    alone = shutil.copy(SHIM, machine.home)
    assert build(machine, LD_PRELOAD=alone) == build(machine, LD_PRELOAD=alone) == ["1"]
    assert outcomes(machine) == {"misses": 1, "hits": 1}
