"""The report's figures and formats, on traces whose every time is known."""
import csv
import io
import math
import random

import pytest
from pytest import approx

from recording import BOOT, EVENTS, MS, SECOND, US, Application, Trace, record

AWKWARD_NAMES = ['=1+1,"x"\nnext', "</script><img src=x>", "\x1b[31mred", "größe", "n" * 300]


@pytest.fixture
def report(machine):
    return lambda script, **options: machine.json("report", record(machine.work / "trace", script, **options))


def ordinary(app):
    app.build(200 * MS, reason="no entry", key="ab")
    app.build(2 * MS, request=2, outcome="hit", saved_ns=500 * MS)
    app.create("add", 9 * US)
    app.create("add", 100, recycled=1)
    app.create("unused", 900)
    app.transfer(1 << 20)
    app.launch("add", host_ns=40 * US, delay=5 * MS, run=2 * MS)
    app.finish()
    for _ in range(10):
        app.launch("add", args_set=3, args_unchanged=1, args_bytes=24, args_ns=60, shim_ns=100)
        app.finish()
    app.call("launch", US, kernel="add", status=-52)
    app.call("wait", US, kind="flush", queue=1)


def test_every_figure_of_a_small_run(report):
    got = report(ordinary)
    assert (got["format"], got["version"]) == ("clshim-report", 1)
    assert (got["launches"], got["discarded_events"]) == (12, 0)
    assert got["start_ns"] == BOOT + 1000 * SECOND and got["device_timing"] == "full"
    assert [(row["global"], row["launches"], row["device_ns"])
            for row in got["kernels"][0].pop("variants")] == [([1024], 11, 12 * MS)]
    assert got["kernels"] == [{
        "name": "add", "launches": 12, "failed": 1, "timed": 11, "estimated": False,
        "host": {"p10_ns": 3 * US, "median_ns": 3 * US, "p99_ns": 3 * US, "total_ns": 30 * US},
        "queue_delay": {"p10_ns": 4 * US, "median_ns": 4 * US, "p99_ns": 4 * US, "total_ns": 40 * US},
        "device": {"p10_ns": MS, "median_ns": MS, "p99_ns": MS, "total_ns": 10 * MS},
        "first": {"launches": 1, "host_ns": 40 * US, "queue_delay_ns": 5 * MS + 40 * US, "device_ns": 2 * MS,
                  "extra_ns": 5 * MS + 37 * US},
        "arguments": {"set": 30, "unchanged": 10, "bytes": 240, "total_ns": 600},
        "created": 2, "recycled": 1, "create_ns": 9100, "shim_ns": 1000, "sites": []}]
    assert [(row["reason"], row["count"]) for row in got["builds"].pop("reasons")] == [("miss: no entry", 1)]
    assert got["builds"] == {"count": 2, "hits": 1, "misses": 1, "bypasses": 0, "errors": 0, "repeated": 0,
                             "total_ns": 202 * MS, "saved_ns": 500 * MS, "sources": []}
    assert got["pool"] == {"created": 3, "recycled": 1, "never_launched": 1, "total_ns": 10 * US,
                           "saved_ns": approx(3500, rel=0.02)}
    assert [(row["kind"], row["bytes"], row["blocking"])
            for row in got["transfers"]] == [("write", 1 << 20, 1)]
    assert {row["kind"]: row["count"] for row in got["waits"]} == {"finish": 11, "flush": 1}
    assert got["device"]["busy_ns"] == 12 * MS + 1 + (1 << 20) // 10
    assert got["device"]["idle_ns"] == (3 + 10 + 5040 + 15 + 10 * 19) * US + 600


