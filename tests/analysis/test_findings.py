"""Each rule on modelled applications, in every mode: the fault, its mended twin, and its look-alikes."""
import pytest
from pytest import approx

from recording import MS, US, record

MODES = ["device", "sampled", "host"]


def repeat(count, *steps):
    for _ in range(count):
        for step in steps:
            step()


def healthy(app):
    app.build()
    app.create()
    app.transfer(1 << 24)
    repeat(5, lambda: app.batch(100, args_set=3, args_unchanged=2, args_ns=50))
    app.transfer(1 << 24, "read")


def slow_first_launch(app):
    app.launch(delay=200 * MS)
    app.finish()
    app.batch(100)


def churn(app, **creation):
    app.create(ns=5 * US)
    repeat(500, lambda: app.create(**creation), lambda: app.launch(run=200 * US))
    app.finish()


def through_the_host(app, back_from):
    repeat(50, lambda: app.launch(run=200 * US), lambda: app.transfer(1 << 20, "read", host=1),
           lambda: app.transfer(1 << 20, host=back_from))


def allocating(app, size, releases):
    for step in range(100):
        buffer = app.allocate(size(step))
        app.launch(run=200 * US)
        if releases:
            app.release(buffer)
    app.finish()


# name: (script, the finding, the time at stake)
FAULTS = {
    "tiny kernels": (lambda app: app.batch(5001, run=US), "launch-bound", 15 * MS),
    "finish": (lambda app: repeat(501, lambda: app.batch(1, run=40 * US)), "sync-after-every-launch",
               9.5 * MS),
    "wait for events": (lambda app: repeat(501, lambda: app.launch(run=40 * US),
                                           lambda: app.finish("events")),
                        "sync-after-every-launch", 9.5 * MS),
    "blocking read": (lambda app: repeat(501, lambda: app.launch(run=40 * US),
                                         lambda: app.transfer(4, "read")),
                      "sync-after-every-launch", 7.5 * MS),
    "late compile": (slow_first_launch, "first-launch", 200 * MS),
    "late compile in a second phase": (lambda app: (app.batch(60, "early", run=10 * MS),
                                                    slow_first_launch(app)),
                                       "first-launch", 200 * MS),
    "compile in the call": (lambda app: (app.launch(host_ns=90 * MS), app.batch(100)), "first-launch",
                            90 * MS),
    "arguments": (lambda app: app.batch(1000, run=80 * US, args_set=41, args_unchanged=40, args_ns=820),
                  "unchanged-args", 800 * US),
    "slow arguments": (lambda app: app.batch(1000, run=500 * US, args_set=4, args_unchanged=3,
                                             args_ns=8 * US),
                       "unchanged-args", 6 * MS),
    "churn": (lambda app: churn(app, ns=5 * US), "kernel-churn", 2.5 * MS),
    "churn in the pool": (lambda app: churn(app, ns=60, recycled=1), "kernel-churn", 30 * US),
    "rebuilds": (lambda app: repeat(4, app.build), "repeated-build", 900 * MS),
    "cached rebuilds": (lambda app: (repeat(5, lambda: app.build(MS, outcome="hit", saved_ns=300 * MS)),
                                     app.batch(1000)), "repeated-build", 4 * MS),
    "small writes": (lambda app: repeat(1000, lambda: app.transfer(16)), "small-transfers", 13 * MS),
    "idle kernels": (lambda app: ([app.create(f"k{i}", 100 * US) for i in range(100)], app.batch(20, "k0")),
                     "unused-kernels", 9.9 * MS),
    "round trips": (lambda app: through_the_host(app, 1), "round-trips", 12 * MS),
    "scratch buffers": (lambda app: allocating(app, lambda step: 4096, True), "allocation-churn", 990 * US),
    "leak": (lambda app: allocating(app, lambda step: 4096, False), "memory-growth", 500 * US),
    "failure": (lambda app: (healthy(app), app.fail("clSetKernelArg", -49)), "failed-calls", 0),
    "a first run that is mostly compiling": (
        lambda app: (app.build(9000 * MS, reason="absent"), app.batch(700)), "uncached-build", 9000 * MS),
}


def queued_behind_other_work(app):
    app.batch(1, "early")
    repeat(60, lambda: app.launch("early", run=2 * MS))
    app.batch(10, "late")


def pipelined(app):
    app.launch(run=200 * US)
    for _ in range(300):
        previous_end = app.free_at[1]
        app.launch(run=200 * US)
        app.call("wait", previous_end - app.now, kind="events", queue=1)
        app.report_times()


