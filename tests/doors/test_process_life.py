"""fork, exec, dlclose, constructors and destructors."""
import pytest

from doorway import DOORS, counts, expected, handled_once
from machine import SHIM, on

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
    # With its own cache warm, PoCL starts no linker.
    machine.use(driver).alone(LINKED)
    done = machine.shimmed(LINKED, "watch-children", "job", "children", CLSHIM_STORE=store)
    assert done.stdout.endswith("SIGCHLD 0, children none\n")
    assert counts(machine) == expected(misses=1) and machine.entries()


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
