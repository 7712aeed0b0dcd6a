"""What users stored with the last release opens whole: cache folders, bundles, remote entries and traces."""
import json
import shutil

import pytest

import fake
from documents import changed_values
from machine import on, program
from s3_server import S3, Prefix
from servers import Nginx, Redis, make_key_file

# The drivers on which a key of the last release could give a wrong result, and has changed for that reason.
CORRECTED_KEYS = {
    "pocl": "the key left out its bundled headers and built-in functions",
    "intel": "the key left out its built-in functions",
}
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
def test_a_cache_folder(machine, old, driver):
    select(driver, machine, old)
    printed = application(old)
    listed = old.json("list")["entries"]
    assert len(listed) >= 4
    assert_opens(machine, len(listed))
    for command in ["list"], ["stats"], ["explain"], *(["show", entry["key"]] for entry in listed):
        assert changed_values(old.json(*command), machine.json(*command)) == {}, command
        assert machine.clshim(*command).stdout

    machine.stats()
    machine.shimmed(program("launch_source"), KERNEL, "-DVALUE=1", CLSHIM_CACHE="readonly")
    assert machine.stats()["hits"] == (driver not in CORRECTED_KEYS), machine.log.read_text()
    machine.empty_driver_caches()
    assert_hits_after_warm(machine, printed)


@pytest.mark.parametrize("authenticated", [False, True])
def test_a_bundle(machine, old, authenticated):
    select("fake", machine, old)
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
def test_remote_entries(machine, old, kind):
    select("fake", machine, old)
    with kind(machine.root / "server") as server:
        key_file = make_key_file(machine.root / "key")
        remote = {"CLSHIM_REMOTE": server.url(), "CLSHIM_REMOTE_KEY_FILE": key_file}
        printed = application(old, **remote)
        stored = [path.read_bytes() for path in old.entries()]
        assert len(server.names()) == len(stored) >= 4
        shutil.rmtree(machine.cache)
        assert application(machine, **remote) == printed
        if kind is Redis:
            assert {server.cli("TTL", name) for name in server.names()} == {b"-1"}, "they still never expire"
    stats = machine.stats()
    assert (stats["remote_hits"], stats["misses"]) == (len(stored), 0), machine.log.read_text()
    assert [path.read_bytes() for path in machine.entries()] == stored


@pytest.mark.needs("s3")
def test_remote_entries_that_were_copied_to_a_bucket(machine, old):
    select("fake", machine, old)
    machine.env["CLSHIM_REMOTE_KEY_FILE"] = make_key_file(machine.root / "key")
    with Nginx(machine.root / "nginx") as nginx, S3(machine.root / "s3") as s3:
        printed, bucket = application(old, CLSHIM_REMOTE=nginx.url()), Prefix(s3, "copied")
        for name in nginx.names():
            bucket.put(name, nginx.get(name))
        shutil.rmtree(machine.cache)
        assert application(machine, CLSHIM_REMOTE=bucket.url(), **bucket.variables) == printed
    stats = machine.stats()
    assert (stats["remote_hits"], stats["misses"]) == (len(nginx.names()), 0), machine.log.read_text()


def as_corrected(report):
    """Waiting for a kernel in a blocking transfer counted as transferring, a hit had the reason of the
    miss before it, and there were fewer findings."""
    report = json.loads(json.dumps(report))
    report["builds"]["reasons"] = [row for row in report["builds"]["reasons"]
                                   if not row["reason"].startswith("hit")]
    for calls in report["calls"], *(process["calls"] for process in report["processes"]):
        calls["transfer_and_wait_ns"] = calls.pop("transfer_ns") + calls.pop("wait_ns")
    report["findings"] = [finding for finding in report["findings"] if finding["id"] not in (
        "uncached-build", "unused-kernels")]
    return report


def test_a_trace(machine, old, lttng):
    with lttng.session() as session:
        old.shimmed(program("trace_commands"), wait=False, **lttng.variables("device"))
        for mode in "host", "sampled", "device":
            old.shimmed(program("trace_launches"), "k", 1000, **lttng.variables(mode))
    old.wait()
    before = old.json("report", session.folder)
    assert before["launches"] > 3000 and before["transfers"] and len(before["processes"]) == 4
    after = machine.json("report", session.folder)
    assert changed_values(as_corrected(before), as_corrected(after)) == {}
    assert after["builds"]["hits"] == 2 and after["builds"] == as_corrected(after)["builds"]
    timelines = [one.clshim("timeline", session.folder, "-o", "-").stdout for one in (old, machine)]
    assert set(changed_values(*map(json.loads, timelines)).values()) <= {("absent", "")}
    (machine.work / "saved.json").write_text(json.dumps(before))
    machine.clshim("diff", "saved.json", session.folder)
