"""The verdict, and the figures that it rests on, for modelled applications."""
import json
import random

import pytest
from pytest import approx

from recording import BOOT, MS, SECOND, US, Application, Trace, record

MODES = ["device", "sampled", "host"]
FIRST, SECOND_PROGRAM = 0xaaaa << 48, 0xbbbb << 48


@pytest.fixture
def report(machine):
    def run(script, *arguments, mode="device"):
        return machine.json("report", record(machine.work / "trace", script, mode), *arguments)
    return run


def offsets(sites):
    return [site["offset"] for site in sites]


def idle(got):
    return {row["cause"]: row["total_ns"] for row in got["idle"]}


def finding(got, name):
    return next((one for one in got["findings"] if one["id"] == name), None)


def namesakes(app):
    app.lines(1, 2, 3)
    for _ in range(40):
        app.launch(run=20 * US, items=64, local=(64, 0, 0), program=FIRST, origin=1)
        app.launch(run=MS, items=64, local=(64, 0, 0), program=SECOND_PROGRAM, origin=2)
        app.launch(run=9 * MS, items=4096, local=(128, 0, 0), program=SECOND_PROGRAM, origin=3)
    app.finish()


def producer(app, steps=100):
    app.lines(1, 2)
    for _ in range(steps):
        app.now += 9 * MS
        app.launch(origin=1)
        app.finish(origin=2)


def gate(app, through_marker=False):
    app.lines(1, 2)
    for _ in range(200):
        app.note("user_event", event_handle=7, status=2)
        app.note("depends", event_handle=7)
        if through_marker:
            app.seq += 1
            app.note("marker", seq=app.seq, queue=1)
        app.free_at[1] = app.now + 5 * MS
        app.trace.add("user_event", app.free_at[1], pid=app.pid, tid=7, event_handle=7, origin=2)
        app.transfer(4, "read", origin=1)


def frames(app, queues=(1, 1), run=MS):
    for _ in range(50):
        app.transfer(30 * 10**6, queue=queues[0])
        app.launch(run=run, queue=queues[1])
        app.finish(queue=queues[1])


def tuner(app):
    for size in range(1, 7):
        app.build(request=size, program=size << 48, source=9, options=f"-cl-mad-enable -D N={size}")
        app.create("gemm", program=size << 48)
        app.batch(3, "gemm", program=size << 48)