def kernel_for_each_thread(app):
    repeat(64, app.create)
    app.batch(2000, run=100 * US)


def one_build_for_each_device(app):
    for device in range(1, 5):
        app.build()
        app.launch(queue=device, device=device)


INNOCENT = {
    "healthy": healthy,
    "waits for long kernels": lambda app: repeat(200, lambda: app.batch(1, run=5 * MS)),
    "reads a result after long kernels": lambda app: repeat(200, lambda: app.launch(run=5 * MS),
                                                            lambda: app.transfer(4, "read")),
    "reads a frame after each kernel": lambda app: repeat(200, lambda: app.launch(run=100 * US),
                                                          lambda: app.transfer(1 << 22, "read")),
    "flushes": lambda app: (repeat(200, lambda: app.launch(run=100 * US),
                                   lambda: app.call("wait", US, kind="flush", queue=1)), app.finish()),
    "a few tiny kernels": lambda app: app.batch(20, run=US),
    "tiny kernels beside long ones": lambda app: repeat(200, lambda: app.launch("tiny", run=US),
                                                        lambda: app.batch(1, run=5 * MS)),
    "a full queue blocks the call": lambda app: app.batch(500, run=MS, host_ns=MS),
    "one long kernel": lambda app: app.batch(1, run=900 * MS),
    "first launch behind other work": queued_behind_other_work,
    "first launch beside a build": lambda app: (app.launch(delay=290 * MS), app.build(), app.batch(50)),
    "arguments of long kernels": lambda app: app.batch(200, run=5 * MS, args_set=40, args_unchanged=40,
                                                       args_ns=600),
    "changing arguments": lambda app: app.batch(1000, run=80 * US, args_set=40, args_ns=800),
    "a kernel for each thread": kernel_for_each_thread,
    "different programs": lambda app: [app.build(request=i) for i in range(10)],
    "unknown programs": lambda app: repeat(10, lambda: app.build(request=0)),
    "edited headers": lambda app: [app.build(key=str(i)) for i in range(10)],
    "failed builds": lambda app: repeat(10, lambda: app.build(outcome="error")),
    "a build for each device": one_build_for_each_device,
    "large transfers": lambda app: repeat(500, lambda: app.transfer(1 << 20)),
    "a new frame after each result": lambda app: through_the_host(app, 2),
    "reads and writes with no kernel": lambda app: repeat(50, lambda: app.transfer(1 << 20, "read", host=1),
                                                          lambda: app.transfer(1 << 20, host=1)),
    "cheap kernels that are not launched": lambda app: ([app.create(f"k{i}") for i in range(100)],
                                                        app.batch(100, "k0")),
    "the driver starts up in a creation": lambda app: (app.create("idle", 30 * MS),
                                                       [app.create(f"k{i}") for i in range(9)],
                                                       app.batch(100, "k0")),
    "buffers of new sizes": lambda app: allocating(app, lambda step: 4096 + step, True),
    "buffers from the start that are never released": lambda app: (repeat(100, lambda: app.allocate(4096)),
                                                                   app.batch(100)),
    "a pool that fills early": lambda app: (repeat(20, lambda: app.allocate(4096), app.launch),
                                            app.batch(100)),
    "queries that fail": lambda app: app.fail("clGetDeviceIDs", -1),
    "a short first compile": lambda app: (app.build(reason="absent"), app.batch(1000)),
}