@pytest.mark.parametrize("seed", range(4))
def test_quantiles_are_within_their_stated_error(report, seed):
    chance = random.Random(seed)
    runs = [int(chance.lognormvariate(4 + 3 * seed, 1.5)) for _ in range(chance.choice([7, 300, 3000]))]

    def script(app):
        for run in [1] + runs:
            app.launch(run=run)
        app.finish()
    device = report(script)["kernels"][0]["device"]
    assert device["total_ns"] == sum(runs)
    for key, fraction in ("median_ns", 0.5), ("p99_ns", 0.99):
        assert device[key] == approx(sorted(runs)[math.ceil(fraction * len(runs)) - 1], rel=0.016, abs=1)


def test_sampled_totals_are_extrapolated_without_the_bias_of_warming_up(machine, report):
    def script(app):
        app.batch(8, run=10 * MS)
        app.batch(1024, run=MS)
    got = report(script, mode="sampled")
    kernel, = got["kernels"]
    assert (got["device_timing"], kernel["estimated"], kernel["timed"]) == ("sampled", True, 12)
    assert kernel["device"]["total_ns"] == 1094 * MS and got["device"]["busy_ns"] == approx(1104 * MS)
    text = machine.clshim("report", "trace", "--all").stdout
    assert "~1.09 s" in text and "extrapolated" in text


def test_host_mode_has_no_device_figures_and_says_so(report):
    got = report(ordinary, mode="host")
    assert got["device"] is None and got["kernels"][0]["device"] is None and got["kernels"][0]["host"]
    assert any("no device times" in note for note in got["notes"])


def test_queues_that_overlap_keep_one_device_busy_once_and_two_devices_twice(machine):
    for devices, busy in (1, 40000 * MS), (2, 80000 * MS):
        def script(app):
            for _ in range(40):
                for _ in range(1000):
                    app.launch(queue=1, device=1, host_ns=0, delay=0)
                    app.launch(queue=2, device=devices, host_ns=0, delay=0)
                app.finish()
        assert machine.json("report",
                            record(machine.work / str(devices), script))["device"]["busy_ns"] == busy


def test_times_find_their_command_late_early_and_from_another_thread(report):
    def script(app):
        app.launch("rare", queue=2, run=7 * MS)
        late = app.unreported.pop()
        app.mode = "host"
        app.batch(50000, "common", run=US)
        app.trace.add("device", app.now, pid=app.pid, tid=7, **late)
        app.trace.add("device", app.now, pid=app.pid, tid=7, seq=app.seq + 1, start=app.now, end=app.now + 9)
        app.launch("overtaken")
        app.trace.add("device", app.now, pid=app.pid, seq=10**9, start=app.now, end=app.now, untimed=5)
    got = report(script)
    assert {kernel["name"]: kernel["first"]["device_ns"] for kernel in got["kernels"]} == {
        "rare": 7 * MS, "common": None, "overtaken": 9}
    assert got["untimed_commands"] == 5


def test_lost_events_are_counted_and_shown(machine, report):
    def script(app):
        for lost in 1000, 234, 0:
            app.batch(3)
            app.trace.discard(lost)
    assert report(script)["discarded_events"] == 1234
    assert "1234 events were lost" in machine.clshim("report", "trace").stdout


def test_unknown_missing_and_reordered_fields_and_unknown_events_are_tolerated(machine):
    events = {"later": "x:Q", "launch": "novel:s host_ns:I status:s kernel:s", "build": EVENTS["build"]}
    with Trace(machine.work / "trace", events=events) as trace:
        trace.add("later", SECOND)
        trace.add("launch", SECOND, novel="x", host_ns=77, status="?", kernel="k")
    got = machine.json("report", "trace")
    assert got["events"] == 1 and got["kernels"][0]["host"]["total_ns"] == 77


def test_text_has_each_part(machine):
    text = machine.clshim("report", record(machine.work / "trace", ordinary), "--all").stdout
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in text.splitlines() if line.strip()}
    assert rows["add"] == ("12 3.00 us 3.00 us 30.0 us 4.00 us 4.00 us 1.00 ms 1.00 ms 10.0 ms "
                           "2.00 ms 5.04 ms")
    assert rows["Builds"].startswith("2: 1 hit, 1 missed") and rows["Kernels"].startswith("3 created: 1 ")
    assert rows["write"].startswith("1 1 1.00 MiB") and rows["finish"].startswith("11 ")
    assert "idle 5.26 ms" in rows["Device"] and rows["1."] == "uncached-build: 200 ms (91% of the run, major)"


