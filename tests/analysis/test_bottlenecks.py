"""Real runs whose cause of slowness is known get its verdict: in JSON, in the text and in a browser."""
import signal

import pytest

from browser import browse
from drivers import ROOT
from machine import on, program
from test_sites import lines_of

LINES = lines_of((ROOT / "tests/analysis/programs/bottlenecks.c").read_text())


def place(mark):
    return f"bottlenecks.c:{LINES[mark]}"


def traced(machine, case, bound, status=0):
    """The report, and the time that the program itself measured."""
    done = machine.clshim("trace", "-o", "trace", "--", program("bottlenecks"), case, status=status)
    report = machine.json("report", "trace")
    message = report["verdict"]["message"]
    assert report["verdict"]["bound"] == bound, message
    assert message in done.stderr and machine.clshim("report", "trace").stdout.startswith(message)
    assert browse(machine, 'texts("main > :first-child .message")') == [message.replace("`", "")]
    return report, int(done.stdout or 0)


def fill_the_cache(machine, case):
    machine.shimmed(program("bottlenecks"), case)


@on("intel")
def test_kernels_of_one_name(machine, driver):
    fill_the_cache(machine.use(driver), "same-name")
    report, own_ns = traced(machine, "same-name", "device")
    heavy, *others = report["kernels"][0]["variants"]
    assert (heavy["global"], heavy["local"], heavy["device_ns"]) == ([16384], [32], own_ns)
    assert heavy["limits"]["max_group"] >= 32 and len({row["program"] for row in others}) == 2
    message = report["verdict"]["message"]
    assert f"`advance` (program {heavy['program'][:4]}, 16384 items in groups of 32)" in message
    assert place("heavy") in message
    source, = report["builds"]["sources"]
    assert source["kernels"] == ["advance"]
    assert [row["differs"] for row in source["programs"]] == ["-DROUNDS=1", "-DROUNDS=1500"]


def test_a_slow_host(machine):
    fill_the_cache(machine, "slow-host")
    report, own_ns = traced(machine, "slow-host", "host")
    largest = report["idle"][0]
    assert largest["cause"] == "host-work" and own_ns <= largest["total_ns"] <= report["device"]["idle_ns"]
    assert f"between {place('before')} and {place('after')}" in report["verdict"]["message"]
    assert "host-work" in [finding["id"] for finding in report["findings"]]


@on("pocl", "intel")
def test_reads_that_wait_for_a_user_event(machine, driver):
    report, _ = traced(machine.use(driver), "user-event", "host")
    assert report["idle"][0]["cause"] == "user-event"
    assert f"at {place('read')}, until it is set at {place('set')}" in report["verdict"]["message"]
    assert "small-transfers" not in [finding["id"] for finding in report["findings"]]


def test_a_kernel_that_never_ends(machine):
    report, _ = traced(machine, "endless", "device", status=-signal.SIGALRM)
    assert [(row["kernel"], row["wait"]) for row in report["unfinished"]] == [
        ("advance", None), (None, "finish")]
    assert f"from {place('endless')}, never ended" in report["verdict"]["message"]
    assert not report["complete"] and "uncached-build" not in [one["id"] for one in report["findings"]]


@pytest.mark.slow
def test_the_hang_ends_with_its_process_though_a_script_goes_on(machine):
    machine.clshim("trace", "-o", "trace", "--", "sh", "-c", f"{program('bottlenecks')} endless; sleep 5")
    report = machine.json("report", "trace")
    assert report["unfinished"][0]["hung"]
    assert report["start_ns"] + report["duration_ns"] < report["ended"]["at_ns"] - 10**9


@pytest.mark.parametrize("twice", [(2000, 50, 400_000, 0), (1000, 50, 800_000, 0)],
                         ids=["launches", "kernel"])
def test_diff_catches_twice_the_work(machine, twice):
    machine.shimmed(program("paced"), 1, 1, 1, 0)
    for name, work in ("before", (1000, 50, 400_000, 0)), ("after", twice):
        machine.clshim("trace", "--no-report", "-o", name, "--", program("paced"), *work)
    assert machine.json("diff", "before", "after", status=1)["regressions"] > 0
    assert "REGRESSED" in machine.clshim("diff", "before", "after", status=1).stdout
