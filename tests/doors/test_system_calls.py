"""The system calls that the shim makes in the application's process, and seccomp filters that kill for them.

Before adding a call to FREE, check that compilers make it too. Any other goes into EXTRAS and the trial in
interpose/base/sandbox.c, and is made only if sandbox_allows_extras() says so.
"""
import functools
import re
import socket
import subprocess

import pytest

import fake
from common.builds import CONTAINER
from doorway import DOORS, counts
from machine import SHIM, on

# Files; memory; clocks, threads and their signal masks; facts about the process.
FREE = set("""
    openat close read pread64 write pwrite64 lseek ftruncate fcntl newfstatat fstat access faccessat readlink
    readlinkat getcwd getdents64 mkdir mkdirat rename renameat unlink unlinkat rmdir flock fdatasync
    brk mmap munmap mprotect mremap madvise
    clock_nanosleep futex sched_yield rt_sigprocmask rt_sigaction rt_sigtimedwait set_robust_list rseq exit
    getpid gettid getuid geteuid uname prlimit64 getrandom
""".split())
EXTRAS = set("""
    socket bind listen connect getsockopt sendto sendmsg recvfrom shutdown poll ppoll
    inotify_init1 inotify_add_watch statfs linkat utimensat fchown
    prctl getppid setsid dup3 close_range pidfd_open chdir execve
""".split())
# The trial itself needs these.
NEW_PROCESS = {"clone", "wait4"}
APP = DOORS / "linked"


@functools.cache
def numbers():
    macros = subprocess.check_output("cc -E -dM -include sys/syscall.h -xc /dev/null".split(), text=True)
    return dict(re.findall(r"#define __NR_(\w+) (\d+)", macros))


def rule(action, names):
    """A value of JOB_FILTER. Each architecture lacks some of the names."""
    return " ".join([action, *(numbers()[name] for name in sorted(names) if name in numbers())])


@pytest.fixture
def machine(machine):
    """The job's source has a header, so that a miss watches it."""
    (machine.work / "two.h").write_text("#define TWO 2\n")
    machine.env["JOB_SOURCE"] = (f'#include "{machine.work}/two.h"\n'
                                 "kernel void twice(global int *out, int value) { out[0] = TWO * value; }")
    return machine


def strace(machine, *command, preload="", **variables):
    """The calls of the application's threads, and of its children until they become other programs."""
    log = machine.root / "strace"
    machine.waited("strace", "-f", "-b", "execve", "-o", log, "-E", f"LD_PRELOAD={preload}", *command,
                   **variables)
    # glibc makes threads with either of the two.
    return re.sub(r"\bclone3?(?=\(.*CLONE_THREAD)", "futex", log.read_text())


def calls(machine, *command, **options):
    return set(re.findall(r"^\d+ +(\w+)\(", strace(machine, *command, **options), re.M))


@pytest.mark.parametrize("pose", ["unknown", "pocl", "nvidia", "intel", "rusticl25"])
def test_every_added_call_is_on_a_list(machine, pose):
    alone = calls(fake.pose(machine, pose), APP)
    added = (calls(machine, APP, preload=SHIM) | calls(machine, APP, preload=SHIM)) - alone
    assert counts(machine)["hits"] == 1 and "inotify_init1" in added
    assert sorted(added - FREE - EXTRAS - NEW_PROCESS) == []


@pytest.mark.parametrize("steps", [["filter", "job"], ["list", "filter", "job"]], ids=["before", "after"])
@pytest.mark.parametrize("pose", ["unknown", "nvidia", "intel"])
def test_a_filter_that_allows_only_the_free_calls_and_the_drivers_own(machine, pose, steps):
    survives_and_hits(fake.pose(machine, pose), steps)


@pytest.mark.slow
@on("pocl", "intel", "rusticl")
def test_such_a_filter_on_real_drivers(machine, driver):
    machine.env["POCL_CACHE_DIR"] = machine.driver_caches
    survives_and_hits(machine.use(driver), ["filter", "job"])


