"""Whatever happens to the cache, the application's result is right, and the cache heals."""
import os
import random
import shutil
import signal
import struct

import pytest

import fake
from common.scenario import (STEPS, assert_right_behind, compiles, expect, rest_of, running, straced,
                             until_pause)
from machine import program

VERSION_OFFSET = 8
# Root without the right to ignore permissions meets them as any user does.
AS_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


@pytest.fixture(autouse=True)
def on_the_fake_driver(machine):
    fake.use(machine)


def flip(data, offset):
    return data[:offset] + bytes([data[offset] ^ 0x10]) + data[offset + 1:]


def assert_heals(machine):
    machine.shimmed(STEPS, 1)
    fake.counts(machine)
    assert compiles(machine, 1) == 0
    machine.clshim("verify")


@pytest.mark.parametrize("damage", [
    pytest.param(lambda data: b"", id="empty"),
    pytest.param(lambda data: data[:20], id="cut-in-header"),
    pytest.param(lambda data: data[:len(data) // 2], id="cut-in-half"),
    pytest.param(lambda data: data[:-1], id="one-byte-short"),
    pytest.param(lambda data: data + b"\0", id="one-byte-long"),
    pytest.param(lambda data: bytes(len(data)), id="zeroed"),
    pytest.param(lambda data: flip(data, data.index(b"FAKEBIN") + 50), id="flipped-in-binary"),
])
def test_a_damaged_entry_is_a_miss_and_is_replaced(machine, damage):
    compiles(machine, 1)
    [entry] = machine.entries()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiles(machine, 1) for _ in range(2)] == [1, 0]


def test_no_flipped_bit_goes_unnoticed(machine):
    numbers = range(120)
    compiles(machine, *numbers)
    choose = random.Random(1)
    for index, entry in enumerate(machine.entries()):
        data = entry.read_bytes()
        entry.write_bytes(flip(data, index if index < 64 else choose.randrange(len(data))))
    assert compiles(machine, *numbers) == len(numbers)


def test_an_entry_from_a_newer_release_is_not_used(machine):
    compiles(machine, 1)
    [entry] = machine.entries()
    data = bytearray(entry.read_bytes())
    struct.pack_into("<I", data, VERSION_OFFSET, struct.unpack_from("<I", data, VERSION_OFFSET)[0] + 1)
    entry.write_bytes(data)
    assert compiles(machine, 1) == 1


def test_swapped_entries_are_misses(machine):
    compiles(machine, 1, 2)
    first, second = machine.entries()
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    assert [compiles(machine, 1, 2) for _ in range(2)] == [2, 0]


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to(path)],
                         ids=["pipe", "folder", "link-loop"])