def test_long_tables_are_cut_unless_all_is_asked_for(machine):
    record(machine.work / "trace", lambda app: [app.batch(1, f"k{i}_", run=MS - i) for i in range(40)])
    short, whole = (machine.clshim("report", "trace", *flag).stdout for flag in ([], ["--all"]))
    assert "k4_" in short and "k5_" not in short and "--all" in short and "k39_" in whole


def test_more_names_than_the_limit_share_a_row(report):
    got = report(lambda app: [app.launch(f"k{i}") for i in range(10050)], mode="host")
    assert got["launches"] == 10050 and len(got["kernels"]) == 10001
    assert (got["kernels"][0]["name"], got["kernels"][0]["launches"]) == ("(others)", 50)


def read_csv(machine, option):
    return list(csv.DictReader(io.StringIO(machine.clshim("report", "trace", option).stdout)))


def test_each_csv_table_has_the_values_of_the_json(machine, report):
    got = report(lambda app: (ordinary(app), app.batch(20000, "tiny", run=US)))
    for table in "kernels", "transfers", "waits", "processes", "findings":
        rows = read_csv(machine, "--csv" if table == "kernels" else f"--csv={table.upper()}")
        assert len(rows) == len(got[table]) > 0
        for row, source in zip(rows, got[table]):
            flat = source | {f"{key}_{inner}": value for key, group in source.items()
                             if isinstance(group, dict)
                             for inner, value in group.items()} | {"version": 1}
            for column, cell in row.items():
                value = flat[column]
                if isinstance(value, float):
                    assert float(cell) == approx(value, rel=1e-3)
                else:
                    assert cell.lower() == ("\n".join(value)
                                            if isinstance(value, list) else str(value)).lower()


def test_names_stay_text_in_every_format(machine, report):
    got = report(lambda app: [app.batch(200, name, run=US) for name in AWKWARD_NAMES + [b"bad\xff"]])
    assert {kernel["name"] for kernel in got["kernels"]} == {*AWKWARD_NAMES, "bad\ufffd"}
    assert {row["name"] for row in read_csv(machine, "--csv")} == {
        "'" + AWKWARD_NAMES[0], *AWKWARD_NAMES[1:], "bad\ufffd"}
    text = machine.clshim("report", "trace").stdout + machine.clshim("report", "trace", "--all").stdout
    assert "\x1b" not in text and "\\x1b[31mred" in text and "n" * 300 in text


def test_ranks_and_hosts_are_merged_at_any_depth(machine):
    """The same pid and the same numbers on two hosts, which booted a day apart."""
    for host, uptime, run in ("node10", 1000, MS), ("node9", 87400, 3 * MS):
        with Trace(machine.work / f"job/{host}/session-1/ust/uid/0/64-bit", host=host,
                   boot=BOOT - uptime * SECOND) as trace:
            ranks = [Application(trace, pid=pid, now=uptime * SECOND) for pid in (100, 101)]
            for app in ranks:
                app.now = trace.end or app.now
                app.build(MS)
                for _ in range(11):
                    app.launch(run=run)
            for app in ranks:
                app.finish()
    (machine.work / "job/loop").symlink_to(".")
    record(machine.work / "job/other", ordinary, provider="other")
    got = machine.json("report", "job")
    assert got["hosts"] == ["node9", "node10"] and got["launches"] == 44 and got["builds"]["repeated"] == 0
    assert [(row["host"], row["pid"], row["device"]["busy_ns"]) for row in got["processes"]] == [
        ("node9", 100, 33 * MS), ("node9", 101, 33 * MS), ("node10", 100, 11 * MS), ("node10", 101, 11 * MS)]
    assert got["kernels"][0]["first"]["launches"] == 4 and got["duration_ns"] == approx(35 * MS, rel=0.01)
    assert "4 processes on 2 hosts" in machine.clshim("report", "job").stdout


