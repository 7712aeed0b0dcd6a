"""Comparing two traces."""
import json

import pytest
from pytest import approx

from recording import MS, SECOND, US, record

CPU, GPU = 2, 4


@pytest.fixture(autouse=True)
def traces(machine):
    def script(run, extra):
        return lambda app: (app.batch(101, "main", run=run), app.batch(3, "brief", run=run // 100),
                            app.batch(2, extra))
    record(machine.work / "old", script(MS, "dropped"))
    record(machine.work / "new", script(1300 * US, "added"))


def regressed(comparison):
    owners = [("", comparison["totals"])] + [(row["name"], row["metrics"]) for row in comparison["kernels"]]
    return {(name, row["metric"]) for name, rows in owners for row in rows if row["regressed"]}


def test_equal_or_faster_passes(machine):
    assert "No regressions" in machine.clshim("diff", "old", "old", "--threshold=0", "--min-time=0").stdout
    assert machine.json("diff", "new", "old")["regressions"] == 0


def test_slower_fails_and_says_where(machine):
    got = machine.json("diff", "old", "new", status=1)
    assert regressed(got) == {("", "duration_ns"), ("", "device.busy_ns"), ("main", "device.median_ns")}
    kernels = {row["name"]: row["metrics"] for row in got["kernels"]}
    assert kernels["main"][2] == {"metric": "device.median_ns", "before": MS, "after": 1300 * US,
                                  "change_percent": approx(30), "regressed": True}
    assert (kernels["added"][0]["before"], kernels["dropped"][0]["after"]) == (None, None)
    text = " ".join(machine.clshim("diff", "old", "new", status=1).stdout.split())
    assert "device time, median 1.00 ms 1.30 ms +30.0% REGRESSED" in text and "3 regressions" in text


def test_both_tolerances_apply(machine):
    machine.clshim("diff", "old", "new", "--threshold", " 31 %")
    machine.clshim("diff", "old", "new", "--min-time", "0.1 S")
    strict = machine.json("diff", "old", "new", "--min-time=1us", status=1)
    assert ("brief", "device.median_ns") in regressed(strict)


def test_findings_that_come_and_go_are_named(machine):
    record(machine.work / "tiny", lambda app: app.batch(1000, run=US), mode="sampled")
    got = machine.json("diff", "old", "tiny", status=None)
    assert (got["new_findings"], got["gone_findings"]) == (["launch-bound"], [])
    assert "differ" in got["notes"][0]
    assert "Finding gone: launch-bound" in machine.clshim("diff", "tiny", "old", status=1).stdout


def test_a_saved_report_serves_as_the_baseline(machine):
    saved = machine.work / "base.json"
    text = machine.clshim("report", "old", "--json").stdout
    saved.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert machine.json("diff", saved, "new", status=1)["regressions"] == 3
    for content, complaint in [("", "nor JSON"), ("[" * 100000, "nor JSON"), ("[]", "not written by"),
                               (json.dumps(json.loads(text) | {"version": 2}), "upgrade clshim")]:
        saved.write_text(content)
        assert complaint in machine.clshim("diff", saved, "new", status=1).stderr


@pytest.mark.parametrize("arguments, complaint", [
    (["old"], "two traces"), (["old", "new", "old"], "two traces"),
    (["old", "new", "-t", "nan"], "percentage"),
    (["old", "new", "-t", "1,5"], "percentage"), (["old", "new", "--min-time=1 mile"], "not a time")])
def test_wrong_usage(machine, arguments, complaint):
    assert complaint in machine.clshim("diff", *arguments, status=2).stderr


def busy_run(machine, name, runs, host_ns=3 * US, user=4000 * MS, others=10 * SECOND, device_type=CPU,
             missing={}, **more):
    """A trace with a launch of each length in `runs`, and the logbook that `clshim trace` would leave."""
    def script(app):
        app.note("kernel", kernel="k", device_type=device_type)
        for run in runs:
            app.batch(1, run=run, host_ns=host_ns)
    cpu = {"used_ns": user, "user_ns": user, "others_ns": others}
    logbook = record(machine.work / name / "ust", script).with_name("clshim-recording.json")
    logbook.write_text(json.dumps({"missing": missing, "cpu": cpu, **more}))


SHORT, LONG = [100 * US] * 1000, [20 * MS] * 100
UNEVEN = [20 * MS, 30 * MS, 40 * MS, 50 * MS] * 25


def longer(runs, factor):
    return [int(run * factor) for run in runs]


@pytest.mark.parametrize("before, after, changes", [
    (SHORT, [100 * US, 100 * US, 4 * MS] * 333, {"host_ns": 6 * US}), (LONG, longer(UNEVEN, 1.5), {}),
    (LONG, longer(LONG, 2), {}), (SHORT, longer(SHORT, 1.4), {"user": 5600 * MS}),
    (SHORT, [115 * US, 170 * US, 170 * US] * 333, {})],
    ids=["interrupted", "long and interrupted", "half of a processor", "slower processor", "scattered"])
def test_what_other_work_explains_is_unsure_and_passes(machine, before, after, changes):
    busy_run(machine, "a", before)
    busy_run(machine, "b", after, **changes)
    got = machine.json("diff", "a", "b")
    assert got["unsure"] > 0 and "idle machine" in got["notes"][0]
    text = " ".join(machine.clshim("diff", "a", "b").stdout.split())
    assert "% unsure" in text and "Not sure" in text and "No regressions" not in text


@pytest.mark.parametrize("before, after, changes, figures", [
    (SHORT, [200 * US, 200 * US, 4 * MS] * 333, {"user": 4100 * MS}, {("k", "device.p10_ns")}),
    (SHORT, SHORT + SHORT[:200], {}, {("", "launches"), ("k", "launches")}),
    (UNEVEN, UNEVEN, {"user": 8000 * MS}, {("", "cpu.user_ns")}),
    (LONG, longer(LONG, 1.2), {"others": 20 * MS},
     {("", "duration_ns"), ("", "device.busy_ns"), ("k", "device.median_ns")})],
    ids=["kernel", "launches", "host", "idle machine"])
def test_more_work_fails_in_spite_of_other_work(machine, before, after, changes, figures):
    busy_run(machine, "a", before)
    busy_run(machine, "b", after, **changes)
    assert regressed(machine.json("diff", "a", "b", status=1)) == figures


def test_a_long_kernel_on_a_gpu_is_judged_on_a_busy_host(machine):
    busy_run(machine, "a", LONG, device_type=GPU)
    busy_run(machine, "b", longer(LONG, 1.2), device_type=GPU)
    assert regressed(machine.json("diff", "a", "b", status=1)) == {("k", "device.median_ns")}


def test_without_a_logbook_stalled_launches_show_a_busy_machine(machine):
    for name, stall in ("a", 3 * US), ("b", 4 * MS):
        calls = [3 * US, 3 * US, stall] * 50
        record(machine.work / name, lambda app: [app.batch(1, host_ns=ns) for ns in calls])
    assert machine.json("diff", "a", "b")["unsure"] > 0


def test_what_is_missing_from_a_side_is_said(machine):
    busy_run(machine, "a", LONG[:3], missing={"outlived": 1})
    assert "Missing from the second: 1 process ran on" in machine.clshim("diff", "a", "a").stdout
    assert "1 process ran on" in machine.clshim("timeline", "a", "-o", "-").stderr


@pytest.mark.parametrize("cause", ["disk-full", "writing-failed", "unfinished"])
def test_a_trace_that_was_cut_short_is_no_improvement(machine, cause):
    busy_run(machine, "cut", LONG[:3], missing={cause: 1})
    assert "cannot be compared" in machine.clshim("diff", "old", "cut", status=1).stderr


def test_more_launches_that_take_less_time_pass(machine):
    busy_run(machine, "a", SHORT)
    busy_run(machine, "b", longer(SHORT + SHORT, 0.4))
    assert machine.json("diff", "a", "b")["regressions"] == 0


def test_a_jobs_own_ranks_are_not_other_work(machine):
    for rank, used in enumerate([SECOND, 3 * SECOND]):
        busy_run(machine, f"job/rank-{rank}", SHORT, user=used, others=4 * SECOND - used + MS,
                 host="node")
    assert machine.json("report", "job")["cpu"]["others_ns"] == MS
    assert machine.json("report", "job/rank-0")["cpu"]["others_ns"] == 3 * SECOND + MS


def test_releasing_memory_late_does_not_lengthen_the_run(machine):
    def script(app):
        buffer = app.allocate(64)
        app.now += SECOND
        app.batch(10)
        app.now += SECOND
        app.release(buffer)
    record(machine.work / "a", lambda app: app.batch(10))
    record(machine.work / "b", script)
    assert machine.json("report", "b")["duration_ns"] == machine.json("report", "a")["duration_ns"]
