"""Reports on what the shim and LTTng record of real programs on real drivers."""
import json
import math
import re
from collections import Counter

import pytest
from pytest import approx

from apps.applications import APPLICATIONS
from lttng_daemon import Daemon
from machine import Machine, on, program

FAULTS = ["launch-bound", "sync-after-every-launch", "unchanged-args", "kernel-churn", "repeated-build",
          "small-transfers"]


@pytest.fixture(scope="module")
def daemon():
    started = Daemon().start()
    yield started
    started.close()


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """Shared, so that each kernel is compiled once."""
    return Machine(tmp_path_factory.mktemp("warm"))


def trace(machine, daemon, *command, mode="device", **variables):
    """The report, the session, and what the program printed."""
    with daemon.session() as session:
        done = machine.shimmed(*command, **daemon.variables(mode), **variables)
    return machine.json("report", session.folder), session, done.stdout


def findings(machine, daemon, *arguments, **options):
    report, _, _ = trace(machine, daemon, program("habits"), *arguments, **options)
    return [finding["id"] for finding in report["findings"]]


@on("pocl", "intel")
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_gets_its_finding_and_its_mended_twin_does_not(warm, daemon, driver, fault):
    warm.use(driver).shimmed(program("habits"), fault, "mended")
    assert fault in findings(warm, daemon, fault)
    assert fault not in findings(warm, daemon, fault, "mended")


@pytest.mark.parametrize("mode", ["device", "sampled", "host"])
def test_pocl_compiling_at_the_first_launch_is_found_until_the_cache_has_it(machine, daemon, mode):
    cold, _, _ = trace(machine, daemon, program("habits"), "first-launch", mode=mode)
    assert [finding["id"] for finding in cold["findings"]] == ["first-launch"]
    mended, _, _ = trace(machine, daemon, program("habits"), "first-launch", mode=mode)
    # On a loaded machine even a warm first launch can wait long enough to be reported.
    assert mended["first_launch_extra_ns"] < cold["first_launch_extra_ns"] / 2


@on("pocl", "intel")
def test_a_healthy_program_gets_no_finding(warm, daemon, driver):
    warm.use(driver).shimmed(program("habits"), "healthy")
    for mode in "device", "sampled", "host":
        assert findings(warm, daemon, "healthy", mode=mode) == []


@on("pocl", "intel")
def test_device_times_agree_with_the_applications_own_events(warm, daemon, driver):
    report, _, printed = trace(warm.use(driver), daemon, program("habits"), "own-times")
    first, *later = map(int, printed.split())
    kernel, = report["kernels"]
    assert kernel["first"]["device_ns"] == first and kernel["device"]["total_ns"] == sum(later)
    for key, fraction in ("median_ns", 0.5), ("p99_ns", 0.99):
        assert kernel["device"][key] == approx(sorted(later)[math.ceil(fraction * len(later)) - 1], rel=0.016)


@pytest.mark.parametrize("name, expected", [
    ("clpeak", "sync-after-every-launch"), ("opencv", "kernel-churn"),
    pytest.param("openmm", None, marks=pytest.mark.needs("openmm"))])
def test_the_report_of_a_real_program_agrees_with_babeltrace(machine, daemon, name, expected):
    command, variables = APPLICATIONS[name]
    report, session, _ = trace(machine, daemon, *command, **variables)
    events = session.events()
    launches = {event.seq: event for event in events if event.event == "launch"}
    host, device = Counter(), Counter()
    for event in events:
        if event.event == "launch" and not event.first:
            host[event.kernel] += event.host_ns
        elif event.event == "device" and event.seq in launches and not launches[event.seq].first:
            device[launches[event.seq].kernel] += event.end - event.start
    kernels = [kernel for kernel in report["kernels"] if kernel["launches"]]
    assert report["events"] == len(events) and device
    assert {row["name"]: row["launches"] for row in kernels} == Counter(one.kernel for one in launches.values())
    assert {row["name"]: row["host"]["total_ns"] for row in kernels if row["host"]} == host
    assert all(row["device"]["total_ns"] == device[row["name"]]
               for row in kernels if row["device"] and not row["estimated"])
    assert report["builds"]["count"] == sum(event.event == "build" for event in events)
    assert expected in [None] + [finding["id"] for finding in report["findings"]]
    assert re.search(f"^{kernels[0]['name']}\\b", machine.clshim("report", session.folder).stdout, re.M)
    timeline = json.loads(machine.clshim("timeline", session.folder, "-o", "-").stdout)["traceEvents"]
    assert sum(event["ph"] == "f" for event in timeline) == sum(event.event == "device" for event in events)