def test_a_process_that_two_sessions_recorded_counts_once(machine):
    record(machine.work / "job/a", lambda app: app.batch(10))
    record(machine.work / "job/b", lambda app: (app.batch(10), app.batch(5)), boot=BOOT + 300)
    got = machine.json("report", "job")
    assert got["launches"] == 15 and len(got["processes"]) == 1 and "two sessions" in got["notes"][0]


def test_ranks_in_containers_may_share_a_host_name_and_a_pid(machine):
    for rank in range(2):
        record(machine.work / f"job/rank-{rank}", lambda app: app.batch(10))
    got = machine.json("report", "job")
    assert got["launches"] == 20 and len(got["processes"]) == 2


def test_the_parts_of_a_rotated_trace_are_read_as_one(machine):
    name = "11111111-2222-3333-4444-555555555555"
    with Trace(machine.work / "job/z-first", name=name) as trace:
        app = Application(trace)
        app.launch()
    with Trace(machine.work / "job/a-second", name=name) as app.trace:
        app.finish()
    assert machine.json("report", "job")["kernels"][0]["timed"] == 1


@pytest.mark.parametrize("arguments, complaint", [
    ([], "name the folder"), (["a", "b"], "one folder"), (["a", "--csv=nope"], "kernels, transfers"),
    (["a", "--csv", "out.csv"], "--csv=TABLE"), (["a", "--csv", "--json"], "only one")])
def test_wrong_usage(machine, arguments, complaint):
    assert complaint in machine.clshim("report", *arguments, status=2).stderr


def test_a_process_in_two_traces_has_its_memory_counted_once(machine):
    for session in range(2):
        with Trace(machine.work / f"trace/{session}") as trace:
            trace.add("memory", (1000 + session) * SECOND, pid=7, kind="buffer", handle=1 + session,
                      bytes=100, live_bytes=100 + 100 * session, number=1 + session)
    memory = machine.json("report", "trace")["memory"]
    assert (memory["allocations"], memory["peak_bytes"], memory["live_bytes"]) == (2, 200, 200)


@pytest.mark.slow
def test_what_is_past_a_limit_is_counted_and_said(machine):
    with Trace(machine.work / "trace") as trace:
        for number in range(1, 510_001):
            trace.add("memory", SECOND + number, pid=1 + number % 3, kind="buffer", handle=number, bytes=1,
                      origin=number)
        for number in range(50_007):
            trace.add("range", 2 * SECOND, pid=1 + number % 3, name="open", domain="line\nbreak")
    report = machine.json("report", "trace")
    assert report["memory"]["live_allocations"] == 510_000
    assert [(row["name"], row["domain"], row["count"]) for row in report["ranges"]] == [
        ("open", "line\nbreak", 50_000)]
    assert [note.split()[:2] for note in report["notes"]] == [
        ["310000", "calls"], ["10000", "allocations"], ["7", "ranges"]]


def test_an_installed_command_without_lines_gets_its_librarys_frames(report):
    def script(app):
        for origin in 1, 2:
            app.note("stack", origin=origin, weight=1,
                     frames=f"{origin}1 - /usr/lib/libfilter.so\n99 - /usr/bin/converter\n")
            app.batch(origin, origin=origin)
    assert [(site["object"], site["offset"]) for site in report(script)["kernels"][0]["sites"]] == [
        ("/usr/lib/libfilter.so", "0x20"), ("/usr/lib/libfilter.so", "0x10")]


def test_queries_that_fail_stay_off_the_one_screen(machine):
    record(machine.work / "trace", lambda app: (app.fail("clGetDeviceInfo", -30), app.batch(3)))
    assert "clGetDeviceInfo" not in machine.clshim("report", "trace").stdout
    assert "clGetDeviceInfo" in machine.clshim("report", "trace", "--all").stdout