BOUNDS = {
    "device": (namesakes, "Device-bound", 1.0),
    "launches": (lambda app: app.batch(5000, run=US), "Launch-bound", 1.0),
    "transfers": (frames, "Transfer-bound", 0.75),
    "builds": (tuner, "Build-bound", 0.99),
    "host": (producer, "Host-bound", 0.9),
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("bound", BOUNDS)
def test_each_bound_is_found_in_each_mode_and_comes_first(machine, report, bound, mode):
    script, title, share = BOUNDS[bound]
    verdict = report(script, mode=mode)["verdict"]
    assert (verdict["bound"], verdict["share"]) == (bound, approx(share, abs=0.04))
    assert sum(verdict["shares"].values()) == approx(1, abs=0.01) and verdict["message"].startswith(title)
    assert machine.clshim("report", "trace").stdout.splitlines()[0] == verdict["message"]


@pytest.mark.parametrize("script", [lambda app: app.allocate(64), lambda app: app.fail("clFinish", -36),
                                    lambda app: app.call("launch", US, kernel="k", status=-52)])
def test_a_run_that_did_nothing_gets_a_verdict_too(report, script):
    assert report(script)["verdict"]["message"].endswith(".")


def test_kernels_of_one_name_are_told_apart(report):
    got = report(namesakes)
    assert [(row["program"][:4], row["global"], row["local"], row["launches"], row["device_ns"],
             row["device"]["median_ns"], offsets(row["sites"])) for row in got["kernels"][0]["variants"]] == [
        ("bbbb", [4096], [128], 40, 360 * MS, 9 * MS, ["0x30"]),
        ("bbbb", [64], [64], 40, 40 * MS, MS, ["0x20"]),
        ("aaaa", [64], [64], 40, 800 * US, 20 * US, ["0x10"])]
    assert got["verdict"]["message"] == ("Device-bound: `k` (program bbbb, 4096 items in groups of 128) "
                                         "takes 90%, from app+0x30; all kernels take 100%.")
    assert {site["offset"]: site["device_ns"] for site in got["sites"]} == {
        "0x10": 800 * US, "0x20": 40 * MS, "0x30": 360 * MS}


def test_the_verdict_names_the_largest_variant_and_a_kernel_of_many_sizes(report):
    def script(app):
        for step in range(100):
            app.launch("shrinking", run=7 * MS, items=100 - step)
            app.launch("steady", run=3 * MS)
        app.finish()
    assert report(script)["verdict"]["message"] == (
        "Device-bound: `steady` (1024 items) takes 30%; all kernels take 100%, "
        "and the 100 variants of `shrinking` 70%.")


def test_more_sizes_than_the_limit_share_a_variant(report):
    variants = report(lambda app: ([app.launch(items=1 + i) for i in range(1200)], app.finish()))[
        "kernels"][0]["variants"]
    assert (len(variants), variants[0]["global"], variants[0]["launches"]) == (1001, None, 200)


@pytest.mark.parametrize("items, group, local_bytes, device, stake, words", [
    (4096, 8, 0, "gpu", 0.75, "75% of the lanes"), (4096, 1024, 0, "gpu", 0.5, "4 groups cannot fill 8"),
    (4096, 128, 4096, "cpu", 1 / 3, "often faster"), (4096, 128, 4096, "gpu", 0, ""),
    (4096, 128, 0, "cpu", 0, ""), (4096, 0, 0, "gpu", 0, ""), (1, 1, 0, "gpu", 0, "")])
def test_a_wasteful_group_size_is_found(report, items, group, local_bytes, device, stake, words):
    def script(app):
        app.note("kernel", kernel="k", program=FIRST, max_group=4096, group_multiple=32, compute_units=8,
                 local_bytes=local_bytes, private_bytes=48, device_type={"cpu": 2, "gpu": 4}[device])
        app.batch(100, items=items, local=(group, 0, 0), program=FIRST)
    got = report(script)
    assert got["kernels"][0]["variants"][0]["limits"] == {
        "max_group": 4096, "group_multiple": 32, "required_group": None, "local_bytes": local_bytes,
        "private_bytes": 48, "compute_units": 8, "device_type": device}
    assert [(one["id"], one["at_stake_ns"], words in one["evidence"][0]) for one in got["findings"]] == (
        [("group-size", round(stake * 100 * MS), True)] if stake else [])


def test_a_multiple_that_only_repeats_the_required_size_is_not_believed(report):
    def script(app):
        app.note("kernel", kernel="k", group_multiple=2, required_group=2, device_type=2)
        app.batch(100, local=(2, 0, 0))
    assert finding(report(script), "group-size")["at_stake_ns"] == 75 * MS


def test_builds_name_their_kernels_and_what_differs(report):
    got = report(tuner)
    source, = got["builds"]["sources"]
    assert source["kernels"] == ["gemm"]
    assert [row["differs"] for row in source["programs"]] == [f"-D N={size}" for size in range(1, 7)]
    assert "`gemm` is built 6 times in 1.80 s, differing in -D N=1 | -D N=2" in got["verdict"]["message"]
    assert finding(got, "many-options")["at_stake_ns"] == 1500 * MS


@pytest.mark.parametrize("outcome, bound, left_out", [("miss", "host", 2 * SECOND), ("bypass", "builds", 0)])
def test_compiling_that_is_now_cached_does_not_hide_the_rest(machine, report, outcome, bound, left_out):
    def script(app):
        app.build(2 * SECOND, outcome=outcome, reason="absent")
        producer(app)
    verdict = report(script)["verdict"]
    assert ("1. host-work" in machine.clshim("report", "trace").stdout) == bool(left_out)
    assert (verdict["bound"], verdict["left_out_ns"]) == (bound, left_out)
    assert ("leaves out 2.00 s" in verdict["message"]) == bool(left_out)


def test_the_hosts_work_is_given_the_lines_before_and_after_it(report):
    got = report(producer)
    assert idle(got) == {"host-work": 99 * 9 * MS, "waiting": 100 * 15 * US, "launching": 100 * 4 * US}
    assert [(site["role"], site["offset"]) for site in got["idle"][0]["sites"]] == [
        ("before", "0x20"), ("after", "0x10")]
    assert got["verdict"]["message"].endswith("between app+0x20 and app+0x10.")
    assert [one["id"] for one in got["findings"]] == ["host-work"]


def test_the_time_of_recording_is_not_the_hosts_work(report):
    def script(app):
        for _ in range(30):
            app.launch(run=20 * US, shim_ns=90 * US)
            app.now += 90 * US
            app.finish()
    got = report(script)
    assert got["verdict"]["bound"] == "launches" and got["findings"] == []


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("through_marker", [False, True])
def test_reads_behind_a_user_event_are_not_small_transfers(report, mode, through_marker):
    got = report(lambda app: gate(app, through_marker), mode=mode)
    assert got["verdict"]["bound"] == "host" and "user event" in got["verdict"]["message"]
    assert [one["id"] for one in got["findings"]] == (["user-events"] if mode == "device" else [])
    if mode == "device":
        assert (got["idle"][0]["cause"], got["idle"][0]["total_ns"]) == ("user-event", SECOND)
        assert "at app+0x10, until it is set at app+0x20" in got["verdict"]["message"]


def test_building_allocating_and_another_queue_are_causes(report):
    def script(app):
        app.batch(2)
        app.build(70 * MS)
        app.batch(1)
        app.allocate(64, ns=50 * MS)
        app.launch(event_handle=5)
        app.note("depends", event_handle=5)
        app.free_at[2] = app.free_at[1] + 30 * MS
        app.launch(queue=2)
        app.finish(queue=2)
        app.trace.add("build", app.now + 20 * MS, pid=app.pid, tid=7, host_ns=20 * MS)
        app.now += 20 * MS
        app.batch(1)
    got = report(script)
    assert [(row["cause"], round(row["total_ns"] / MS)) for row in got["idle"][:3]] == [
        ("building", 90), ("allocating", 50), ("other-queue", 30)]
    assert [(row["queue"], row["busy_ns"]) for row in got["queues"]] == [(1, 5 * MS), (2, MS)]


@pytest.mark.parametrize("seed, steps", [(0, 300), (1, 300), (2, 300), (3, 40000)])
def test_the_causes_add_up_to_the_idle_time(report, seed, steps):
    chance = random.Random(seed)

    def script(app):
        for _ in range(steps):
            queue = chance.randint(1, 3)
            app.now += chance.choice([0, 0, 30 * US, MS])
            chance.choice([lambda: app.launch(run=chance.randrange(MS), queue=queue)] * 3 + [
                lambda: app.transfer(chance.randrange(10**6), blocking=chance.random() < 0.5, queue=queue),
                lambda: app.finish(queue=queue), lambda: app.release(app.allocate(64))])()
        for queue in 1, 2, 3:
            app.finish(queue=queue)
    got = report(script)
    assert sum(idle(got).values()) == got["device"]["idle_ns"]
    assert sum(got["verdict"]["shares"].values()) == approx(1, abs=0.001)


def test_a_device_that_waits_while_another_works_does_not_change_the_verdict(report):
    def script(app):
        for device in [1, 2] * 10:
            app.launch(run=10 * MS, queue=device, device=device)
            app.finish(queue=device)
    got = report(script)
    assert idle(got)["other-queue"] == 180 * MS and got["verdict"]["shares"]["device"] > 0.99


@pytest.mark.parametrize("queues, found", [((1, 1), False), ((1, 2), True)])
def test_transfers_and_kernels_that_could_overlap(machine, report, queues, found):
    got = report(lambda app: frames(app, queues))
    assert (got["overlap"]["both_ns"], got["overlap"]["possible_ns"]) == (0, 50 * MS)
    assert got["transfers"][0]["bytes_per_second"] == approx(10**10, rel=0.001)
    assert bool(finding(got, "no-overlap")) == found
    assert "could for another 50.0 ms" in machine.clshim("report", "trace").stdout


def test_a_pipeline_that_overlaps_them_is_left_alone(report):
    def script(app):
        for _ in range(50):
            app.transfer(10**7, blocking=False)
            app.launch(run=2 * MS, queue=2)
        app.finish(queue=2)
    got = report(script)
    assert got["overlap"]["both_ns"] == approx(50 * MS, rel=0.01) and got["findings"] == []


@pytest.mark.parametrize("mode", ["device", "sampled"])
def test_a_range_gets_the_device_time_of_what_it_enqueued(report, mode):
    def script(app):
        app.note("range", action=2, name="all", id=1)
        for name, step in [("enqueue", lambda: [app.launch(run=15 * MS) for _ in range(100)]),
                           ("wait", app.finish)]:
            app.note("range", action=0, name=name, thread=app.pid)
            step()
            app.note("range", action=1, thread=app.pid)
    rows = report(script, mode=mode)["ranges"]
    assert [(row["name"], row["device_ns"]) for row in rows] == [
        ("all", 1500 * MS), ("enqueue", 1500 * MS), ("wait", 0)]


def spikes(app):
    app.lines(1)
    app.build(SECOND)
    for step in range(100):
        app.launch("long", run=20 * MS)
        app.launch("short", run={30: 4 * MS, 70: 9 * MS}.get(step, MS), origin=1)
        app.finish()


def test_the_slowest_launches_are_those_that_were_slow_for_their_variant(report):
    first, second = report(spikes)["slowest"][:2]
    assert (first["kernel"], first["device_ns"], second["device_ns"]) == ("short", 9 * MS, 4 * MS)
    assert first["at_ns"] == approx(SECOND + 1493 * MS, abs=2 * MS) and offsets(first["sites"]) == ["0x10"]


def test_a_window_skips_the_warm_up(machine, report):
    got = report(spikes, "--from", " 1010 MS", "--to=2")
    assert got["builds"]["count"] == 0 and got["launches"] == 2 * 47
    assert got["duration_ns"] == approx(SECOND, rel=0.02) and got["verdict"]["shares"]["device"] > 0.99
    assert (got["slowest"][0]["device_ns"], offsets(got["slowest"][0]["sites"])) == (4 * MS, ["0x10"])
    assert "no calls between" in machine.clshim("report", "trace", "--from=1min", status=1).stderr
    assert "before --to" in machine.clshim("report", "trace", "--from=2", "--to=1", status=2).stderr


def test_a_window_takes_only_its_part_of_a_build_or_a_wait(machine, report):
    got = report(spikes, "--from=900ms")
    assert got["builds"]["total_ns"] == got["calls"]["build_ns"] == 100 * MS
    record(machine.work / "waiting", lambda app: app.batch(10, run=SECOND))
    got = machine.json("report", "waiting", "--from=9s")
    assert got["waits"][0]["host"]["total_ns"] == got["calls"]["wait_ns"] == got["duration_ns"]


def hang(app, wait=True, earlier=0):
    app.lines(1, 2)
    app.build(4 * SECOND, reason="absent")
    app.batch(earlier, "spin")
    app.launch("spin", run=1000 * SECOND, origin=1)
    app.launch("next")
    if wait:
        app.note("blocking", kind="finish", queue=1, origin=2)
    app.trace.end = app.now + 3 * SECOND


def test_a_command_that_never_ended_is_named_first(machine, report):
    got = report(hang)
    assert [(row["kernel"], row["wait"], row["behind"], offsets(row["sites"])) for row in got["unfinished"]] \
        == [("spin", None, 1, ["0x10"]), (None, "finish", 0, ["0x20"])]
    assert got["verdict"]["message"].startswith("Unfinished: `spin` (1024 items), from app+0x10, never ended")
    assert (got["verdict"]["bound"], got["complete"], got["findings"]) == ("device", False, [])
    assert "hung" in machine.clshim("diff", "trace", "trace", status=1).stderr


def test_a_run_that_was_interrupted_in_a_long_wait_is_device_bound(report):
    def script(app):
        app.build(10 * MS, outcome="hit")
        for _ in range(100):
            app.launch(run=100 * MS, items=1)
        app.note("blocking", kind="finish", queue=1)
        app.now += 2050 * MS
        app.report_times()
    got = report(script)
    assert got["complete"] and sum(got["verdict"]["shares"].values()) == approx(1)
    assert got["verdict"]["message"] == "Device-bound: `k` (1 item) takes 100%."
    kernel, = got["kernels"]
    assert kernel["launches"] == 100 and not kernel["estimated"]
    assert kernel["variants"][0]["device_ns"] == kernel["timed"] * 100 * MS < 2100 * MS


def test_sampling_does_not_stand_for_launches_that_had_no_time_to_run(report):
    def script(app):
        app.build(10 * MS, outcome="hit")
        for _ in range(3000):
            app.launch(run=10 * MS, items=1)
        app.note("blocking", kind="finish", queue=1)
        app.now += 5 * SECOND
        app.report_times()
    kernel, = report(script, mode="sampled")["kernels"]
    assert kernel["launches"] == 3000 and kernel["estimated"]
    assert kernel["variants"][0]["device_ns"] == approx(5 * SECOND, rel=0.01)


def test_a_launch_that_nobody_waited_for_is_listed_and_is_no_hang(machine, report):
    got = report(lambda app: hang(app, wait=False))
    assert [(row["kernel"], row["hung"]) for row in got["unfinished"]] == [("spin", False)]
    assert got["complete"]
    assert "was not seen to end" in machine.clshim("report", "trace").stdout.splitlines()[1]


@pytest.mark.parametrize("after, hung", [(None, False), (MS, False), (2 * SECOND, True)])
def test_a_kernel_that_ended_before_hung_only_if_its_process_lived_on(machine, after, hung):
    with Trace(machine.work / "trace/ust") as trace:
        app = Application(trace)
        hang(app, earlier=20)
    if after:
        (machine.work / "trace/clshim-recording.json").write_text(
            json.dumps({"missing": {}, "ended": {"at_ns": BOOT + app.now + after, "signal": 2}}))
    got = machine.json("report", "trace")
    assert (got["unfinished"][0]["kernel"], got["unfinished"][0]["hung"]) == ("spin", hung)


@pytest.mark.parametrize("after, waited", [(100 * MS, 0), (2 * SECOND, 2 * SECOND)])
def test_a_process_does_not_hang_on_after_it_was_killed(machine, after, waited):
    with Trace(machine.work / "trace/ust") as trace:
        app = Application(trace)
        hang(app)
    (machine.work / "trace/clshim-recording.json").write_text(json.dumps({
        "missing": {}, "ended": {"at_ns": BOOT + app.now + 3 * SECOND, "signal": 0},
        "exits": {app.pid: BOOT + app.now + after}}))
    got = machine.json("report", "trace")
    assert (got["unfinished"][0]["kernel"], got["complete"]) == ("spin", not waited)
    assert got["duration_ns"] == approx(4 * SECOND + waited, abs=MS)


def test_the_first_touch_of_new_memory_counts_for_allocating_again(report):
    def script(app):
        for _ in range(100):
            buffer = app.allocate(8 << 20)
            app.batch(1, run=4 * MS)
            app.release(buffer)
    churn = finding(report(script), "allocation-churn")
    assert (churn["tone"], churn["at_stake_ns"]) == ("major", approx(99 * (8 << 20) / 4, rel=0.01))


def test_what_the_pools_saved_has_a_figure(machine, report):
    def script(app):
        for step in range(101):
            app.create(ns=US if step else 101 * US, recycled=step > 0)
            buffer = app.allocate(4000, ns=US if step else 200 * US, recycled=step > 0)
            app.batch(1)
            app.release(buffer, ns=0)
    got = report(script)
    assert (got["pool"]["saved_ns"], got["memory"]["saved_ns"]) == (10 * MS, 20 * MS)
    assert got["memory"]["recycled"] == 100
    assert "without clshim: create each kernel once; keep buffers" in machine.clshim("report", "trace").stdout


def test_a_buffer_made_from_the_hosts_memory_is_a_transfer(report):
    got = report(lambda app: [(app.allocate(10**7, ns=5 * MS, copied=1), app.batch(1)) for _ in range(5)])
    assert [(row["kind"], row["bytes"], row["bytes_per_second"]) for row in got["transfers"]] == [
        ("upload", 5 * 10**7, 2 * 10**9)]
    assert (got["verdict"]["bound"], got["device_timing"]) == ("transfers", "full")


def test_an_upload_before_all_other_work_is_part_of_the_run(report):
    got = report(lambda app: (app.allocate(10**8, ns=90 * MS, copied=1), app.batch(1, run=10 * MS)))
    assert got["duration_ns"] == approx(100 * MS, rel=0.01)
    assert got["verdict"]["shares"]["transfers"] == approx(0.9, abs=0.01)


def test_threads_that_spend_the_same_time_count_once(machine):
    with Trace(machine.work / "trace") as trace:
        for step in range(1, 1001):
            for thread in range(8):
                trace.add("transfer", SECOND + step * MS + thread, pid=1, tid=1 + thread, kind="read",
                          queue=1 + thread, bytes=4, blocking=1, host_ns=MS // 2)
    small, = machine.json("report", "trace")["findings"]
    assert (small["at_stake_ns"], small["share"]) == (approx(500 * MS, rel=0.001), approx(0.5, abs=0.01))


@pytest.mark.parametrize("seed", range(3))
def test_a_sampled_total_has_an_error_bar_that_holds_the_truth(machine, report, seed):
    chance = random.Random(seed)
    launches = [(items, int(items * chance.uniform(500, 1500)))
                for items in chance.choices([64, 4096], k=8000)]

    def script(app):
        for items, run in launches:
            app.launch(items=items, run=run)
        app.finish()
    device = report(script, mode="sampled")["kernels"][0]["device"]
    truth = sum(run for _, run in launches)
    assert abs(device["total_ns"] - truth) < device["error_ns"] < truth / 3
    assert "+-" in machine.clshim("report", "trace").stdout


def test_commands_that_a_snapshot_lacks_are_counted(machine, report):
    def script(app):
        for skipped in 5000, 300:
            app.seq += skipped
            app.batch(100)
    assert report(script)["absent_commands"] == 5300
    assert "at least 5300 lost" in machine.clshim("report", "trace").stdout


def test_the_text_fits_one_screen_whatever_the_trace_holds(machine):
    def script(app):
        for number in range(40):
            app.lines(number + 1)
            app.note("range", action=0, name=f"range{number}", thread=app.pid)
            app.build(10 * MS, outcome="bypass", reason="time-macro")
            app.fail("clFinish", -36)
            app.batch(500, f"kernel{number}" * 9, run=US, origin=number + 1)
            app.trace.discard(1)
        producer(app, 30)
        frames(app, (1, 2), run=4 * MS)
    record(machine.work / "trace", script)
    short, whole = (machine.clshim("report", "trace", *flag).stdout for flag in ([], ["--all"]))
    lines = short.splitlines()
    assert len(lines) <= 40 and max(map(len, lines[1:])) <= 110 and lines[2].startswith("1. ")
    assert "More findings" in short and "kernel39" in whole and "range39" in whole
