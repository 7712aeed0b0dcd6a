"""clshim trace, as a user other than root unless a test says otherwise."""
import contextlib
import json
import os
import pty
import re
import select
import shutil
import signal
import socket
from collections import Counter

import pytest

from lttng_daemon import read_events, wait_for_metadata, wait_until
from trace_user import APP

pytest_plugins = ["trace_user"]


def test_one_command_records_reports_and_cleans_up(user):
    done = user.trace("--", APP, "saxpy", 50)
    folder, = user.home.glob("clshim-trace-*")
    assert done.stdout.startswith("done") and done.stdout.count("\n") == 1
    assert "saxpy" in done.stderr and folder.name in done.stderr
    kinds = Counter(event.event for event in read_events(folder))
    assert (kinds["launch"], kinds["device"]) == (50, 51)
    user.wait_until_all_is_gone()


def test_as_root(user):
    user.finish(user.start_as_root(f"clshim trace -o t -- {APP} k 5 && ! lttng --no-sessiond list"))
    assert user.launches("t") == {"k": 5}
    user.wait_until_all_is_gone()


def test_a_running_daemon_is_used_and_left_as_it_was(user, lttng):
    lttng.run("create", "mine", "--no-output")
    user.trace("-o", "t", APP, "k", 5, variables={"HOME": lttng.home})
    assert user.launches("t") == {"k": 5}
    assert "mine" in lttng.run("status").stdout
    assert lttng.run("--mi=xml", "list").stdout.count("<session>") == 1
    assert not list(user.home.glob("clshim-[0-9]*/.lttng"))


def test_children_are_recorded_and_neighbours_are_not(user, lttng):
    variables = lttng.variables() | {"LD_PRELOAD": user.home / "libclshim.so"}
    neighbour = user.start(APP, "neighbour", 3, "serve", variables=variables)
    neighbour.stdout.readline()
    traced = user.start("clshim", "trace", "-o", "t", "sh", "-c", f"{APP} one 1; {APP} two 2 serve",
                        variables={"LTTNG_HOME": lttng.home})
    assert traced.stdout.readline() and traced.stdout.readline()
    assert neighbour.communicate("\n")[0].startswith("done")
    traced.communicate()
    assert user.launches("t") == {"one": 1, "two": 2}


@pytest.mark.parametrize("arguments, variables, timed", [
    (["--mode", "Host"], {}, range(0, 1)), ([], {"CLSHIM_TRACE": "sampled"}, range(9, 14)),
    (["-m", "device"], {"CLSHIM_TRACE": "host"}, range(201, 202))])
def test_modes_and_odd_folder_names(user, arguments, variables, timed):
    folder = "-a b/%s é:1"
    done = user.trace(*arguments, "--json", "-o", folder, APP, "k", 200, variables=variables)
    assert json.loads(done.stdout.split("\n", 1)[1])["launches"] == 200
    assert len(read_events(user.home / folder, "device")) in timed


def test_the_status_is_the_applications_and_a_crash_loses_nothing(user):
    user.trace("-o", "failed", "sh", "-c", f"{APP} k 5; exit 7", status=7)
    assert "crasher" in user.trace("-o", "t", APP, "crasher", 5, "crash", status=-signal.SIGABRT).stderr
    assert user.launches("t") == {"crasher": 5}
    assert [user.report(folder)["ended"]["signal"] for folder in ("failed", "t")] == [0, signal.SIGABRT]
    assert "no-such-program" in user.trace("./no-such-program", status=127).stderr
    assert not list(user.home.glob("clshim-trace-*"))
    user.wait_until_all_is_gone()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_ends_the_application_and_the_session(user, number):
    traced = user.start("env", "--default-signal", "clshim", "trace", "-o", "t", APP, "k", 5, "serve")
    traced.stdout.readline()
    traced.send_signal(number)
    assert traced.wait(120) == -number
    user.wait_until_all_is_gone()
    assert user.launches("t") == {"k": 5}


def test_ctrl_c_reaches_the_application_once_and_the_report_follows(user):
    terminal, line = pty.openpty()
    script = f"trap 'echo interrupted' INT; {APP} stopped 5 serve; sleep 0.3; exit 3"
    traced = user.start("env", "--default-signal", "setsid", "--ctty", "--wait", "clshim", "trace", "-o", "t",
                        "sh", "-c", script, stdin=line)
    traced.stdout.readline()
    os.write(terminal, b"\x03")
    out, err = traced.communicate(timeout=120)
    os.close(terminal), os.close(line)
    assert (traced.returncode, out) == (3, "interrupted\n") and "stopped" in err
    user.wait_until_all_is_gone()


