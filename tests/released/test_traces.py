"""Traces and saved reports of earlier releases open whole."""
import json

from documents import changed_values
from machine import program


def as_corrected(report):
    """Waiting for a kernel in a blocking transfer counted as transferring, a hit had the reason of the
    miss before it, there were fewer findings, and allocating again left out first touches."""
    report = json.loads(json.dumps(report))
    report["builds"]["reasons"] = [row for row in report["builds"]["reasons"]
                                   if not row["reason"].startswith("hit")]
    for calls in report["calls"], *(process["calls"] for process in report["processes"]):
        calls["transfer_and_wait_ns"] = calls.pop("transfer_ns") + calls.pop("wait_ns")
    report["findings"] = [finding for finding in report["findings"] if finding["id"] not in (
        "uncached-build", "unused-kernels", "host-work", "no-overlap", "allocation-churn")]
    return report


def test_a_trace(machine, each_old, lttng):
    old = each_old
    with lttng.session() as session:
        old.shimmed(program("trace_commands"), wait=False, **lttng.variables("device"))
        for mode in "host", "sampled", "device":
            old.shimmed(program("trace_launches"), "k", 1000, **lttng.variables(mode))
    old.wait()
    before = old.json("report", session.folder)
    assert before["launches"] > 3000 and before["transfers"] and len(before["processes"]) == 4
    after = machine.json("report", session.folder)
    assert changed_values(as_corrected(before), as_corrected(after)) == {}
    assert after["builds"]["hits"] == 2 and after["builds"] == as_corrected(after)["builds"]
    timelines = [one.clshim("timeline", session.folder, "-o", "-").stdout for one in (old, machine)]
    changed = changed_values(*map(json.loads, timelines)).values()
    assert {pair for pair in changed if not str(pair[1]).startswith("queue ")} <= {("absent", "")}
    assert after["verdict"]["message"] and all(kernel["variants"] for kernel in after["kernels"])
    (machine.work / "saved.json").write_text(json.dumps(before))
    machine.clshim("diff", "saved.json", session.folder)