def test_something_else_in_the_place_of_an_entry(machine, make):
    compiles(machine, 1)
    [entry] = machine.entries()
    entry.unlink()
    make(entry)
    assert [compiles(machine, 1, timeout=60) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("content", [b"", b"\xff" * 5000], ids=["empty", "garbage"])
def test_every_other_file_of_the_cache_may_be_damaged(machine, content):
    compiles(machine, 1)
    others = [path for path in machine.cache.rglob("*") if path.is_file() and path not in machine.entries()]
    assert others
    for path in others:
        path.write_bytes(content)
    assert [compiles(machine, 1, 2) for _ in range(2)] == [1, 0]
    assert machine.stats()["entries"] == 2


@pytest.mark.parametrize("call, error", [
    ("pwrite64", "ENOSPC"), ("pwrite64", "EDQUOT"), ("/^mkdir", "ENOSPC"), ("/^mkdir", "EROFS"),
    ("/^rename", "EIO"), ("fcntl", "ENOLCK"), ("/^unlink", "ESTALE"),
])
def test_a_file_system_that_fails(machine, call, error):
    options = ["-e", f"trace={call}", "-e", f"inject={call}:error={error}"]
    done, trace = straced(machine, options, STEPS, 1, 2, 1, timeout=60)
    assert any("INJECTED" in line for line in trace)
    assert (done.stdout, done.stderr) == (expect(machine, STEPS, 1, 2, 1), "")
    assert "unlink" in call or not list(machine.cache.glob("tmp/*"))
    assert_heals(machine)


@pytest.mark.parametrize("limit", [0, 100, 600])
def test_a_limit_on_file_size_does_not_kill_the_application(machine, limit):
    assert_right_behind(machine, ["prlimit", f"--fsize={limit}"], 1, 2, FAKE_REPORT=None)
    assert machine.entries() == []
    assert_heals(machine)


@pytest.mark.parametrize("call", ["pwrite64", "/^rename", "/^mkdir", "/^unlink", "fcntl"])
def test_killed_at_each_step_of_storing(machine, call):
    for nth in range(1, 100):
        shutil.rmtree(machine.cache, ignore_errors=True)
        options = ["-e", f"trace={call}", "-e", f"inject={call}:signal=KILL:when={nth}"]
        done, _ = straced(machine, options, STEPS, 1, status=None, FAKE_REPORT=None)
        if done.returncode == 0:
            break
        assert done.returncode == -signal.SIGKILL
        machine.clshim("verify")
        assert compiles(machine, 1, timeout=60) <= 1
        assert compiles(machine, 1) == 0
    assert nth > 1 and done.returncode == 0


@pytest.mark.parametrize("home", [None, "", "missing/home", "file"])
def test_no_usable_home(machine, home):
    (machine.work / "file").touch()
    (machine.work / "missing").mkdir(0o555)
    assert_right_behind(machine, AS_USER, 1, 1, HOME=home and machine.work / home, CLSHIM_CACHE_DIR=None)
    assert sorted(path.name for path in machine.work.rglob("*")) == ["file", "missing"]


def test_a_read_only_cache_still_gives_hits(machine):
    compiles(machine, 1)
    paths = [machine.cache, *machine.cache.rglob("*")]
    for path in paths:
        path.chmod(0o500 if path.is_dir() else 0o400)
    assert_right_behind(machine, AS_USER, 1, 2)
    assert fake.counts(machine)["compiles"] == 1
    assert sorted(machine.cache.rglob("*")) == sorted(paths[1:])


def test_the_cache_deleted_in_mid_run_comes_back(machine):
    steps = 1, "pause", 1, 2
    with running(machine, STEPS, *steps) as process:
        output = until_pause(process)
        shutil.rmtree(machine.cache)
        assert output + rest_of(process) == expect(machine, STEPS, *steps)
    fake.counts(machine)
    assert compiles(machine, 2) == 0


def test_the_cache_is_private_whatever_the_umask(machine):
    assert_right_behind(machine, ["sh", "-c", 'umask 0; exec "$@"', "sh"], 1)
    assert machine.entries() and machine.cache.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("mode", [0o777, 0o770, 0o1777], ids=oct)
def test_a_cache_that_others_can_write_to_is_refused_unless_named_as_shared(machine, mode):
    compiles(machine, 1)
    machine.cache.chmod(mode)
    done = machine.shimmed(STEPS, 1, 2)
    assert done.stdout == expect(machine, STEPS, 1, 2)
    assert done.stderr.count("\n") == 1 and str(machine.cache) in done.stderr
    assert fake.counts(machine)["binary_loads"] == 0 and len(machine.entries()) == 1
    assert [compiles(machine, 1, 2, CLSHIM_SHARED_DIRS=machine.cache) for _ in range(2)] == [1, 0]


def test_an_entry_that_others_can_write_to_is_not_used(machine):
    compiles(machine, 1)
    machine.entries()[0].chmod(0o666)
    assert [compiles(machine, 1) for _ in range(2)] == [1, 0]


def test_a_second_build_in_a_process_does_not_touch_the_disk(machine):
    for _ in ("cold", "warm"):
        _, trace = straced(machine, ["-e", "trace=%file,%desc"], STEPS, 1, "pause", 1, 1, "pause",
                           CLSHIM_LOG=None)
        first, last = (number for number, line in enumerate(trace) if '"paused' in line)
        assert any(str(machine.cache) in line for line in trace[:first])
        assert [line for line in trace[first:last] if not line.startswith(("write(1,", "read(0,"))] == []


def test_small_entries_count_as_the_blocks_that_they_take(machine):
    fake.use(machine).shimmed(program("build_many"), 40, CLSHIM_CACHE_MAX_SIZE="64K")
    assert 0 < sum(path.stat().st_blocks * 512 for path in machine.entries()) <= 64 << 10
