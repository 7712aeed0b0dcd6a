"""Whose the cache folder is, and how it is marked."""
import os

import pytest

import fake
from doorway import DOORS, counts, expected

SIGNATURE = "Signature: 8a477f597d28d172789f06886806bc55"
STRANGER = 54321


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a folder away")
@pytest.mark.parametrize("remedy", ["chown", "share"])
def test_another_users_folder_is_refused_with_remedies_that_work(machine, remedy):
    machine.cache.mkdir(0o755)
    os.chown(machine.cache, STRANGER, STRANGER)
    warning = machine.shimmed(DOORS / "linked", wait=False).stderr
    for said in warning, machine.clshim("doctor", status=1).stdout:
        assert f"belongs to user {STRANGER}" in said and "chmod" not in said
        assert "chown -R 0" in said and "CLSHIM_SHARED_DIRS" in said
    if remedy == "chown":
        machine.alone("chown", "-R", 0, machine.cache)
    else:
        machine.env["CLSHIM_SHARED_DIRS"] = machine.cache
    assert [machine.shimmed(DOORS / "linked").stderr for _ in range(2)] == ["", ""]
    assert counts(machine) == expected(1, 1, 4)


@pytest.mark.parametrize("before, tagged", [(None, True), ("lost+found", True), ("thesis", False)])
def test_backups_skip_the_folder_unless_it_held_other_files(machine, before, tagged):
    if before:
        (machine.cache / before).mkdir(parents=True)
    fake.use(machine).shimmed(DOORS / "linked")
    archived = machine.alone("tar", "--exclude-caches-all", "-cvf", "backup.tar", machine.cache).stdout
    assert machine.entries() and ("entries" in archived) != tagged


def test_the_default_folder_is_tagged_even_if_it_is_not_new(machine):
    folder = machine.home / ".cache/clshim"
    (folder / "entries").mkdir(parents=True)
    fake.use(machine).shimmed(DOORS / "linked", CLSHIM_CACHE_DIR=None)
    assert (folder / "CACHEDIR.TAG").read_text().startswith(SIGNATURE)
