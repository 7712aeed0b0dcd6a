"""`run --stats`, the counters' files, `remove`, and the limit of `list`."""
import os
import pty
import signal
import subprocess

import pytest

import fake
from common.builds import APP, MANY, SOURCE, paused
from machine import CLSHIM


@pytest.fixture(autouse=True)
def quick_driver(machine):
    fake.use(machine)


def summary(machine, *command, **options):
    return machine.clshim("run", "--stats", "--", *command, **options).stderr


def test_run_stats_counts_its_own_processes_and_no_others(machine):
    said = summary(machine, MANY, 2)
    assert said.startswith("clshim: 0 hits, 2 misses, 0 bypasses, 0 failed, 2 compiled, ")
    beside, failing = f"env -u CLSHIM_RUN_FILE {MANY} 9", f"TEST_PRELUDE='#error' {MANY} 1 2>&-"
    said = summary(machine, "sh", "-c", f"{MANY} 3; {beside}; cd /; {failing}; true")
    assert said.startswith("clshim: 2 hits, 1 miss, 0 bypasses, 1 failed, 2 compiled, ")
    assert machine.stats()["compiled"] == 2 + 2 + 6


def test_run_stats_explains_bypasses_and_needs_no_cache(machine):
    said = summary(machine, MANY, 2, CLSHIM_CACHE="off", TMPDIR=machine.work).splitlines()
    assert said == ["clshim: 0 hits, 0 misses, 2 bypasses, 0 failed, 2 compiled, 0 ns saved",
                    "clshim: 2 x cache-off: `CLSHIM_CACHE` is `off`. Unset it."]
    assert not machine.cache.exists() and not list(machine.work.iterdir())
    assert "TMPDIR" in summary(machine, MANY, 1, TMPDIR="/proc/none", status=1)


def test_a_run_inside_another_counts_for_both(machine):
    inner, outer = summary(machine, "sh", "-c", f"{MANY} 1; {CLSHIM} run --stats {MANY} 3").splitlines()
    assert inner.startswith("clshim: 1 hit, 2 misses") and outer.startswith("clshim: 1 hit, 3 misses")


def test_run_stats_keeps_the_status_and_signals(machine):
    assert "1 miss" in summary(machine, APP, SOURCE, "-DVALUE=1", "crash", status=-signal.SIGKILL)
    assert "0 hits" not in summary(machine, "no-such-program", status=127)
    machine.alone("env", "--ignore-signal=CHLD", CLSHIM, "run", "--stats", "sh", "-c", "exit 7", status=7)
    with paused(machine, CLSHIM, "run", "--stats", MANY, 1, "pause", LD_PRELOAD=None) as process:
        process.terminate()
        assert process.wait() == -signal.SIGTERM


def test_a_file_that_is_not_a_runs_is_left_alone(machine):
    copy = machine.work / "copy"
    machine.clshim("run", "--stats", "sh", "-c", f'head -c "$(wc -c < $CLSHIM_RUN_FILE)" /dev/zero > {copy}')
    machine.shimmed(MANY, 1, CLSHIM_RUN_FILE=copy)
    assert set(copy.read_bytes()) == {0}


def test_counters_of_a_newer_version_survive(machine):
    machine.shimmed(MANY, 1)
    (file,) = machine.cache.glob("counters/*")
    file.write_text(file.read_text() + "novel 5\nbypasses 4\nbypass.novel-reason 4\n")
    machine.shimmed(MANY, 1, TEST_PRELUDE="// __DATE__\nconstant char when[] = __DATE__;")
    assert "novel 5\n" in file.read_text()
    assert "novel-reason    4\n" in machine.clshim("stats").stdout
    assert machine.stats()["bypass_reasons"] == {"time-macro": 1, "novel-reason": 4}


def test_remove_takes_keys_as_typed_and_removes_all_or_nothing(machine):
    machine.shimmed(MANY, 20)
    keys = [row.split()[0] for row in machine.clshim("list").stdout.splitlines()[1:]]
    shared = next(key[0] for key in keys if sum(other[0] == key[0] for other in keys) > 1)
    assert "several keys" in machine.clshim("remove", keys[0], shared, status=1).stderr
    assert "no entry" in machine.clshim("remove", keys[0], "0" * 32, status=1).stderr
    assert "not a key" in machine.clshim("remove", keys[0], "../x", status=2).stderr
    machine.clshim("remove", status=2)
    assert len(machine.entries()) == 20
    removed = machine.json("remove", keys[0], f" {keys[1][:12].upper()}\r", keys[0])
    assert (removed["entries_removed"], removed["entries"]) == (2, 18)
    assert {path.name for path in machine.entries()} == set(keys[2:])
    sizes = [path.stat().st_size for path in machine.entries()]
    assert removed["bytes"] == sum(sizes)
    in_blocks = sum(size + -size % 4096 for size in sizes)
    assert int((machine.cache / "usage").read_text().split()[-1]) == in_blocks
    assert summary(machine, MANY, 20).startswith("clshim: 18 hits, 2 misses")


def test_list_is_limited_on_a_terminal_or_when_asked(machine):
    machine.shimmed(MANY, 60)
    every = machine.json("list")["entries"]
    assert {entry["application"] for entry in every} == {"build_many"}
    assert " build_many " in machine.clshim("list").stdout
    assert len(every) == 60 and len(machine.clshim("list").stdout.splitlines()) == 61
    assert machine.json("list", "--limit", " 2") == {"entries": every[:2], "total": 60}
    assert "and 58 more" in machine.clshim("list", "-n2").stdout
    machine.clshim("list", "--limit", "0", status=2)
    for options, last in ([], b"and 10 more"), (["--limit=ALL"], every[-1]["key"].encode()):
        screen, terminal = pty.openpty()
        with subprocess.Popen([CLSHIM, "list", *options], env=machine.environment(), stdout=terminal):
            os.close(terminal)
            shown = b""
            while last not in shown:
                shown += os.read(screen, 4096)
        os.close(screen)