def findings(machine, script, mode="device"):
    return machine.json("report", record(machine.work / "trace", script, mode))["findings"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_gets_its_finding_and_no_other(machine, fault, mode):
    script, expected, at_stake = FAULTS[fault]
    got = findings(machine, lambda app: (app.build(request=99), script(app)), mode)
    assert [finding["id"] for finding in got] == [expected]
    assert got[0]["message"] and got[0]["evidence"] and got[0]["remedy"]
    if mode == "host" and expected == "sync-after-every-launch":
        assert got[0]["at_stake_ns"] > at_stake and "no device times" in got[0]["evidence"][0]
    else:
        assert got[0]["at_stake_ns"] == approx(at_stake, rel=0.05)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", INNOCENT)
def test_an_innocent_program_gets_none(machine, name, mode):
    assert findings(machine, INNOCENT[name], mode) == []


@pytest.mark.parametrize("script", [
    pipelined, lambda app: (app.launch(run=500 * MS, items=500_000), app.batch(100, items=1000))])
def test_device_times_clear_what_host_times_cannot(machine, script):
    assert findings(machine, script) == []


def test_findings_are_ranked_by_the_time_at_stake(machine):
    def script(app):
        app.batch(20000, "tiny", run=US)
        repeat(3, lambda: app.build(10 * MS))
        repeat(10000, lambda: app.transfer(16))
    assert [finding["id"] for finding in findings(machine, script)] == [
        "small-transfers", "launch-bound", "repeated-build"]
    text = machine.clshim("report", "trace").stdout
    assert "1. small-transfers: 130 ms" in text and "- tiny: 19999 launches" in text
    assert text.count("Remedy:") == 3


def test_the_share_of_the_run_sets_the_tone(machine):
    def script(app):
        app.build(500 * MS, outcome="bypass", reason="time-macro")
        for number in range(40):
            app.create(f"idle{number}", MS)
        app.batch(440)
        allocating(app, lambda step: 4096, False)
    assert [(finding["id"], round(finding["share"], 2), finding["tone"])
            for finding in findings(machine, script)] == [
        ("uncached-build", 0.5, "major"), ("unused-kernels", 0.04, "moderate"), ("memory-growth", 0, "minor")]


@pytest.mark.parametrize("mode", MODES)
def test_waiting_for_a_kernel_is_not_transferring(machine, mode):
    def script(app):
        app.transfer(10**7)
        repeat(100, lambda: app.launch(run=20 * MS), lambda: app.transfer(10**7, "read"))
    report = machine.json("report", record(machine.work / "trace", script, mode))
    assert report["calls"]["transfer_ns"] == approx(102 * MS, rel=0.03)
    assert report["calls"]["wait_ns"] == report["transfers"][0]["waiting_ns"] == approx(2000 * MS, rel=0.01)


@pytest.mark.parametrize("mode", MODES)
def test_nor_is_waiting_for_a_kernel_of_another_queue(machine, mode):
    def script(app):
        for _ in range(100):
            app.launch(run=20 * MS)
            app.free_at[2] = app.free_at[1]
            app.transfer(4, "read", queue=2)
    report = machine.json("report", record(machine.work / "trace", script, mode))
    assert report["calls"]["transfer_ns"] < 2 * MS and report["findings"] == []


def test_views_are_no_allocations_but_their_churn_is_found(machine):
    def script(app):
        app.allocate(4096)
        repeat(101, lambda: app.release(app.allocate(0, ns=300 * US), ns=0), lambda: app.batch(1))
    report = machine.json("report", record(machine.work / "trace", script))
    assert (report["memory"]["allocations"], report["memory"]["live_allocations"]) == (1, 1)
    assert [(one["id"], one["at_stake_ns"]) for one in report["findings"]] == [("allocation-churn", 30 * MS)]


def test_small_transfers_are_blamed_on_their_own_site(machine):
    def script(app):
        for origin, size, count in (1, 10**8, 10), (3, 64, 10000):
            app.trace.add("stack", app.now, pid=app.pid, origin=origin, weight=1,
                          frames=f"{origin}1 - /app\n")
            repeat(count, lambda: app.transfer(size, origin=origin))
    finding, = findings(machine, script)
    assert [(site["offset"], site["calls"]) for site in finding["sites"]] == [("0x30", 10000)]


def test_bypassed_builds_are_a_finding_with_their_reasons_remedy(machine):
    def script(app):
        app.build(2000 * MS, request=1, outcome="bypass", reason="time-macro")
        app.build(1000 * MS, request=2, outcome="bypass", reason="of-a-later-version")
        app.build(1000 * MS, request=3, outcome="bypass", reason="no-source")
        app.build(1000 * MS, request=4, outcome="miss", reason="absent")
        for request in range(5, 50):
            app.build(US, request=request, outcome="hit")
    record(machine.work / "trace", script)
    report = machine.json("report", "trace")
    rows = {row["reason"]: row for row in report["builds"]["reasons"]}
    assert set(rows) == {"bypass: time-macro", "bypass: of-a-later-version", "bypass: no-source",
                         "miss: absent"}
    explanation, remedy = rows["bypass: time-macro"]["explanation"], rows["bypass: time-macro"]["remedy"]
    assert "__DATE__" in explanation and "-D" in remedy
    assert rows["bypass: of-a-later-version"]["remedy"] is None
    (finding,) = report["findings"]
    assert (finding["id"], finding["at_stake_ns"]) == ("uncached-build", 3000 * MS)
    assert finding["evidence"][0].endswith(f"{explanation} {remedy}")
    text = machine.clshim("report", "trace", "--all").stdout
    assert " ".join(text.split()).count(f"{explanation} {remedy}") == 2
