"""What users stored with an earlier release opens whole: cache folders, bundles and remote entries.

Their entries may hold wrong code, so none is served. `clshim warm` makes them again."""
import shutil

import pytest

import fake
from documents import changed_values
from machine import on, program
from servers import Nginx, Redis, make_key_file

KERNEL = "kernel void k(global int *out) { out[0] = VALUE; }\n"


def select(driver, *machines):
    for machine in machines:
        machine.use(fake.driver() if driver == "fake" else driver)


def application(machine, **variables):
    """Builds a plain source and one with a header, and compiles and links. Returns all that it printed."""
    commands = [(program("launch_source"), KERNEL, "-DVALUE=1", 4),
                (program("launch_source"), '#include "value.h"\n' + KERNEL, "-I.", 4),
                (program("api"), "compile_and_link")]
    if not (machine.work / "value.h").exists():
        (machine.work / "value.h").write_text("#define VALUE 2\n")
    return [machine.shimmed(*command, **variables).stdout for command in commands]


def assert_opens(machine, count):
    assert machine.json("verify")["valid"] == len(machine.entries()) == count


def assert_hits_after_warm(machine, printed):
    assert machine.json("warm")["failed"] == 0
    machine.stats()
    assert application(machine) == printed
    stats = machine.stats()
    assert stats["hits"] > 0 and stats["misses"] == stats["bypasses"] == 0, machine.log.read_text()


@on("fake", "pocl", "intel", "rusticl")
def test_a_cache_folder(machine, each_old, driver):
    select(driver, machine, old := each_old)
    printed = application(old)
    listed = old.json("list")["entries"]
    assert len(listed) >= 4
    assert_opens(machine, len(listed))
    for command in ["list"], ["stats"], ["explain"], *(["show", entry["key"]] for entry in listed):
        assert changed_values(old.json(*command), machine.json(*command)) == {}, command
        assert machine.clshim(*command).stdout

    machine.stats()
    machine.shimmed(program("launch_source"), KERNEL, "-DVALUE=1", CLSHIM_CACHE="readonly")
    assert machine.stats()["hits"] == 0
    assert all(entry["outdated"] for entry in machine.json("list")["entries"])
    assert "(outdated: run `clshim warm`)" in machine.clshim("list").stdout
    machine.empty_driver_caches()
    assert_hits_after_warm(machine, printed)


def test_explain_blames_the_upgrade_and_not_the_device(machine, old):
    select("fake", machine, old)
    for node in old, machine:
        node.shimmed(program("launch_source"), KERNEL, "-DVALUE=1")
    (cause,) = machine.json("explain")["builds"][-1]["causes"]
    assert "another release" in cause and "clshim warm" in cause


@pytest.mark.parametrize("authenticated", [False, True])
def test_a_bundle(machine, each_old, authenticated):
    select("fake", machine, old := each_old)
    secret = {"CLSHIM_REMOTE_KEY_FILE": make_key_file(machine.root / "key")} if authenticated else {}
    printed = application(old)
    stored = [path.read_bytes() for path in old.entries()]
    old.clshim("export", "bundle", **secret)
    shutil.rmtree(machine.cache)
    assert machine.json("import", "bundle", **secret)["authenticated"] == authenticated
    assert_opens(machine, len(stored))
    assert [path.read_bytes() for path in machine.entries()] == stored
    assert_hits_after_warm(machine, printed)


@pytest.mark.parametrize("kind", [Redis, Nginx])
def test_both_releases_share_a_server(machine, old, kind):
    """fleet/test_remote.py has the reading of the old format."""
    select("fake", machine, old)
    with kind(machine.root / "server") as server:
        machine.env |= {"CLSHIM_REMOTE": server.url(),
                        "CLSHIM_REMOTE_KEY_FILE": make_key_file(machine.root / "key")}
        printed = application(old)
        stored = {name: server.get(name) for name in server.names()}
        for node, is_new in (machine, True), (old, False), (machine, False):
            shutil.rmtree(machine.cache)
            assert application(node) == printed
            stats = machine.stats()
            assert stats["misses" if is_new else "remote_hits"] == len(stored)
        assert len(stored) >= 4 and all(server.get(name) == entry for name, entry in stored.items())
