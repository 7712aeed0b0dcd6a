"""Comparing two traces."""
import json

import pytest
from pytest import approx

from recording import MS, US, record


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
