"""When a miss stores nothing, `explain` gives the true cause."""
import fake
from common.builds import MANY, paused
from machine import program

API = program("api")


def explained(machine):
    return [(build["reason"], build["causes"]) for build in machine.json("explain")["builds"]]


def check(machine, reason, *command):
    for _ in range(2):
        machine.shimmed(*command)
    notes = explained(machine)
    assert [name for name, _ in notes][:3] == ["absent", reason, "absent"]
    assert notes[2][1] == [f"built before, and not stored: {reason}"]


def test_a_driver_without_binaries(machine):
    check(fake.use(machine, binaries="empty"), "no-binary", program("fault_steps"), 1)


def test_the_same_in_the_worker(machine):
    check(fake.pose(machine, "pocl", binaries="empty"), "no-binary", program("fault_steps"), 1)


def test_a_folder_that_takes_no_entry(machine):
    machine.cache.mkdir(mode=0o700)
    (machine.cache / "tmp").write_text("in the way of the folder for new files")
    check(fake.use(machine), "unwritable", program("fault_steps"), 1)


def test_a_header_that_is_edited_after_a_build_is_no_obstacle(machine):
    machine.shimmed(API, "header_edited_after_the_build")
    assert [name for name, _ in explained(machine)] == ["absent"]
    assert [entry["form"] for entry in machine.json("list")["entries"]] == ["binary"]


def test_a_header_of_a_links_input_that_is_gone_before_the_worker_reads_it(machine):
    header = machine.work / "v.h"
    header.write_text("\n")
    with paused(fake.pose(machine, "pocl"), MANY, "link", "pause", TEST_PRELUDE='#include "v.h"'):
        header.unlink()
    machine.wait()
    assert [name for name, _ in explained(machine)] == ["absent", "absent", "inputs-gone"]
