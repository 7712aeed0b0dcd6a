"""Which recipes `clshim warm` builds, and in how many processes. Also what counts as saved."""
import os
import re
import resource
import shutil
import signal
import subprocess
import time

import pytest

import fake
from ahead.guessing import until
from ahead.series import SERIES, SIX, counts, edit, remember
from drivers import BUILD
from machine import on, processes_with

DAY = 24 * 3600


@pytest.fixture
def quick(machine):
    edit(machine, 100)
    return machine.use(fake.driver())


def upgrade(machine, version="2.0", **knobs):
    machine.use(fake.driver(driver_version=version, **knobs))


def age(paths, days):
    for path in paths:
        os.utime(path, (time.time() - days * DAY,) * 2)


EXCLUSIVE_GPU = {"LD_LIBRARY_PATH": BUILD / "tests/nvml", "FAKE_COMPUTE_MODE": 3, "FAKE_COMPILE_US": 20000}


@pytest.mark.parametrize("words, variables, most", [
    (["--jobs=2"], {}, 2), ([], {"CLSHIM_JOBS": 1}, 1), ([], {"CLSHIM_JOBS": "off"}, 1),
    ([], EXCLUSIVE_GPU, 1)])
def test_a_few_processes_build_all(quick, words, variables, most):
    remember(quick, *SIX, "l7")
    upgrade(quick)
    quick.log.unlink()
    assert quick.json("warm", *words, **variables)["built"] == 8
    assert 1 <= len(set(re.findall(r"\[(\d+)\].*: stored", quick.log.read_text()))) <= most
    quick.shimmed(SERIES, *SIX, "l7")
    assert counts(quick) == {"hits": 8}


def test_a_driver_that_crashes_fails_one_recipe_and_leaves_no_core_file(quick):
    def allow_cores():
        resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)

    remember(quick, 1)
    upgrade(quick, stop_in_compile=1)
    with subprocess.Popen([quick.command, "warm"], env=quick.environment(), cwd=quick.home, text=True,
                          stderr=subprocess.PIPE, preexec_fn=allow_cores) as warm:
        [helper] = until(lambda: [path for path in processes_with(f"HOME={quick.home}")
                                  if "\nState:\tT" in (path / "status").read_text()])
        for blow in (signal.SIGSEGV, signal.SIGCONT):
            os.kill(int(helper.name), blow)
        assert "the driver crashed" in warm.stderr.read()
    assert warm.returncode == 1 and not list(quick.root.rglob("core*"))


@on("pocl", "pocl7")
@pytest.mark.slow
def test_on_pocl_builds_and_links_hit_afterwards(machine, driver):
    edit(machine.use(driver), 100)
    remember(machine, 1, "l2")
    edit(machine, 200)
    assert machine.json("warm")["built"] == 3
    assert machine.shimmed(SERIES, 1, "l2", wait=False).stdout.split() == ["201", "202"]
    assert counts(machine) == {"hits": 3}


def test_one_application(quick):
    other = shutil.copy(SERIES, quick.work / "My App")
    remember(quick, 1, 2)
    quick.shimmed(other, 3)
    upgrade(quick)
    assert quick.json("warm", "--app", " my app ")["built"] == 1
    assert quick.json("warm", "--app", SERIES)["built"] == 2
    assert "no entry was built by 'nobody'" in quick.clshim("warm", "--app=nobody").stderr


def test_since_goes_by_what_applications_used(quick):
    remember(quick, 1, 2)
    age(quick.entries(), 10)
    remember(quick, 3)
    upgrade(quick)
    yesterday = time.strftime("%Y-%m-%d", time.localtime(time.time() - DAY))
    for since, count in (("7d", 1), (" 2 Weeks", 3), (yesterday, 1), (f"{yesterday} 09:30", 1), ("11", 3),
                         ("12h", 1)):
        assert quick.json("warm", "--since", since)["recipes"] == count, since
    for wrong in ("soon", "-1d", "2999-01-01", "2026-13-01", ""):
        assert "--since takes" in quick.clshim("warm", "--since", wrong, status=2).stderr


def test_abandoned_edits_are_left_out(quick):
    for version in (1, 2, 3):
        remember(quick, 1, 2, TEST_EDIT_2=f"// {version}")
    upgrade(quick)
    assert "Built: 2." in (said := quick.clshim("warm").stdout) and "Left out 2 " in said
    quick.shimmed(SERIES, 1, 2, TEST_EDIT_2="// 3")
    assert counts(quick) == {"hits": 2}
    assert quick.json("warm", "--since=1d")["built"] == 2


def test_a_lone_program_counts_as_replaced_only_after_a_day(quick):
    remember(quick, 1, TEST_EDIT_1="// a")
    first = quick.entries()
    remember(quick, 1, TEST_EDIT_1="// b")
    assert quick.json("warm")["recipes"] == 2
    age(first, 2)
    assert quick.json("warm")["recipes"] == 1
    (quick.cache / "runs").unlink()
    assert quick.json("warm")["recipes"] == 2


def test_a_slow_warm_is_not_counted_as_saved(quick):
    remember(quick, 1)
    first = quick.json("show", quick.entries()[0].name)["build_ns"]
    upgrade(quick, compile_us=first // 1000 + 300000)
    quick.clshim("warm")
    assert len(quick.entries()) == 2
    assert max(quick.json("show", entry.name)["build_ns"] for entry in quick.entries()) == first


def test_stats_says_what_each_application_saved(slow):
    name = "my 100% äpp\n"
    other = shutil.copy(SERIES, slow.work / name)
    remember(slow, 1, 2, 3, FAKE_COMPILE_US=300000)
    for command in ((other, 1), (SERIES, 1, 2), (SERIES, 1, 2, 3)):
        slow.shimmed(*command)
    stats = slow.json("stats")
    saved = stats["saved_ns_by_application"]
    assert set(saved) == {name, SERIES.name} and sum(saved.values()) == stats["saved_ns"]
    assert re.search(r"saved .*\n  build_series .*\n  my 100% äpp\S+ ", slow.clshim("stats", "--zero").stdout)
    assert slow.json("stats")["saved_ns_by_application"] == {}