@pytest.mark.parametrize("lossless", [[], ["--lossless"]])
def test_lost_events_are_counted_unless_the_mode_is_lossless(user, lttng, lossless):
    traced = user.start("clshim", "trace", "--json", "--buffer=32K", "-m", "host", *lossless, "-o", "t", APP,
                        "k",
                        5000, "serve", variables={"LTTNG_HOME": lttng.home})
    traced.stdout.readline()
    lttng.signal(signal.SIGSTOP)
    print(file=traced.stdin, flush=True)
    if lossless:
        assert not select.select([traced.stdout], [], [], 1)[0]
        lttng.signal(signal.SIGCONT)
    traced.stdout.readline()
    lttng.signal(signal.SIGCONT)
    report = json.loads(traced.communicate(timeout=120)[0])
    if lossless:
        assert (report["launches"], report["discarded_events"]) == (10000, 0)
    else:
        assert report["discarded_events"] > 3000 and report["launches"] + report["discarded_events"] >= 10000


def test_the_daemon_is_not_held_to_the_users_few_descriptors(user):
    user.run("sh", "-c", f"ulimit -Sn 32 && clshim trace -o t {APP} k 5")
    assert user.launches("t") == {"k": 5}


def test_nvtx_is_led_to_the_shim_unless_another_tool_has_it(user):
    def run(value):
        done = user.trace("printenv", "NVTX_INJECTION64_PATH", variables={"NVTX_INJECTION64_PATH": value})
        return done.stdout.strip(), done.stderr.count("NVTX_INJECTION64_PATH")
    shim = str(user.home / "libclshim.so")
    assert (run(""), run(shim), run("/other.so")) == ((shim, 0), (shim, 0), ("/other.so", 1))


def test_lttng_2_15_is_asked_for_ctf_1_8(user):
    """The real `lttng`, behind a script that gives that version and takes that version's option."""
    (user.home / "lttng").write_text(f"""#!/bin/bash
        [ "$1" = --version ] && exec echo "lttng (LTTng Trace Control) 2.15.1 - Name"
        [ "$2" = create ] || exec {shutil.which("lttng")} "$@"
        [ "$5" = --trace-format=ctf-1.8 ] && exec {shutil.which("lttng")} "${{@:1:4}}"
        """)
    (user.home / "lttng").chmod(0o755)
    user.trace("-o", "t", APP, "k", 5)
    assert user.launches("t") == {"k": 5}


def test_lttng_2_14s_own_run_folder_is_used(user):
    """The real programs, behind a script that gives that version and takes that version's variable.
    That version's daemon refuses to start if it may block."""
    for name in "lttng", "lttng-sessiond":
        (user.home / name).write_text(f"""#!/bin/sh
            [ "$1" = --daemonize ] && [ "$LTTNG_UST_ALLOW_BLOCKING" ] && exit 1
            [ "$1" = --version ] && exec echo "lttng (LTTng Trace Control) 2.14.0 - Name"
            LTTNG_HOME=${{LTTNG_RUNDIR%/.lttng}} exec {shutil.which(name)} "$@"
            """)
        (user.home / name).chmod(0o755)
    done = user.trace("printenv", "LTTNG_UST_APP_PATH",
                      variables={"LTTNG_RUNDIR": "run/.lttng", "LTTNG_UST_ALLOW_BLOCKING": 1})
    assert done.stdout == f"{user.home}/run/.lttng\n"
    user.wait_until_all_is_gone()


