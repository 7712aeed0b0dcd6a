"""What the worker takes from the application and the machine, and that it loses no job."""
import contextlib
import fcntl
import os
import select
import signal
import socket
import subprocess
import time

import pytest

import fake
from ahead.guessing import until, working_directories
from common.builds import APP, MANY, SOURCE, paused
from machine import processes_with

BACKLOG = 4096
NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@pytest.fixture(autouse=True)
def driver_with_late_binaries(machine):
    fake.use(machine, platform_name="Portable Computing Language")


def workers(machine):
    found = []
    for process in processes_with(f"HOME={machine.home}"):
        with contextlib.suppress(OSError):
            if (process / "cmdline").read_bytes().split(b"\0")[1:2] == [b"worker"]:
                found.append(process)
    return found


def stopped_jobs(machine):
    return [worker for worker in workers(machine) if "\nState:\tT" in (worker / "status").read_text()]


def pending(machine):
    return list(machine.cache.glob("pending/*"))


@contextlib.contextmanager
def stopped_worker(machine):
    (worker,) = until(lambda: workers(machine))
    os.kill(int(worker.name), signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(int(worker.name), signal.SIGCONT)


def test_no_job_is_lost_when_the_worker_falls_behind(machine):
    with paused(machine, MANY, 1, "pause", BACKLOG + 200, CLSHIM_LOG=None) as application:
        with stopped_worker(machine):
            application.communicate("\n")
            assert "1 still at work" in machine.clshim("wait", "--timeout", "0.1", status=1).stderr
    machine.wait()
    assert len(machine.entries()) == BACKLOG + 201
    assert not pending(machine)


def test_threads_that_miss_together_start_one_worker(machine):
    with paused(machine, MANY, "together", "pause"):
        assert len(until(lambda: workers(machine))) == 1
    machine.wait()
    assert len(machine.entries()) == 8


def test_the_worker_leaves_the_working_directory_and_still_finds_relative_paths(machine):
    (machine.work / "v.h").write_text("\n")
    with paused(machine, MANY, 1, "pause", TEST_PRELUDE='#include "v.h"'):
        until(lambda: [os.readlink(worker / "cwd") for worker in workers(machine)] == ["/"])
    machine.wait()
    assert len(machine.entries()) == 1


def test_nothing_keeps_the_working_directory_of_a_subreaper(machine):
    with paused(machine, APP, SOURCE, "-DVALUE=1", "pause", TEST_SUBREAPER=1) as application:
        until(lambda: working_directories(machine, but=application.pid) == {"/"})


def test_the_worker_leaves_the_scheduling_class(machine):
    real_time = machine.alone("chrt", "--fifo", 1, "true", status=None).returncode == 0
    with paused(machine, "chrt", *(("--fifo", 1) if real_time else ("--batch", 0)), MANY, 1, "pause"):
        (worker,) = until(lambda: workers(machine))
        until(lambda: os.sched_getscheduler(int(worker.name)) == os.SCHED_OTHER)
    machine.wait()


@contextlib.contextmanager
def all_slots_taken(machine):
    (machine.cache / "slots").mkdir(parents=True, exist_ok=True)
    with open(machine.cache / "slots" / str(os.geteuid()), "w") as slots:
        fcntl.lockf(slots, fcntl.LOCK_EX, 1 << 30)
        yield


def test_a_worker_compiles_only_in_a_slot(machine):
    with all_slots_taken(machine):
        machine.shimmed(MANY, 1, wait=False)
        machine.clshim("wait", "--timeout", "0.5", status=1)
        assert not machine.entries()
    machine.wait()
    assert len(machine.entries()) == 1


def test_workers_share_the_slots(machine):
    """The driver stops in a job's compile, and so that job keeps its slot."""
    slots = max(os.cpu_count() // 2, 1)
    for number in range(slots + 2):
        with paused(machine, MANY, 1, "pause", wait_for_pause=False, FAKE_STOP_IN_COMPILE=1,
                    TEST_PRELUDE=f"// {number}") as application:
            os.waitpid(application.pid, os.WUNTRACED)
            application.send_signal(signal.SIGCONT)
            application.communicate("\n")
    while len(machine.entries()) < slots + 2:
        stored = len(machine.entries())
        until(lambda: stopped_jobs(machine))
        time.sleep(0.3)
        jobs = stopped_jobs(machine)
        assert len(jobs) == min(slots, slots + 2 - stored)
        os.kill(int(jobs[0].name), signal.SIGCONT)
        until(lambda: len(machine.entries()) > stored and not jobs[0].exists())
    machine.wait()


@pytest.mark.parametrize("victims", ["job", "all"])
def test_a_killed_worker_leaves_no_copy_of_a_header(machine, victims):
    def copies():
        return list(machine.root.rglob("v.h"))

    header = machine.work / "v.h"
    header.write_text("\n")
    with paused(machine, MANY, 1, "pause", wait_for_pause=False, FAKE_STOP_IN_COMPILE=1, TMPDIR=machine.home,
                TEST_PRELUDE='#include "v.h"') as application, all_slots_taken(machine):
        os.waitpid(application.pid, os.WUNTRACED)
        application.send_signal(signal.SIGCONT)
        application.communicate("\n")
        header.unlink()
    (job,) = until(lambda: stopped_jobs(machine))
    machine.clshim("clear")
    assert copies(), "those of a job that is alive stay"
    for process in [worker for worker in workers(machine) if worker != job and victims == "all"] + [job]:
        with open(os.pidfd_open(int(process.name))) as handle:
            os.kill(int(process.name), signal.SIGKILL)
            select.select([handle], [], [], 60)
    until(lambda: not workers(machine))
    if victims == "all":
        machine.wait()
    assert not copies() and not list(machine.cache.glob("tmp/*"))


def test_pending_entries_count_toward_the_size_limit(machine):
    def size():
        return sum(-(-path.stat().st_size // 4096) * 4096 for path in pending(machine) + machine.entries())

    limit = 80000
    with all_slots_taken(machine):
        machine.shimmed(MANY, 200, wait=False, CLSHIM_CACHE_MAX_SIZE=limit)
        until(lambda: len(pending(machine)) < 100 and 0 < size() <= limit)
    machine.wait()
    assert machine.entries() and size() <= limit
    machine.clshim("prune")
    assert size() == int((machine.cache / "usage").read_text().split()[-1])


@as_root
def test_wait_ignores_another_users_socket(machine):
    with paused(machine, MANY, 1, "pause"):
        (worker,) = until(lambda: workers(machine))
        inode = os.readlink(worker / "fd/3")[len("socket:["):-1]
        with open("/proc/net/unix") as table:
            (name,) = [row[-1] for row in map(str.split, table) if row[6] == inode]
    machine.wait()
    with socket.socket(socket.AF_UNIX) as impostor:
        impostor.bind("\0" + name[1:-16] + "0" * 16)
        # A socket belongs to whoever calls listen.
        subprocess.run(["true"], preexec_fn=lambda: (os.seteuid(NOBODY), impostor.listen(), os.seteuid(0)))
        machine.clshim("wait", "--timeout", 5)
        impostor.settimeout(5)
        with impostor.accept()[0] as asked:
            assert asked.recv(1) == b""


@as_root
def test_root_with_a_users_home_leaves_the_user_a_cache(machine):
    os.chown(machine.home, NOBODY, NOBODY)
    machine.shimmed(MANY, 1, CLSHIM_CACHE_DIR=None)
    made = [machine.home / ".cache", *machine.home.glob(".cache/*")]
    assert {path.name: path.stat().st_uid for path in made} == {".cache": NOBODY, "clshim-root": 0}
    # Where root has filled the usual folder already, it keeps using that.
    (machine.home / ".cache/clshim-root").rename(machine.home / ".cache/clshim")
    assert "hit" in machine.shimmed(MANY, 1, CLSHIM_CACHE_DIR=None, CLSHIM_LOG="stderr").stderr


def test_many_short_runs_leave_few_helpers(machine):
    with all_slots_taken(machine):
        for number in range(12):
            machine.shimmed(MANY, 1, wait=False, TEST_PRELUDE=f"// {number}")
        until(lambda: len(workers(machine)) <= max(os.cpu_count() // 2, 1))
        assert len(pending(machine)) == 12
    until(lambda: not workers(machine))
    assert len(machine.entries()) == 12


def test_nothing_keeps_the_memory_of_a_subreaper_that_has_ended(machine):
    with all_slots_taken(machine):
        machine.shimmed(APP, SOURCE, "-DVALUE=1", wait=False, TEST_SUBREAPER=1)
        until(lambda: list(processes_with(f"HOME={machine.home}")) == workers(machine))
        assert workers(machine)


def test_wait_does_the_jobs_of_a_worker_in_another_network_namespace(machine):
    with paused(machine, "unshare", "--map-root-user", "--net", MANY, 1, "pause"):
        with stopped_worker(machine):
            machine.wait()
            assert len(machine.entries()) == 1 and not pending(machine)
