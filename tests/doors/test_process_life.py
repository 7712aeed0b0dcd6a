"""fork, exec, dlclose, constructors, destructors, descriptors and signals."""
import os
import signal
import subprocess
import sys

import pytest

from doorway import DOORS, counts, expected, handled_once
from machine import CLSHIM, SHIM, on

LINKED = DOORS / "linked"
AS_LAYER = {"LD_PRELOAD": None, "OPENCL_LAYERS": SHIM}


def test_a_forked_child_does_not_count_its_parents_work_again(machine):
    said = handled_once(machine, LINKED, *"open fork launch launch launch fork close fork".split())
    assert said.count("the child's status: 0") == 3


def test_a_fork_before_the_first_call(machine):
    handled_once(machine, LINKED, "job-in-child", "job", jobs=2)


def test_fork_and_exec_after_the_first_call(machine):
    handled_once(machine, LINKED, "job", "job-in-new-program", jobs=2)


def test_exec_loses_no_entry(machine):
    alone = machine.alone(LINKED, "job", "exec").stdout
    assert machine.shimmed(LINKED, "job", "exec").stdout == alone
    machine.stats()
    machine.shimmed(LINKED)
    assert counts(machine) == expected(hits=1)


@on("pocl", "rusticl")
@pytest.mark.parametrize("store", ["sync", "auto"])
def test_the_worker_is_not_the_applications_child(machine, driver, store):
    machine.use(driver)
    if driver == "pocl":
        # On a hit PoCL starts no linker. The worker is started for the binary that the entry lacks.
        machine.shimmed(LINKED, wait=False, CLSHIM_JOBS="off")
    done = machine.shimmed(LINKED, "watch-children", "job", "children", CLSHIM_STORE=store)
    assert done.stdout.endswith("SIGCHLD 0, children none\n")
    assert counts(machine)["misses"] == 1
    assert [entry["form"] for entry in machine.json("list")["entries"]] == ["binary"]


@pytest.mark.parametrize("shim", [None, AS_LAYER], ids=["preload", "layer"])
@pytest.mark.parametrize("how", ["lazy", "deepbind"])
def test_a_plugin_is_unloaded_and_loaded_again(machine, how, shim):
    plugin = DOORS / "plugin.so"
    handled_once(machine, DOORS / "host", how, "unload", plugin, plugin, jobs=2, shim=shim)


@pytest.mark.parametrize("shim", [None, AS_LAYER], ids=["preload", "layer"])
def test_calls_from_a_librarys_constructor_and_destructor(machine, shim):
    handled_once(machine, DOORS / "early", shim=shim)


def test_calls_from_an_exit_handler_that_is_older_than_ours(machine):
    handled_once(machine, LINKED, "close-at-exit", "open", "launch", "launch")


@pytest.mark.parametrize("shim", [{}, AS_LAYER], ids=["preload", "layer"])
@pytest.mark.parametrize("program", ["linked", "sealed-without-versions"])
def test_closing_every_descriptor_spares_lttngs(machine, lttng, shim, program):
    said = machine.shimmed(DOORS / program, "sockets", "job", "close-each", "sockets", LTTNG_HOME=lttng.home,
                           **shim).stdout
    assert said.startswith("no sockets\n") and said.endswith("some sockets\n")


# Each signal is taken before the next is sent. A second copy would be forwarded before the SIGTERM is.
COUNT_SIGNALS = """if True:
    import os, signal, sys
    signals = {signal.SIGUSR1, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    if sys.argv[1] == "leaves":
        os.setsid()
    print("ready", flush=True)
    while signal.sigwait(signals) == signal.SIGUSR1:
        print("signal", flush=True)"""


@pytest.mark.parametrize("application", ["stays", "leaves"])
def test_a_signal_to_the_group_or_to_the_command_arrives_once(machine, application):
    command = [CLSHIM, "run", "--stats", sys.executable, "-c", COUNT_SIGNALS, application]
    with subprocess.Popen(command, env=machine.environment(), stdout=subprocess.PIPE, text=True,
                          start_new_session=True) as process:
        assert process.stdout.readline() == "ready\n"
        os.kill(process.pid, signal.SIGUSR1)
        assert process.stdout.readline() == "signal\n"
        # While the command is stopped, its copy cannot merge with the one that the application has pending.
        os.kill(process.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        os.killpg(process.pid, signal.SIGUSR1)
        early = process.stdout.readline() if application == "stays" else ""
        os.kill(process.pid, signal.SIGCONT)
        process.terminate()
        assert early + process.stdout.read() == "signal\n"
