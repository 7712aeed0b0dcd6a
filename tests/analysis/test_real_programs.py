"""Reports on what the shim and LTTng record of real programs on real drivers."""
import json
import math
import re
import socket
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from pytest import approx

from apps.applications import APPLICATIONS, PROGRAMS
from lttng_daemon import UNPRIVILEGED, Daemon, wait_until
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
    found = trace(machine, daemon, program("habits"), "first-launch", mode=mode)[0]["findings"]
    finding, = (one for one in found if one["id"] != "uncached-build")
    assert finding["id"] == "first-launch" and finding["sites"][0]["file"].endswith("habits.c")
    # A finding needs a tenth of the run. In a run of this length the compile would still be one, and a first
    # launch that a busy machine holds up for less than two thirds of that time is not.
    idle_ms = 6 * finding["at_stake_ns"] // 10**6
    machine.empty_driver_caches()
    report, _, _ = trace(machine, daemon, program("habits"), "first-launch", mode=mode, TEST_IDLE_MS=idle_ms)
    assert report["launches"] == 20 and report["findings"] == []


@on("pocl", "intel")
def test_a_healthy_program_gets_no_finding(warm, daemon, driver):
    warm.use(driver).shimmed(program("habits"), "first-launch")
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
    kernels = report["kernels"]
    assert report["events"] == len(events) and device
    assert {row["name"]: row["launches"] for row in kernels} == Counter(one.kernel
                                                                        for one in launches.values())
    assert {row["name"]: row["host"]["total_ns"] for row in kernels if row["host"]} == host
    timed = {row["name"]: row["device"]["total_ns"]
             for row in kernels if row["device"] and not row["estimated"]}
    assert timed and timed.items() <= device.items()
    assert report["builds"]["count"] == sum(event.event == "build" for event in events)
    if expected:
        assert expected in [finding["id"] for finding in report["findings"]]
    text = machine.clshim("report", session.folder, "--all").stdout
    assert re.search(f"^{kernels[0]['name']}\\b", text, re.M)
    timeline = json.loads(machine.clshim("timeline", session.folder, "-o", "-").stdout)["traceEvents"]
    assert sum(event["ph"] == "f" for event in timeline) == sum(event.event == "device" for event in events)


def test_sites_of_a_header_library_are_the_applications_own_lines(machine, daemon):
    report, _, _ = trace(machine, daemon, *APPLICATIONS["viennacl"][0])
    lines = (PROGRAMS / "viennacl_heat.cpp").read_text().splitlines()
    assert {Path(site["file"]).name for site in report["sites"]} == {"viennacl_heat.cpp"}
    busiest = max(report["kernels"], key=lambda kernel: kernel["launches"])
    site, = busiest["sites"]
    assert site["function"].startswith("plate::spread") and "linalg::solve" in lines[site["line"] - 1]
    assert report["pool"]["never_launched"] > len(report["kernels"])


def free_ports(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def test_what_a_relay_daemon_collected_from_a_rotated_session(warm, daemon):
    control, data, live = (f"tcp://127.0.0.1:{port}" for port in free_ports(3))
    folder = daemon.home / "relayed"
    relay = subprocess.Popen(["lttng-relayd", "-C", control, "-D", data, "-L", live, "-o", folder],
                             env=daemon.env, cwd="/", stdin=subprocess.DEVNULL, **UNPRIVILEGED)
    try:
        wait_until((daemon.home / f".lttng/relayd/health-{relay.pid}").exists, "the relay daemon starts")
        daemon.run("create", "job", f"--ctrl-url={control}", f"--data-url={data}")
        wait_until(lambda: daemon.run("enable-event", "-u", "-s", "job", "clshim:*",
                                      check=False).returncode == 0,
                   "the relay daemon listens")
        daemon.run("start", "job")
        for _ in range(2):
            warm.use("pocl").shimmed(program("habits"), "first-launch", **daemon.variables("device"))
            daemon.run("rotate", "job")
        daemon.run("destroy", "job")
    finally:
        relay.terminate()
        relay.wait()
    report = warm.json("report", folder)
    assert len(list(folder.rglob("metadata"))) > 1 and report["hosts"] == [socket.gethostname()]
    assert [process["launches"] for process in report["processes"]] == [20, 20]
    assert report["kernels"][0]["timed"] == 40 and report["notes"] == []


def test_a_session_that_still_runs_is_not_called_damaged(warm, daemon):
    with daemon.session() as session:
        warm.use("pocl").shimmed(program("habits"), "first-launch", **daemon.variables("device"))
        done = warm.clshim("report", session.folder, status=1)
    assert "still" in done.stderr and "damaged" not in done.stderr
    assert warm.json("report", session.folder)["launches"] == 20
