"""Every process under `clshim trace` is recorded whole, or the report says what is missing and why."""
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from lttng_daemon import wait_for_metadata, wait_until

pytest_plugins = ["trace_user"]

APP = "./trace_calls"
IN_NAMESPACE = "unshare --map-current-user --pid --fork --mount-proc"


@pytest.fixture(autouse=True)
def on_the_fake_driver(user):
    """It starts in a millisecond, which makes the races as close as they can be."""
    user.use_fake_driver()


def missing(report):
    return {row["cause"]: row["count"] for row in report["missing"]}


def launches(report):
    return sorted(process["launches"] for process in report["processes"])


def traced(user, script):
    """The report of a shell script's trace."""
    user.trace("--no-report", "-o", "t", "sh", "-c", script)
    return user.report("t")


def test_300_processes_that_start_together(user):
    script = f"exec 3<&0; for i in $(seq 300); do (read x; exec {APP} k 10) <&3 & done; echo ready; wait"
    crowd = user.start("clshim", "trace", "-o", "t", "sh", "-c", script)
    assert crowd.stdout.readline() == "ready\n"
    assert user.finish(crowd).stdout == "done\n" * 300
    report = user.report("t")
    assert (launches(report), report["missing"], report["discarded_events"]) == ([10] * 300, [], 0)


def test_processes_with_one_id_in_two_pid_namespaces(user):
    report = traced(user, f"{IN_NAMESPACE} {APP} one 100 & {IN_NAMESPACE} {APP} two 200; wait")
    assert (launches(report), report["missing"]) == ([100, 200], [])
    assert {row["name"]: row["timed"] for row in report["kernels"]} == {"one": 100, "two": 200}


def test_a_daemon_outside_the_pid_namespace_is_not_used(user, lttng):
    command = [*IN_NAMESPACE.split(), "clshim", "trace", "-o", "t", APP, "k", 5]
    refused = user.run(*command, variables={"LTTNG_HOME": lttng.home}, status=1)
    assert "another PID namespace" in refused.stderr and refused.stdout == ""
    user.run(*command, variables={"HOME": lttng.home})
    assert user.launches("t") == {"k": 5}


def test_of_runs_into_one_folder_one_is_whole_and_the_others_never_start(user):
    runs = [user.start("clshim", "trace", "-o", "t", APP, f"k{number}", 50) for number in range(4)]
    winner, = [number for number, run in enumerate(runs) if run.stdout.readline()]
    for number, run in enumerate(runs):
        assert number == winner or "another run is recording" in user.finish(run, status=1).stderr
    assert "another run" in user.trace("-o", "t", "true", status=1, variables={"PMIX_RANK": 0}).stderr
    user.finish(runs[winner])
    assert user.launches("t") == {f"k{winner}": 50} and user.report("t")["missing"] == []


def test_nested_traces_both_record(user):
    report = traced(user, f"{APP} before 1; clshim trace -o inner {APP} both 2; {APP} after 3")
    assert (launches(report), report["missing"]) == ([1, 2, 3], [])
    assert user.launches("inner") == {"both": 2} and user.report("inner")["missing"] == []
    user.wait_until_all_is_gone()


@pytest.mark.parametrize("cause, script", [
    ("not-registered", f"LTTNG_HOME=/nowhere {APP} lost 2"),
    ("not-registered", f"mkdir other; LTTNG_HOME=$PWD/other clshim trace -o inner {APP} lost 2"),
    ("no-provider", f"mkdir a; cp libclshim.so a; CLSHIM_CACHE=off LD_PRELOAD=a/libclshim.so {APP} lost 2"),
    ("forked", f"{APP} parent 2 fork"), ("forked", f"{APP} parent 2 fork-to-build"),
    ("outlived", f"mkfifo never; {{ {APP} early 2 <>never 2>&1 & }} | head -n 1")])
def test_a_process_that_is_not_recorded_whole_is_counted(user, cause, script):
    done = user.trace("-o", "t", "sh", "-c", f"{APP} whole 1; {script}")
    report = user.report("t")
    assert missing(report) == {cause: 1}
    assert " ".join(report["missing"][0]["message"].split()) in " ".join(done.stderr.split())


def test_a_process_that_cannot_reach_the_recorder_says_so_itself(user):
    done = user.trace("sh", "-c", f"rm $CLSHIM_TRACE_RECORDER; {APP} k 1")
    assert "is not recorded" in done.stderr and done.stdout == "done\n"


def test_a_process_in_a_sandbox_lives_and_is_recorded_or_says_why_not(user):
    done = user.trace("-o", "t", "sh", "-ec", "./trace_sandbox platforms; ./trace_sandbox launch")
    assert done.stderr.count("its seccomp filter") == 1 and user.launches("t") == {"k": 1}


def test_a_stopped_recorder_holds_nobody_up(user):
    traced = user.start("clshim", "trace", "-o", "t", "sh", "-c", f"echo ready; read x; {APP} k 1")
    assert traced.stdout.readline() == "ready\n"
    recorder = int(Path(f"/proc/{traced.pid}/task/{traced.pid}/children").read_text().split()[0])
    os.kill(recorder, signal.SIGSTOP)
    out, err = traced.communicate("\n", timeout=120)
    assert (traced.returncode, out) == (0, "done\n") and "is stopped" in err
    user.wait_until_all_is_gone()


def test_without_a_report_it_is_said_all_the_same(user):
    assert "1 process recorded nothing" in user.trace("--no-report", APP, "k", 1, "fork").stderr


