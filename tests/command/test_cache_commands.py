"""stats, list, show, verify, prune, clear, explain, doctor and warm, on a real driver."""
import os
import pty
import shutil
import subprocess
import time

import pytest

from common.builds import APP, SOURCE, build, outcomes
from machine import CLSHIM, on

DAY = 86400


@pytest.fixture(autouse=True)
def quick_driver(machine):
    machine.use("rusticl")


def last_causes(machine):
    return machine.json("explain")["builds"][-1]["causes"]


def test_commands_work_on_a_cache_that_does_not_exist_and_do_not_create_it(machine):
    for name in ("stats", "list", "verify", "prune", "clear", "explain", "warm"):
        machine.clshim(name)
        machine.json(name)
    machine.clshim("wait")
    assert not machine.cache.exists()


def test_commands_refuse_a_cache_that_others_can_write_to(machine):
    build(machine)
    machine.cache.chmod(0o777)
    for name in ("stats", "list", "verify", "prune", "clear", "explain", "warm"):
        assert "other users can write" in machine.clshim(name, status=1).stderr
    assert len(machine.entries()) == 1


def test_stats_count_and_reset(machine):
    build(machine, 1, 1, 1, 1)
    build(machine)
    build(machine, "sizeof(__DATE__)")
    build(machine, "undeclared", status=1)
    assert "time-macro" in machine.clshim("stats").stdout
    stats = machine.stats()
    assert [stats[name] for name in ("hits", "misses", "bypasses", "errors")] == [1, 1, 1, 1]
    assert stats["bypass_reasons"] == {"time-macro": 1} and stats["kernels_recycled"] == 2
    assert stats["entries"] == 1 and stats["bytes"] == machine.entries()[0].stat().st_size
    assert outcomes(machine) == {} and machine.stats()["entries"] == 1


def test_list_and_show_keep_odd_text_as_text(machine):
    (machine.work / "v.h").write_text("#define FROM_HEADER 2\n")
    source = '#include "v.h"\n// \x1b[2J é\n' + SOURCE.replace("VALUE", "FROM_HEADER")
    build(machine.use("pocl"), options='-DQUOTE="<b>"', source=source)
    (entry,) = machine.json("list")["entries"]
    assert (entry["kernels"], entry["options"]) == (["k"], '-DVALUE=1 -DQUOTE="<b>"')
    assert entry["key"] in machine.clshim("list").stdout
    shown = machine.json("show", entry["key"][:6].upper())
    assert [os.path.normpath(path) for path in shown["headers"]] == ["v.h"]
    assert shown["source"] == machine.clshim("show", "--source", entry["key"]).stdout
    assert "v.h" in machine.clshim("show", entry["key"]).stdout
    assert "no entry" in machine.clshim("show", "0" * 32, status=1).stderr
    assert "not a key" in machine.clshim("show", "../x", status=2).stderr


def test_verify_finds_and_removes_damage(machine):
    build(machine, 1)
    build(machine, 2)
    assert machine.json("verify")["valid"] == 2
    victim = machine.entries()[0]
    victim.write_bytes(victim.read_bytes()[:-1])
    assert machine.json("verify", status=1)["damaged"] == [victim.name]
    assert "damaged" in machine.clshim("list").stdout
    assert machine.json("verify", "--remove")["removed"] == 1
    assert len(machine.entries()) == 1