@pytest.mark.parametrize("job", [
    {"PMI_RANK": 1, "PMI_SIZE": 128, "SLURM_PROCID": 1, "SLURM_STEP_TASKS_PER_NODE": "64(x2)"},
    {"SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 65, "SLURM_STEP_TASKS_PER_NODE": "1,64"}])
def test_the_ranks_of_a_host_share_its_buffer_budget(user, job):
    script = "lttng --mi=xml list $(lttng list | grep -o 'rank-1-[0-9a-f]*')"
    listing = user.trace("-o", "job", "sh", "-c", script, variables=job).stdout
    size = int(re.search(r"<subbuffer_size>(\d+)", listing)[1]) * 8
    assert size <= max((512 << 20) // 64 // os.cpu_count(), 128 << 10)


def test_the_exit_status_stays_when_nobody_reads_the_report(user):
    user.use_fake_driver()
    traced = user.start("clshim", "trace", "sh", "-c", "./trace_calls k 1; exit 4")
    traced.stderr.close()
    traced.stdin.close()
    assert traced.wait(300) == 4
    traced.stdout.close()


def test_no_opencl_calls_are_explained(user):
    done = user.trace("sh", "-c", "echo hello; exit 4", status=4)
    assert done.stdout == "hello\n" and "no OpenCL calls" in done.stderr and "statically" in done.stderr
    assert not list(user.home.glob("clshim-trace-*"))


def test_what_cannot_work_is_refused_before_the_application_runs(user):
    def refusal(*arguments, status=1, **variables):
        done = user.trace(*arguments, "/bin/echo", "ran", status=status, variables=variables)
        assert done.stdout == ""
        return done.stderr
    user.run("mkdir", "-p", "old/ust")
    assert "already holds a trace" in refusal("-o", "old")
    assert "cannot write to" in refusal("-o", "clshim/below")
    assert "lttng-tools" in refusal(PATH=user.home)
    assert "CLSHIM_DISABLE" in refusal(CLSHIM_DISABLE=1)
    assert "'fast'" in refusal("--mode=fast", status=2)
    assert "32K" in refusal("--buffer=1", status=2)
    assert "-o DIR" in refusal(status=2, PMI_RANK=1, PMI_SIZE=2)
    assert "lttng create" in refusal("--relay", "carrier-pigeon://127.0.0.1")
    user.wait_until_all_is_gone()


def test_a_frozen_daemon_gets_a_message(user, lttng):
    lttng.signal(signal.SIGSTOP)
    assert "does not answer" in user.trace("true", status=1, variables={"LTTNG_HOME": lttng.home}).stderr


def test_ranks_share_a_daemon_and_keep_apart(user):
    user.run("sh", "-c", "mkdir job; printf ... > job/unfinished")  # left by a job that was killed
    script = f"exec {APP} rank$OMPI_COMM_WORLD_RANK $((OMPI_COMM_WORLD_RANK + 1))"
    done = user.run("mpirun", "--oversubscribe", "-n", 4, "clshim", "trace", "-o", "job", "--", "sh", "-c",
                    script)
    assert sorted(os.listdir(user.home / "job")) == [f"rank-{rank}" for rank in range(4)]
    for rank in range(4):
        assert user.launches(f"job/rank-{rank}") == {f"rank{rank}": rank + 1}
        assert f"rank{rank}" in done.stderr
    assert json.loads(user.run("clshim", "report", "--json", "job").stdout)["launches"] == 10
    user.wait_until_all_is_gone()


def test_runs_that_race_to_start_and_stop_the_daemon(user):
    loop = "for i in 1 2 3 4; do clshim trace --buffer=64K -o t$0-$i true || exit; done"
    racers = [user.start("sh", "-c", loop, number) for number in range(4)]
    for racer in racers:
        complaints = racer.communicate(timeout=300)[1]
        assert racer.returncode == 0 and complaints.count("clshim trace:") == 4, complaints
    user.wait_until_all_is_gone()


def free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def relay(user, *wrapper):
    """Gives the option that leads to it."""
    control, data, live = free_ports(3)
    with user.start(*wrapper, "lttng-relayd", "-o", user.home / "relayed", "-C", f"tcp://127.0.0.1:{control}",
                    "-D", f"tcp://127.0.0.1:{data}", "-L", f"tcp://127.0.0.1:{live}") as process:
        try:
            wait_until(lambda: accepts(control) and accepts(data), "the relay listens")
            yield f"--relay=127.0.0.1:{control}:{data}"
        finally:
            process.terminate()


@pytest.mark.parametrize("lossless", [[], ["--lossless"]])
def test_ranks_send_to_a_relay(user, lossless):
    with relay(user) as option:
        script = f"{APP} k 5; sleep $((OMPI_COMM_WORLD_RANK * 2))"
        done = user.run("mpirun", "--oversubscribe", "-n", 2, "clshim", "trace", option, *lossless,
                        "sh", "-c", script)
    assert user.launches("relayed") == {"k": 10} and "clshim trace:" not in done.stderr
    assert user.report("relayed")["launches"] == 10


def test_a_relay_can_be_read_once_a_process_has_ended(user):
    with relay(user) as option:
        job = user.start("clshim", "trace", option, "sh", "-c", f"{APP} k 5; cat")
        wait_for_metadata(user.home / "relayed")
        user.finish(job)


@pytest.mark.parametrize("size", ["76k", "1m"])
def test_a_relay_with_a_full_disk_does_not_hang_a_lossless_run(user, size):
    """The smaller disk fills at about the time when a timer would first send the metadata."""
    small_disk = f'mkdir relayed; mount -t tmpfs -o size={size} tmpfs relayed; exec "$@"'
    with relay(user, "unshare", "--mount", "--map-current-user", "--keep-caps",
               "sh", "-ec", small_disk, "sh") as option:
        done = user.trace(option, "--lossless", "--buffer=64K", APP, "k", 30000)
    assert done.stdout.startswith("done") and "a disk was full, here or at the relay" in done.stderr


def test_the_load_is_noted_and_reaches_diff(user):
    """Verdicts depend on times, so analysis/test_diff.py checks them on scripted traces."""
    user.use_fake_driver()
    for folder, launches in ("a", 100000), ("b", 120000):
        user.trace("--no-report", "--lossless", "-o", folder, "./trace_calls", "k", launches)
    first, second = (user.report(folder)["cpu"] for folder in "ab")
    assert 0 < first["user_ns"] <= first["used_ns"]
    comparison = json.loads(user.run("clshim", "diff", "--json", "--min-time=600s", "a", "b").stdout)
    totals = {row["metric"]: (row["before"], row["after"]) for row in comparison["totals"]}
    assert totals["launches"] == (100000, 120000)
    for key in "user_ns", "others_ns":
        assert totals[f"cpu.{key}"] == (first[key], second[key])