def survives_and_hits(machine, steps):
    # This includes the calls of the programs that a driver runs, such as its linker.
    alone = machine.alone("strace", "-f", APP)
    allowed = FREE | set(re.findall(r"^(?:\[pid +\d+\] )?(\w+)\(", alone.stderr, re.M))
    # The filter makes glibc use clone in place of clone3.
    allowed |= {"clone"} if "wait4" in allowed else set()
    for _ in range(2):
        machine.empty_driver_caches()
        assert machine.shimmed(APP, *steps, JOB_FILTER=rule("only", allowed)).stdout == alone.stdout
    assert counts(machine)["hits"] == 1


def had_worker(machine, *command, **variables):
    """Runs a miss that wants the worker."""
    done = fake.pose(machine, "pocl").shimmed(*command, wait=False, **variables)
    assert len(done.stdout.splitlines()) >= 4
    machine.wait()
    had = "no-worker" not in [build["reason"] for build in machine.json("explain")["builds"]]
    assert counts(machine)["misses"] == 1
    machine.clshim("clear")
    return had


FILTERED = [DOORS / "dlsym", "filter", "become"]
IN_SHELL = [*FILTERED, "sh", "-c", '"$@"; exit $?', "sh"]


@pytest.mark.parametrize("outside", [[*CONTAINER, *FILTERED], [*CONTAINER, *IN_SHELL], IN_SHELL],
                         ids=["container", "container's shell", "shell"])
def test_a_containers_filter_leaves_the_worker_and_the_trial_is_not_noticed(machine, outside):
    machine.env["JOB_FILTER"] = rule("refuse", {"keyctl", "close_range"})
    assert had_worker(machine, *outside, APP)
    assert machine.shimmed(*outside, APP, "watch-children", "job", "children").stdout.endswith(
        "SIGCHLD 0, children none\n")


def test_a_services_filter_leaves_the_worker_to_those_who_ask(machine):
    machine.env["JOB_FILTER"] = rule("refuse", {"keyctl"})
    assert not had_worker(machine, *FILTERED, APP)
    assert had_worker(machine, *FILTERED, APP, CLSHIM_JOBS="auto")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert had_worker(machine, *FILTERED, APP, CLSHIM_REMOTE=f"redis://127.0.0.1:{port}")


def test_the_trial_finds_each_call_that_an_outer_filter_kills_for(machine):
    # The shell needs these two.
    for name in sorted(EXTRAS & set(numbers()) - {"execve", "getppid"}):
        assert not had_worker(machine, *IN_SHELL, APP, JOB_FILTER=rule("kill", {name})), name
    assert not list(machine.work.glob("core*"))


@pytest.mark.parametrize("outside", [[], IN_SHELL, [*CONTAINER, *FILTERED], CONTAINER],
                         ids=["host", "shell", "container", "container without a filter"])
@pytest.mark.parametrize("steps", [["filter", "job"], ["list", "filter", "job"]], ids=["before", "after"])
def test_no_trial_is_made_under_the_applications_own_filter(machine, outside, steps):
    own = f"JOB_FILTER={rule('kill', NEW_PROCESS | EXTRAS)}"
    assert not had_worker(machine, *outside, "env", own, APP, *steps, JOB_FILTER=rule("refuse", {"keyctl"}))


def test_with_jobs_off_there_is_no_trial_either(machine):
    assert not had_worker(machine, *FILTERED, APP, JOB_FILTER=rule("kill", NEW_PROCESS), CLSHIM_JOBS="off")


def test_without_close_range_only_open_descriptors_are_closed(machine):
    said = strace(fake.pose(machine, "pocl"), "-e", "inject=close_range:error=ENOSYS", APP, preload=SHIM)
    assert "(INJECTED)" in said and "/proc/self/fd" in said and said.count("EBADF") < 10
