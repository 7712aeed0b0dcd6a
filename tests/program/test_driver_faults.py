"""Drivers that misbehave or change, one scenario a test."""
import os
import shutil
import signal

import pytest

import fake
from machine import program
from common.scenario import (STEPS, compiles, expect, rest_of, running, same_as_alone, until_pause,
                             until_stopped)


@pytest.mark.parametrize("knobs", [{}, {"version": 110}, {"version": 120}, {"devices": "aab"}], ids=str)
def test_the_second_run_compiles_nothing(machine, knobs):
    fake.use(machine, **knobs)
    assert compiles(machine, 1, 2) == 2
    assert compiles(machine, 2, 1) == 0


@pytest.mark.parametrize("fault", [
    "refuse", "refuse-build", "other-kernel", "extra-kernel", "extra-argument"])
def test_a_bad_binary_is_not_used_and_not_tried_for_ever(machine, fault):
    fake.use(machine, binaries=fault)
    runs = [same_as_alone(machine, STEPS, 1) for _ in range(5)]
    assert sum(run["binary_loads"] for run in runs[:3]) > 0
    assert [(run["compiles"], run["binary_loads"]) for run in runs[3:]] == [(1, 0)] * 2
    # Another name or an argument too many shows only when the kernel is created, after the build was counted.
    assert machine.stats()["hits"] == (fault in ("other-kernel", "extra-argument"))


def test_a_driver_without_binaries_always_compiles(machine):
    fake.use(machine, binaries="empty")
    assert [compiles(machine, 1, 1) for _ in range(2)] == [2, 2]


def install(machine, driver="libfake.so", compiler="libfakecc.so", folder="driver"):
    """Installs a build of the driver as a package manager would: new files, with the same names and dates."""
    place = machine.root / folder
    place.mkdir(exist_ok=True)
    for build, name in ((driver, "libfake.so"), (compiler, "libfakecc.so")):
        shutil.copy(fake.LIBRARY.parent / build, place / "new")
        os.utime(place / "new", (1_000_000_000, 1_000_000_000))
        (place / "new").rename(place / name)
    fake.use(machine, library=place / "libfake.so")


UPGRADES = pytest.mark.parametrize("old, new", [
    ({}, {"driver": "fake-driver-2.so"}),
    ({}, {"compiler": "fake-compiler-2.so"}),
    ({"driver": "fake-unmarked-1.so"}, {"driver": "fake-unmarked-2.so"}),
], ids=["driver", "compiler", "driver-without-build-id"])


@UPGRADES
def test_an_upgrade_that_keeps_the_version_strings_is_a_miss(machine, old, new):
    install(machine, **old)
    before = expect(machine, STEPS, 1)
    assert [compiles(machine, 1) for _ in range(2)] == [1, 0]
    install(machine, **new)
    assert expect(machine, STEPS, 1) != before
    assert [compiles(machine, 1) for _ in range(2)] == [1, 0]
    install(machine, **old)
    assert compiles(machine, 1) == 0


@UPGRADES
def test_a_process_that_outlives_its_driver_does_not_store_for_the_new_one(machine, old, new):
    install(machine, **old)
    expected = expect(machine, STEPS, "pause", 1)
    with running(machine, STEPS, "pause", 1) as process:
        output = until_pause(process)
        install(machine, **new)
        assert output + rest_of(process) == expected
    fake.counts(machine)
    assert compiles(machine, 1) == 1


def test_a_driver_without_build_id_overwritten_in_place_is_a_miss(machine):
    install(machine, driver="fake-unmarked-1.so")
    assert [compiles(machine, 1) for _ in range(2)] == [1, 0]
    installed = machine.root / "driver/libfake.so"
    installed.write_bytes((fake.LIBRARY.parent / "fake-unmarked-2.so").read_bytes())
    os.utime(installed, (1_000_000_000, 1_000_000_000))
    assert compiles(machine, 1) == 1


@pytest.mark.parametrize("driver", ["libfake.so", "fake-unmarked-1.so"])
def test_the_same_driver_in_another_folder_is_a_hit(machine, driver):
    install(machine, driver)
    assert compiles(machine, 1) == 1
    install(machine, driver, folder="elsewhere")
    assert compiles(machine, 1) == 0


def test_another_device_is_a_miss(machine):
    fake.use(machine)
    assert [compiles(machine, 1, FAKE_DEVICES=model) for model in "abab"] == [1, 1, 0, 0]


def test_a_variable_named_by_the_user_is_in_the_key(machine):
    fake.use(machine)
    runs = [compiles(machine, 1, CLSHIM_KEY_ENV="FAKE_STEER", FAKE_STEER=value) for value in "xyxy"]
    assert runs == [1, 1, 0, 0]


def test_a_header_edited_during_the_compile_is_not_stored_under_its_old_text(machine):
    fake.use(machine)
    header, prelude = machine.work / "a.h", '#include "a.h"'
    header.write_text("int old;\n")
    with running(machine, STEPS, 1, TEST_PRELUDE=prelude, FAKE_STOP_IN_COMPILE=1) as process:
        until_stopped(process)
        header.write_text("int new;\n")
        expected = expect(machine, STEPS, 1, TEST_PRELUDE=prelude)
        process.send_signal(signal.SIGCONT)
        assert rest_of(process) == expected
    fake.counts(machine)
    header.write_text("int old;\n")
    assert compiles(machine, 1, TEST_PRELUDE=prelude) == 1


@pytest.mark.parametrize("scenario, knobs", [
    ("buffer-after-kernel", {}),
    ("buffer-after-kernel", {"pin_buffers": 1}),
    ("release-from-destructor", {"pin_buffers": 1}),
    ("program-after-kernels", {}),
    ("program-after-kernels", {"hide_references": 1}),
    ("kernel-after-program", {}),
    ("kernel-after-program", {"hide_references": 1}),
    ("launches-in-flight", {"in_flight": 1}),
    ("build-with-callback", {}),
    ("build-with-callback", {"async": 1, "compile_us": 20_000}),
], ids=str)
@pytest.mark.parametrize("known", [False, True], ids=["unknown", "known"])
def test_objects_die_on_time(machine, scenario, knobs, known):
    pose = "intel-gpu" if "pin_buffers" in knobs else "intel"
    fake.pose(machine, pose if known else "unknown", **knobs)
    command = program("fault_lifetimes"), scenario
    assert expect(machine, *command).endswith("context died\nclosed\n")
    assert same_as_alone(machine, *command, timeout=60)["compiles"] > 0
    assert same_as_alone(machine, *command, timeout=60)["compiles"] == 0


def test_kernels_are_recycled_even_if_they_pin_buffers(machine):
    fake.pose(machine, "rusticl25", pin_buffers=1)
    same_as_alone(machine, program("fault_lifetimes"), "buffer-after-kernel")
    assert machine.stats()["kernels_recycled"] >= 2