def test_ranks_that_left_no_folder_are_counted(user):
    for rank, command in (0, [APP, "k", 5]), (3, ["true"]):
        user.trace("-o", "job", *command, variables={"PMI_RANK": rank, "PMI_SIZE": 4})
    assert missing(user.report("job")) == {"rank-absent": 2}
    assert user.report("job/rank-0")["missing"] == []


def start_service(user, lttng, script=f"{APP} k 5000"):
    """Returns when some of its events, and their metadata, are on the disk."""
    service = user.start("clshim", "trace", "--buffer=32K", "--lossless", "-o", "t", "sh", "-c", script,
                         variables={"LTTNG_HOME": lttng.home})
    service.stdout.readline()
    wait_for_metadata(user.home / "t")
    return service


def test_a_recording_that_is_still_going_on_says_so(user, lttng):
    service = start_service(user, lttng)
    assert "did not finish" in user.run("clshim", "report", "t").stdout
    user.finish(service)
    assert user.report("t")["missing"] == []


def test_a_daemon_that_dies_leaves_a_readable_trace(user, lttng):
    service = start_service(user, lttng, script=f"{APP} k 5000; {APP} late 1")
    lttng.signal(signal.SIGKILL)
    print(file=service.stdin)
    assert user.finish(service).stdout == "done\n" * 2
    report = user.report("t")
    assert missing(report)["writing-failed"] == 1 and report["complete"] and report["launches"] > 4000


def test_a_process_that_the_daemon_refuses_is_counted(user):
    refuser = f'#!/bin/sh\n[ "$2" != track ] && exec {shutil.which("lttng")} "$@"\n'
    (user.home / "lttng").write_text(refuser)
    (user.home / "lttng").chmod(0o755)
    assert "1 process could not be added" in user.trace(APP, "k", 1).stderr


def on_a_small_disk(script):
    return f"mkdir disk && mount -t tmpfs -o size=4m tmpfs disk && {script}"


def report_in(output):
    return json.loads(output[output.index("{"):])


def test_by_default_a_trace_takes_half_of_the_free_room(user):
    # So small a disk fills in a tenth of a second, which a busy recorder may not be given.
    requests = "(until [ -s disk/t/ust/uid/*/*/metadata ]; do sleep 0.05; done; cat requests)"
    script = f"{requests} | clshim trace --lossless -o disk/t {APP} k 1000 && df --output=pcent disk"
    (user.home / "requests").write_text("\n" * 100)
    done = user.finish(user.start_as_root(on_a_small_disk(script)))
    assert 25 < int(done.stdout.split()[-1].rstrip("%")) <= 52 and "stopped early" in done.stderr


@pytest.mark.parametrize("options", ["", "--lossless", "--lossless --buffer=16M"])
def test_a_trace_that_fills_the_disk_keeps_its_start(user, options):
    application = f"(sleep 1; seq 100 | tr -cd '\\n') | {APP} k 1000; sleep 1; {APP} late 1"
    script = f'clshim trace --json {options} --max-size=1G -o disk/t sh -c "{application}"'
    done = user.finish(user.start_as_root(on_a_small_disk(script)))
    report = report_in(done.stdout)
    assert done.stdout.count("done\n") == 102 and f"no room left for {user.home}/disk/t" in done.stderr
    assert missing(report) == {"disk-full": 1} and report["complete"] and 1000 < report["launches"] < 101000


def test_a_disk_that_is_full_for_a_moment_does_not_hang_a_lossless_run(user):
    """The recorder is held meanwhile, so that it never sees the disk full."""
    command = f"clshim trace --json --lossless --buffer=32K --max-size=1G -o disk/t {APP} k 5000"
    service = user.start_as_root(on_a_small_disk(f"exec {command}"))
    service.stdout.readline()
    disk = Path(f"/proc/{service.pid}/cwd/disk")
    wait_for_metadata(disk / "t")
    recorder = int(Path(f"/proc/{service.pid}/task/{service.pid}/children").read_text().split()[0])
    os.kill(recorder, signal.SIGSTOP)
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(4 << 20))
    print(file=service.stdin, flush=True)
    wait_until(lambda: a_stream_was_closed(user), "LTTng gives up")
    (disk / "filler").unlink()
    os.kill(recorder, signal.SIGCONT)
    report = report_in(user.finish(service).stdout)
    assert missing(report) == {"writing-failed": 1} and report["complete"] and report["launches"] > 4000


def a_stream_was_closed(user):
    def files(pid):
        try:
            return [os.readlink(f"/proc/{pid}/fd/{fd}") for fd in os.listdir(f"/proc/{pid}/fd")]
        except OSError:
            return []
    streams = {path for pid in user.processes() for path in files(pid) if "-bit/clshim_" in path}
    return len(streams) < os.cpu_count()


@pytest.mark.parametrize("room", ["0", "16K", "252K"])
def test_a_disk_that_is_full_from_the_start_is_named_and_nothing_runs(user, room):
    fill = f"cat /dev/zero > disk/filler 2>&1; truncate -s -{room} disk/filler"
    script = f"{fill}; clshim trace -o disk/t {APP} k 1"
    done = user.finish(user.start_as_root(on_a_small_disk(script)), status=1)
    assert "cannot write to disk/t: No space left" in done.stderr and done.stdout == ""


def test_no_room_for_buffers_is_named(user):
    script = f"mount -t tmpfs -o size=256k tmpfs /dev/shm && clshim trace --buffer=1M -o t {APP} k 1"
    done = user.finish(user.start_as_root(script))
    assert done.stdout == "done\n" and "1 process got no buffers" in done.stderr