def test_the_limit_evicts_what_was_used_least_recently(machine):
    build(machine, 1)
    limit = int(-(-machine.entries()[0].stat().st_size // 4096) * 4096 * 3.9)
    for value in (2, 3, 1, 4):
        build(machine, value, CLSHIM_CACHE_MAX_SIZE=limit)
    assert machine.stats()["bytes"] <= limit
    kept = {entry["options"] for entry in machine.json("list")["entries"]}
    assert kept == {"-DVALUE=1", "-DVALUE=3", "-DVALUE=4"}


def test_every_spelling_of_a_time_is_read_and_no_other(machine):
    build(machine, 1)
    for days in "7", " 7 ", "+7", "7d", "7 DAY", ".5", "1e30", "inf":
        assert machine.json("prune", "--unused", days)["entries"] == 1, days
    for days in "", "-1", "nan", "days", "3m", "12h", "7 days ago":
        assert "--unused takes" in machine.clshim("prune", "--unused", days, status=2).stderr, days
    for timeout in "60", "6e1", "60000 MS", "6e7us", "6e10ns", "60 sec", "1min", ".1 hours", "1d", "1 week":
        machine.clshim("wait", "--timeout", timeout)
    for timeout in "", "+1", " -0", "inf", "s", "1 mile", "1e30", "2 weeks":
        assert "--timeout takes" in machine.clshim("wait", "--timeout", timeout, status=2).stderr, timeout


def test_prune_by_age_and_size_and_orphans(machine):
    for value in (1, 2, 3):
        build(machine, value)
    orphan, fresh = machine.cache / "tmp" / ("a" * 16), machine.cache / "tmp" / ("b" * 16)
    for path in (orphan, fresh):
        path.write_text("half an entry")
    for path in (orphan, machine.entries()[0]):
        os.utime(path, (time.time() - 10 * DAY,) * 2)
    scratch = machine.cache / "tmp/clshim-job-killed"
    scratch.mkdir()
    (scratch / "lock").touch()
    pruned = machine.json("prune", "--unused", "7 days")
    assert not scratch.exists()
    assert (pruned["entries_removed"], pruned["orphans_removed"], fresh.exists()) == (1, 1, True)
    machine.clshim("prune", CLSHIM_CACHE_MAX_SIZE="lots", status=1)
    machine.clshim("prune", "--unused", "7 weeks", status=2)
    assert machine.json("prune", "--max-size", pruned["bytes"] - 1)["entries"] == 1


def test_clear_leaves_files_that_are_not_ours(machine):
    build(machine)
    theirs = [machine.cache / folder / "notes.txt" for folder in (".", "drivers", "pending", "entries")]
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert machine.json("clear")["entries_removed"] == 1
    assert not machine.entries() and all(path.exists() for path in theirs)


@pytest.mark.slow
def test_explain_names_what_changed(machine):
    header = machine.work / "inc/a.h"
    header.parent.mkdir()
    header.write_text("// one\n")
    same = {"source": "#include <a.h>\n" + SOURCE, "options": "-Iinc"}
    build(machine, **same)
    assert last_causes(machine) == ["first build of this source"]
    header.write_text("// two\n")
    build(machine, **same)
    assert last_causes(machine) == ["header inc/a.h changed"]
    build(machine, 2, **same)
    assert last_causes(machine) == ['options changed from "-DVALUE=1 -Iinc" to "-DVALUE=2 -Iinc"']
    build(machine, 2, **same, CLSHIM_KEY_ENV="MODE -*", MODE="fast")
    assert last_causes(machine) == ["variable MODE is new"]
    build(machine, 2, **(same | {"source": same["source"] + "\n"}))
    assert last_causes(machine) == ["source changed"]
    machine.clshim("prune", "--max-size", "0")
    build(machine, 2, **same)
    assert "evicted" in last_causes(machine)[0]
    build(machine.use("pocl"), 2, **same)
    assert last_causes(machine)[0].startswith("driver changed")
    build(machine.use("rusticl"), "sizeof(__TIME__)")
    assert "__TIME__" in machine.clshim("explain", "--last", "1").stdout


def test_doctor_names_problems_and_fixes(machine):
    def problems(**variables):
        checks = machine.json("doctor", status=1, **variables)["checks"]
        return {check["subject"]: check["fix"] for check in checks if check["status"] == "problem"}

    assert "llvmpipe" in machine.clshim("doctor").stdout
    assert "pocl-opencl-icd" in problems(OCL_ICD_VENDORS=machine.work)["driver"]
    (machine.work / "gone.icd").write_text("libgone.so\r\n")
    assert "libgone.so" in machine.clshim("doctor", status=1, OCL_ICD_VENDORS=machine.work).stdout
    assert "CLSHIM_CACHE_DIR" in problems(CLSHIM_CACHE_DIR="/proc/none")["cache"]
    assert list(problems(CLSHIM_REMOTE="redis://127.0.0.1:1")) == ["remote"]
    machine.cache.chmod(0o777)
    assert "CLSHIM_SHARED_DIRS" in problems()["cache"]


@on("pocl", "intel")
@pytest.mark.slow
def test_warm_makes_the_first_run_on_a_new_driver_a_hit(machine, driver):
    (machine.work / "v.h").write_text("#define FROM_HEADER 7\n")
    same = {"source": '#include "v.h"\n' + SOURCE, "options": "-I."}
    build(machine, "FROM_HEADER", **same)
    build(machine, 2, CLSHIM_KEY_ENV="MODE", MODE="fast")
    machine.use(driver).stats()
    elsewhere = ("env", "-C", machine.home, CLSHIM)
    assert "Built: 2." in machine.alone(*elsewhere, "warm").stdout
    assert machine.json("warm") == {"recipes": 4, "built": 0, "up_to_date": 4, "unsuited": 0, "failed": 0}
    assert build(machine, "FROM_HEADER", **same) == ["7"]
    assert build(machine, 2, CLSHIM_KEY_ENV="MODE", MODE="fast") == ["2"]
    assert outcomes(machine) == {"hits": 2}


def test_warm_shows_progress_on_a_terminal_and_reports_what_it_cannot_build(machine):
    (machine.work / "inc").mkdir()
    (machine.work / "inc/v.h").write_text("\n")
    build(machine, source="#include <v.h>\n" + SOURCE, options="-Iinc")
    shutil.rmtree(machine.work / "inc")
    screen, terminal = pty.openpty()
    done = subprocess.run([CLSHIM, "warm"], env=machine.environment(), stderr=terminal, stdout=terminal)
    os.close(terminal)
    shown = b""
    while b"Failed" not in shown:
        shown += os.read(screen, 4096)
    os.close(screen)
    assert done.returncode == 1 and b"#] 1/1" in shown and b"v.h" in shown


def test_modes(machine):
    assert build(machine, CLSHIM_CACHE="readonly") == build(machine, CLSHIM_CACHE="off") == ["1"]
    assert machine.shimmed(APP, SOURCE, "-DVALUE=1", 1, CLSHIM_DISABLE="yes").stderr == ""
    assert not machine.cache.exists()
    build(machine)
    build(machine, CLSHIM_CACHE="refresh")
    build(machine, CLSHIM_CACHE="readonly")
    build(machine, 1, 1, 1, CLSHIM_POOL="off")
    assert machine.json("stats")["kernels_recycled"] == 0
    assert outcomes(machine) == {"misses": 2, "hits": 2}
