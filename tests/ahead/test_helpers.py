"""Helpers take only what is spare, and never hold the application up."""
import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import fake
from ahead.guessing import guesses, helpers, on_idle_machine, until, working_directories
from ahead.series import SERIES, SIX, counts, edit, held, remember, run_with_guesses
from common.builds import paused
from drivers import BUILD
from machine import processes_with

GIB = 1 << 30


@pytest.fixture
def edited(slow):
    remember(slow, *SIX)
    edit(slow, 200)
    return slow


def assert_no_helper_comes(machine):
    """A helper would come within a tenth of a second after the plan."""
    until(lambda: "ahead: 5 more builds" in machine.log.read_text())
    time.sleep(0.4)
    assert not helpers(machine) and not guesses(machine)


def own_cgroup(controller):
    """Where this process's cgroup has its files; "" names version 2."""
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    return next((names for _, names, _ in lines if controller in names.split(",")), None)


def in_each_version(first, second):
    """The cases for the versions of cgroups that this machine has."""
    controller = next(iter(first)).partition(".")[0]
    return [{f"{folder}/{name}".lstrip("/"): str(value) for name, value in files.items()}
            for folder, files in ((own_cgroup(controller), first), (own_cgroup(""), second))
            if folder is not None]


TIGHT = in_each_version({"cpu.cfs_quota_us": 150000, "cpu.cfs_period_us": 100000},
                        {"cpu.max": "150000 100000"})
