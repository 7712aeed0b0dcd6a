"""What the command says where nothing can be written, as in a read-only container."""
import json

import pytest

from doors.doorway import DOORS
from machine import CLSHIM

APP = DOORS / "linked"


def with_read_only(machine, folder, *arguments, **options):
    """Runs the command where `folder` is on a read-only mount."""
    folder.mkdir(exist_ok=True)
    return machine.alone("unshare", "--mount", "--map-root-user", "sh", "-ec",
                         'mount --bind -o ro "$0" "$0"; exec "$@"', folder, CLSHIM, *arguments, **options)


def checks(machine, folder, subject, **options):
    found = json.loads(with_read_only(machine, folder, "doctor", "--json", **options).stdout)["checks"]
    return [f"{one['status']}: {one['message']}. {one['fix']}" for one in found if one["subject"] == subject]


@pytest.mark.parametrize("below", ["", "not/there"])
def test_misses_that_could_not_be_stored_are_explained(machine, below):
    machine.env["CLSHIM_CACHE_DIR"] = machine.cache / below
    for command in ["run", "--stats", "--", APP], ["explain"]:
        done = with_read_only(machine, machine.cache, *command)
        assert f"cannot write to {machine.cache / below}: Read-only file system" in done.stderr
        assert "CLSHIM_CACHE_DIR" in done.stderr
        quiet = with_read_only(machine, machine.cache, *command, CLSHIM_CACHE="readonly")
        assert "cannot write" not in quiet.stderr
    assert "cannot write" not in machine.clshim("run", "--stats", "--", APP).stderr


def test_a_shared_folder_is_enough(machine):
    baked = machine.root / "baked"
    machine.shimmed(APP, CLSHIM_CACHE_DIR=baked)
    shared, own = checks(machine, machine.cache, "cache", CLSHIM_SHARED_DIRS=baked)
    assert own.startswith("warning: cannot write") and shared.startswith(f"ok: {baked}, shared")
    run = "run", "--stats", "--", APP
    said = with_read_only(machine, machine.cache, *run, CLSHIM_SHARED_DIRS=baked).stderr
    assert "1 hit, 0 misses" in said and "cannot write" not in said
    _, own = checks(machine, machine.cache, "cache", status=1, CLSHIM_SHARED_DIRS=machine.root / "gone")
    assert own.startswith("problem: cannot write")


def test_so_are_those_on_a_full_disk(machine):
    machine.cache.mkdir()
    said = machine.alone("unshare", "--mount", "--map-root-user", "sh", "-ec",
                         'mount -t tmpfs -o size=64k,mode=700 tmpfs "$0"; exec "$@"', machine.cache,
                         CLSHIM, "run", "--stats", "--", APP).stderr
    assert "nothing is stored" in said and "No space left" in said


@pytest.mark.parametrize("used_before, kernel_cache", [(False, None), (True, None), (False, 0)])
def test_doctor_names_the_folder_without_which_pocl_does_not_work(machine, used_before, kernel_cache):
    if used_before:
        machine.alone(APP)
    said = checks(machine, machine.driver_caches, "driver", status=None, POCL_KERNEL_CACHE=kernel_cache)
    cause, = [line for line in said if "POCL_CACHE_DIR" in line]
    assert f"{machine.driver_caches}/pocl: Read-only file system" in cause
    assert not [line for line in said if "Install" in line]
    assert "POCL_CACHE_DIR" not in machine.clshim("doctor").stdout
