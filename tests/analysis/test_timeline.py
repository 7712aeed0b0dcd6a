"""The file for Perfetto."""
import json
from decimal import Decimal

import pytest

from recording import BOOT, MS, SECOND, US, Application, Trace, record


class Timeline:
    def __init__(self, machine, *arguments):
        machine.clshim("timeline", *arguments, "-o", "timeline.json")
        text = (machine.work / "timeline.json").read_text()
        self.events = json.loads(text, parse_float=Decimal)["traceEvents"]
        self.slices = self.of("X")

    def of(self, phase):
        return [event for event in self.events if event["ph"] == phase]

    def enclosing(self, end):
        found, = [piece for piece in self.slices if (piece["pid"], piece["tid"]) == (end["pid"], end["tid"])
                  and piece["ts"] <= end["ts"] < piece["ts"] + piece["dur"]]
        return found

    def arrows(self):
        """The slices that each joins. There is exactly one at each end, and it points forward in time."""
        heads = {event["id"]: event for event in self.of("f")}
        assert len(heads) == len(self.of("s")) == len(self.of("f"))
        assert all(tail["ts"] < heads[tail["id"]]["ts"] for tail in self.of("s"))
        return [(self.enclosing(tail), self.enclosing(heads[tail["id"]])) for tail in self.of("s")]


def work(app):
    app.build(MS, reason='a "reason"')
    app.create()
    app.transfer(1000)
    app.batch(3, 'k"\\\n', run=2 * MS + 1)


def test_calls_and_executions_are_slices_joined_by_arrows(machine):
    timeline = Timeline(machine, record(machine.work / "trace", work))
    build = timeline.slices[0]
    assert (build["ts"], build["dur"], build["args"]["reason"]) == (0, 1000, 'a "reason"')
    assert {piece["cat"] for piece in timeline.slices} == {
        "build", "kernel_create", "transfer", "launch", "wait", "device"}
    arrows = timeline.arrows()
    assert [(call["name"], run["name"]) for call, run in arrows] == [("write",) * 2] + [('k"\\\n',) * 2] * 3
    assert all(call["args"]["seq"] == run["args"]["seq"] and run["cat"] == "device" for call, run in arrows)
    call, run = arrows[1]
    assert (call["dur"], run["ts"] - call["ts"], run["dur"]) == (3, 4, Decimal("2000.001"))
    assert call["args"]["global"] == [1024]


def test_an_out_of_order_queue_gets_tracks_without_overlap(machine):
    def script(app):
        for _ in range(2):
            for _ in range(3):
                app.free_at.clear()
                app.launch()
            app.finish()
    timeline = Timeline(machine, record(machine.work / "trace", script))
    assert len({run["tid"] for _, run in timeline.arrows()}) == 3


def test_an_execution_that_seems_to_precede_its_launch_keeps_its_arrow(machine):
    trace = record(machine.work / "trace", lambda app: app.batch(1, delay=-50 * US))
    assert len(Timeline(machine, trace).arrows()) == 1


def test_hosts_share_the_wall_clock_or_are_aligned(machine):
    for host, uptime, late in ("a", 500, 0), ("b", 90000, 7):
        with Trace(machine.work / "job" / host, host=host, boot=BOOT + (late - uptime) * SECOND) as trace:
            work(Application(trace, now=uptime * SECOND))
    for option, start in ([], 7_000_000), (["--align-hosts"], 0):
        timeline = Timeline(machine, "job", *option)
        names = {event["pid"]: event["args"]["name"] for event in timeline.of("M")
                 if event["name"] == "process_name"}
        assert {names[piece["pid"]]: piece["ts"] for piece in timeline.slices if piece["cat"] == "build"} == {
            "a pid 100": 0, "b pid 100": start}
        assert [call["pid"] == run["pid"] for call, run in timeline.arrows()] == [True] * 8


def test_a_window_keeps_only_its_calls(machine):
    trace = record(machine.work / "trace", lambda app: [app.batch(1, f"k{i}", run=SECOND) for i in range(5)])
    timeline = Timeline(machine, trace, "--from", " 1500 MS", "--to=3.5")
    assert [run["name"] for _, run in timeline.arrows()] == ["k2", "k3"]
    assert "empty" in machine.clshim("timeline", trace, "--from=1min", "-o", "-", status=1).stderr


@pytest.mark.parametrize("arguments, complaint", [
    (["a"], "-o"), (["-o", "x"], "name the folder"), (["a", "-o", "x", "--from=soon"], "not a time"),
    (["a", "-o", "x", "--to=-1"], "not a time"), (["a", "-o", "x", "--from=2", "--to=1"], "before --to")])
def test_wrong_usage(machine, arguments, complaint):
    assert complaint in machine.clshim("timeline", *arguments, status=2).stderr


def test_tracks_differ_early_in_their_names_and_threads_have_theirs(machine):
    def script(app):
        app.launch(queue=0x7f0000001000)
        app.note("thread", name="solver")
        app.launch(queue=0x7f0000002000)
        app.finish(queue=0x7f0000002000)
    names = {event["tid"]: event["args"]["name"]
             for event in Timeline(machine, record(machine.work / "trace", script)).of("M") if event["tid"]}
    assert [name[:9] for name in names.values()] == ["solver", "queue 1.1", "queue 2.1"]