TIGHT += in_each_version({"memory.limit_in_bytes": 4 * GIB, "memory.usage_in_bytes": 7 * GIB // 2},
                         {"memory.max": 4 * GIB, "memory.current": 7 * GIB // 2})
TIGHT += in_each_version(*[{"pids.max": 5000, "pids.current": 5000 - os.cpu_count()}] * 2)
AMPLE = in_each_version({"cpu.cfs_quota_us": -1, "cpu.cfs_period_us": 100000}, {"cpu.max": "max 100000"})
AMPLE += in_each_version({"pids.max": 50000, "pids.current": 100}, {"pids.max": "max", "pids.current": 100})
AMPLE += in_each_version(
    {"memory.limit_in_bytes": 4 * GIB, "memory.usage_in_bytes": 4 * GIB,
     "memory.stat": f"inactive_file 0\ntotal_inactive_file {3 * GIB}"},
    {"memory.max": 4 * GIB, "memory.current": 4 * GIB, "memory.stat": f"anon 1\ninactive_file {3 * GIB}"})


@pytest.mark.parametrize("system", [{"cgroup": files} for files in TIGHT] + [{"available_kib": 600 << 10}],
                         ids=str)
def test_no_helper_without_room(edited, system):
    with held(edited, 1, "pause", system=system):
        assert_no_helper_comes(edited)


def test_limits_that_leave_room(edited):
    ample = {path: text for files in AMPLE for path, text in files.items()}
    assert run_with_guesses(edited, 5, *SIX, system={"cgroup": ample})["built_ahead"] == 5


def test_no_helper_on_one_processor(edited):
    one = ["taskset", "-c", min(os.sched_getaffinity(0))]
    with paused(edited, *on_idle_machine(edited), *one, SERIES, 1, "pause", LD_PRELOAD=None):
        assert_no_helper_comes(edited)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can start the worker under so low a limit")
def test_no_helper_where_the_user_may_have_few_threads(edited):
    few = ["prlimit", f"--nproc={2 * os.cpu_count()}"]
    with paused(edited, *on_idle_machine(edited), *few, SERIES, 1, "pause", LD_PRELOAD=None):
        assert_no_helper_comes(edited)


def test_no_helper_while_the_processors_are_busy(edited):
    ours = sorted(os.sched_getaffinity(0))[:2]
    with contextlib.ExitStack() as stack:
        for processor in ours:
            spinner = stack.enter_context(
                subprocess.Popen(["taskset", "-c", str(processor), "sh", "-c", "while :; do :; done"]))
            stack.callback(spinner.kill)
        with paused(edited, "taskset", "-c", ",".join(map(str, ours)), SERIES, 1, "pause"):
            assert_no_helper_comes(edited)


@pytest.mark.parametrize("case", ["jobs off", "all hit", "first run", "quick builds"])
def test_no_process_at_all(slow, case):
    if case != "first run":
        remember(slow, 1, 2, 3, 4, **({"FAKE_COMPILE_US": 0} if case == "quick builds" else {}))
    if case == "quick builds":
        runs = bytearray((slow.cache / "runs").read_bytes())
        runs[4::32] = runs[5::32] = bytes(4)
        (slow.cache / "runs").write_bytes(runs)
    edit(slow, 100 if case == "all hit" else 200)
    with held(slow, 1, 2, "pause", CLSHIM_JOBS="off" if case == "jobs off" else None) as process:
        assert [int(path.name) for path in processes_with(f"HOME={slow.home}")] == [process.pid]


def test_ranks_share_one_crew(edited):
    command = [*on_idle_machine(edited), "taskset", "-c",
               ",".join(map(str, sorted(os.sched_getaffinity(0))[:2])), SERIES]
    seen = set()
    with contextlib.ExitStack() as stack:
        # Each rank has its own first miss, and so its own worker.
        ranks = [stack.enter_context(paused(edited, *command, first, "pause", *SIX, wait_for_pause=False,
                                            LD_PRELOAD=None)) for first in (1, 2, 3, 1, 2, 3, 1, 2)]
        # A program may be both guessed and built by a rank, so it is keys that count: six old, and six new.
        until(lambda: seen.add(len(helpers(edited))) or
              len({path.name.removeprefix("guess-") for path in guesses(edited) + edited.entries()}) == 12)
        for rank in ranks:
            rank.stdin.close()
        assert len({tuple(rank.stdout.read().split()[-6:]) for rank in ranks}) == 1
    found = counts(edited)
    assert max(seen) <= 1 and found["misses"] == 6 and found["built_ahead"] >= 3


@pytest.mark.parametrize("blow", [signal.SIGSTOP, signal.SIGKILL, signal.SIGSEGV], ids=lambda blow: blow.name)
def test_a_helper_that_fails_in_the_middle_of_a_guess(slow, blow):
    remember(slow, 1, 2, 3, 4)
    edit(slow, 200)
    with held(slow, 1, "pause", 2, 3, 4, FAKE_COMPILE_US=500000):
        until(lambda: list(slow.cache.glob("tmp/guess-*")))
        for helper in helpers(slow):
            os.kill(helper, blow)
    assert counts(slow)["misses"] == 4
    assert not list(processes_with(f"HOME={slow.home}"))


def test_helpers_end_with_an_application_that_is_killed(edited):
    with paused(edited, *on_idle_machine(edited), SERIES, 1, "pause", LD_PRELOAD=None,
                FAKE_COMPILE_US=500000) as process:
        os.kill(until(lambda: helpers(edited))[0], signal.SIGSTOP)
        process.kill()
    until(lambda: not list(processes_with(f"HOME={edited.home}")))
    assert not guesses(edited)


def test_nothing_that_stays_keeps_the_working_directory(edited):
    with held(edited, 1, "pause") as process:
        until(lambda: len(guesses(edited)) == 5)
        until(lambda: working_directories(edited, but=process.pid) == {"/"})


def test_scratch_folders_do_not_pile_up_when_every_crew_is_cut_off(edited):
    """So it goes in a container, whose end leaves nobody to clear up."""
    unlocked, old, new = (edited.cache / f"tmp/clshim-job-{name}" for name in ("ended", "old", "begun"))
    for folder in (unlocked / "files/caches", old, new):
        folder.mkdir(parents=True)
    (unlocked / "lock").touch()
    os.utime(old, (time.time() - 2 * 24 * 3600,) * 2)
    with held(edited, 1, "pause", FAKE_COMPILE_US=500000):
        until(lambda: list(edited.cache.glob("tmp/guess-*")))
        assert [folder.exists() for folder in (unlocked, old, new)] == [False, False, True]


@pytest.fixture
def gpu(machine):
    """NVIDIA's pose, after an edit. The file `free` holds the GPU's free GiB."""
    fake.pose(machine, "nvidia", compile_us=80000, gpu_free=machine.work / "free")
    machine.driver["LD_LIBRARY_PATH"] = f"{fake.CUDA}:{BUILD}/tests/nvml"
    edit(machine, 100)
    remember(machine, *SIX)
    edit(machine, 200)
    (machine.work / "free").write_text("80")
    return machine


def test_guesses_on_a_gpu_come_with_machine_code(gpu):
    fake.counts(gpu)
    with held(gpu, 1, "pause", *SIX[1:]):
        until(lambda: len(guesses(gpu)) == 5)
    assert counts(gpu) == {"misses": 6, "built_ahead": 5}
    assert gpu.log.read_text().count("build: miss, absent, key") == 12
    assert fake.counts(gpu)["machine_code_loads"] == 5


@pytest.mark.parametrize("free, mode", [("9", None), ("80", "3")])
def test_no_helper_on_a_gpu_that_is_small_or_exclusive(gpu, free, mode):
    (gpu.work / "free").write_text(free)
    with held(gpu, 1, "pause", FAKE_COMPUTE_MODE=mode):
        assert_no_helper_comes(gpu)


def test_helpers_leave_a_gpu_that_fills_up(gpu):
    with held(gpu, 1, "pause", FAKE_COMPILE_US=500000):
        os.kill(until(lambda: helpers(gpu))[0], signal.SIGSTOP)
        (gpu.work / "free").write_text("8")
        until(lambda: not helpers(gpu))
        # The memory may have been their own, so new ones would only end the same way.
        (gpu.work / "free").write_text("80")
        assert_no_helper_comes(gpu)


@pytest.mark.parametrize("take", ["take", "take-svm"])
def test_helpers_are_gone_before_a_large_buffer_exists(gpu, take):
    with held(gpu, 1, "pause", take, "pause", 2, FAKE_COMPILE_US=500000) as process:
        os.kill(until(lambda: helpers(gpu))[0], signal.SIGSTOP)
        process.stdin.write("\n")
        process.stdin.flush()
        assert process.stdout.readline() == "paused\n"
        assert not helpers(gpu)
