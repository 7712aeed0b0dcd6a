"""Neither the application nor LTTng comes to harm by what the other does."""
import shutil
import signal
import subprocess

import pytest

import fake
from drivers import BUILD
from lttng_daemon import UNPRIVILEGED, Daemon, wait_until
from machine import SHIM, program


class Service:
    """trace_launches, which makes ten launches for each request."""

    def __init__(self, machine, launches=10, command=program("trace_launches"), user=None, **variables):
        self.process = subprocess.Popen([command, "k", str(launches), "serve"], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd="/",
                                        env=machine.environment(**({"LD_PRELOAD": SHIM} | variables)),
                                        **(user or {}))
        assert self.process.stdout.readline().startswith("done")

    def request(self):
        print(file=self.process.stdin, flush=True)
        assert self.process.stdout.readline().startswith("done")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        try:
            assert self.process.communicate(timeout=60) == ("", "") and self.process.returncode == 0
        finally:
            self.process.kill()


def test_forked_children_neither_hang_nor_emit(machine, lttng):
    with lttng.session() as session:
        parent = machine.shimmed(program("trace_unruly"), "forks", **lttng.variables("device")).stdout
    events = session.events()
    assert {event.pid for event in events} == {int(parent)}
    assert [event.event for event in events if event.event in ("launch", "wait", "device")][-3:] == [
        "launch", "wait", "device"]


def test_a_session_ends_while_a_forked_child_lives_on(machine, lttng):
    session = lttng.begin()
    with subprocess.Popen([program("trace_unruly"), "background"], stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL,
                          env=machine.environment(LD_PRELOAD=SHIM, **lttng.variables())) as parent:
        assert parent.wait(120) == 0
        lttng.run("destroy", session.folder.name)
    assert len(session.events("launch")) == 2


@pytest.mark.parametrize("how, launches", [
    ("close", 10002), ("close_range", 10002), ("closefrom", 10002), ("spawn", 2)])
def test_closing_every_descriptor(machine, lttng, how, launches):
    with lttng.session(events="clshim:launch") as session:
        machine.shimmed(program("trace_unruly"), how, **lttng.variables())
    assert len(session.events()) == launches


@pytest.mark.parametrize("how", ["close", "close_range", "closefrom"])
def test_closing_without_tracing(machine, how):
    machine.shimmed(program("trace_unruly"), how)


def test_sessions_attach_to_a_running_service(machine, lttng):
    with Service(machine, **lttng.variables("device")) as service:
        for _ in range(2):
            with lttng.session() as session:
                service.request()
            service.request()
            assert [len(session.events(kind)) for kind in ("launch", "device")] == [10, 11]
            assert {(launch.kernel, launch.first) for launch in session.events("launch")} == {("k", 0)}


def test_a_daemon_that_starts_later_attaches(machine):
    """LTTng wakes only the applications of the daemon's own user."""
    daemon = Daemon()
    try:
        for file in (SHIM, BUILD / "libclshim-trace.so", program("trace_launches")):
            shutil.copy(file, daemon.home)
        with Service(machine, command=daemon.home / "trace_launches", user=UNPRIVILEGED, CLSHIM_CACHE="off",
                     CLSHIM_LOG=None, CLSHIM_CACHE_DIR=daemon.home / "cache",
                     LD_PRELOAD=daemon.home / SHIM.name,
                     POCL_CACHE_DIR=daemon.home / "pocl", **daemon.variables()) as service:
            daemon.start()
            wait_until(lambda: "clshim:launch" in daemon.run("list", "-u").stdout, "the service registers")
            with daemon.session() as session:
                service.request()
        assert len(session.events("launch")) == 10
    finally:
        daemon.close()


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL, signal.SIGTERM])
def test_a_daemon_that_freezes_or_dies_under_a_service(machine, lttng, fate):
    lttng.begin(channel=["--subbuf-size=4K"])
    with Service(machine, launches=5000, **lttng.variables("device")) as service:
        lttng.signal(fate)
        service.request()
        service.request()


@pytest.mark.parametrize("mode", ["auto", "device"])
@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL])
def test_a_daemon_that_is_frozen_or_dead_from_the_start(machine, lttng, fate, mode):
    lttng.signal(fate)
    done = machine.shimmed(program("trace_launches"), "k", 10, LTTNG_HOME=lttng.home, CLSHIM_TRACE=mode)
    # Left to itself, LTTng would wait for 3000 ms.
    assert done.stderr == "" and int(done.stdout.split()[2]) < 2900


def test_the_short_timeout_does_not_stay_in_the_environment(machine, lttng):
    script = "import os, pyopencl; pyopencl.get_platforms(); os.system('env')"
    shown = machine.shimmed("/usr/bin/python3", "-c", script, LTTNG_HOME=lttng.home,
                            CLSHIM_TRACE="host").stdout
    assert "provider loaded" in machine.log.read_text()
    assert "LTTNG_HOME" in shown and "LTTNG_UST" not in shown


def test_an_idle_daemon_adds_no_thread_before_the_first_context(machine, lttng):
    """A process with threads cannot enter a user namespace."""
    script = """import ctypes, os
ctypes.CDLL("libOpenCL.so.1").clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))
print(len(os.listdir("/proc/self/task")))"""
    assert fake.use(machine).shimmed("/usr/bin/python3", "-c", script, LTTNG_HOME=lttng.home).stdout == "1\n"


@pytest.mark.parametrize("step, recorded", [("platforms", 0), ("context", 0), ("launch", 1)])
def test_a_sandbox_without_sockets_beside_a_session(machine, lttng, step, recorded):
    with lttng.session() as session:
        done = fake.use(machine).shimmed(program("trace_sandbox"), step, **lttng.variables("auto"))
    assert (done.stderr, len(session.events("launch"))) == ("", recorded)


@pytest.mark.parametrize("broken", ["libclshim-trace.so", "liblttng-ust.so.1"])
def test_missing_libraries(machine, lttng, broken):
    shutil.copy(SHIM, machine.work)
    if broken == "liblttng-ust.so.1":
        shutil.copy(BUILD / "libclshim-trace.so", machine.work)
        (machine.work / broken).write_text("not a library")
    done = machine.shimmed(program("trace_launches"), "k", 10, LD_PRELOAD=machine.work / SHIM.name,
                           LD_LIBRARY_PATH=machine.work, **lttng.variables("device"))
    assert done.stderr == ""
    assert any("trace: off" in line and broken in line for line in machine.log.read_text().splitlines())
