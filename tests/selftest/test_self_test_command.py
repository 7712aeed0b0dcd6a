"""The self-test's options and messages, and that it leaves the user's world as it was."""
import os
import pty
import signal
import socket
import subprocess
import time

import pytest

import fake
from machine import CLSHIM, SHIM
from selftesting import SCENARIOS, leftovers, plant, report, result, results, self_test, variables


@pytest.fixture(autouse=True)
def on_the_fake_driver(machine):
    machine.use(fake.driver())


@pytest.mark.parametrize("knobs", [{}, {"async": 1, "pin_buffers": 1, "in_flight": 1}],
                         ids=["plain", "quirky"])
def test_a_sound_driver_passes(machine, knobs):
    found = results(machine.use(fake.driver(**knobs)))
    assert [(name, found[name]["verdict"]) for name in found] == [(name, "same") for name in SCENARIOS]
    assert [name for name in found if not found[name]["warm"]["hits"]] == ["failure"]


def test_opencl_1_1_skips_only_the_link(machine):
    found = results(machine.use(fake.driver(version=110)))
    assert found.pop("link")["evidence"]["found"] == "needs OpenCL 1.2"
    assert {scenario["verdict"] for scenario in found.values()} == {"same"}


def test_each_device_or_the_chosen_one(machine):
    machine.use(fake.driver(devices="ab"))

    def tested(*arguments):
        return [device["name"] for device in report(machine, "-s", "results", *arguments)["devices"]]
    assert tested() == ["fake-a", "fake-b"]
    assert tested("--device", " FAKE-B ") == ["fake-b"]
    assert "no OpenCL device of that name" in self_test(machine, "--device", "other", status=1).stderr


def test_a_scenario_as_people_type_it(machine):
    assert result(machine, " Long_Name")["name"] == "long-name"


@pytest.mark.parametrize("arguments, message", [
    (["--self-test", "--scenario", "nothing"], "there are " + ", ".join(SCENARIOS)),
    (["--self-test", "--timeout", "0"], "--timeout takes"), (["--self-test", "--timeout", "soon"], "'soon'"),
    (["--device", "a"], "need --self-test")])
def test_wrong_usage(machine, arguments, message):
    assert message in machine.clshim("doctor", *arguments, status=2).stderr


def test_without_a_driver_or_a_scratch_folder(machine):
    assert "no OpenCL device;" in self_test(machine, status=1, OCL_ICD_VENDORS=machine.work).stderr
    assert "set TMPDIR" in self_test(machine, status=1, TMPDIR=machine.root / "missing").stderr


def test_the_users_cache_log_and_remote_are_left_alone(machine):
    with socket.create_server(("127.0.0.1", 0)) as server:
        found = result(machine, "results", CLSHIM_REMOTE=f"http://127.0.0.1:{server.getsockname()[1]}",
                       CLSHIM_CACHE="readonly", CLSHIM_DISABLE="on")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert found["warm"]["hits"] == 1
    assert not machine.cache.exists() and not list(machine.home.iterdir())
    assert not machine.log.exists() or not machine.log.read_text()


@pytest.mark.parametrize("variable", ["LD_PRELOAD", "OPENCL_LAYERS"])
def test_alone_is_alone_in_a_shell_that_loads_the_shim(machine, variable):
    caught = result(plant(machine, "crashing-query"), "results", status=1, **{variable: SHIM})
    assert caught["verdict"] == "differs"


def test_progress_on_a_terminal(machine):
    screen, terminal = pty.openpty()
    subprocess.run([CLSHIM, "doctor", "--self-test", "-s", "results", "--json"], stderr=terminal, check=True,
                   stdout=subprocess.DEVNULL, env=machine.environment(**variables(machine)))
    os.close(terminal)
    shown = ""
    with open(screen) as lines:
        while "Compared" not in shown:
            shown += lines.readline()
    places = [shown.index(f"results    {word}") for word in ("alone", "cold", "warm", "same")]
    assert places == sorted(places)


def await_that(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("number, send", [
    (signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill), (signal.SIGKILL, os.kill)],
    ids=["ctrl-c", "terminated", "killed"])
def test_nothing_is_left_after_a_signal(machine, number, send):
    plant(machine, "hanging-build")
    with subprocess.Popen([CLSHIM, "doctor", "--self-test"], env=machine.environment(**variables(machine)),
                          stdout=subprocess.PIPE, text=True, start_new_session=True,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as command:
        await_that((machine.root / "once").exists)
        assert leftovers(machine)
        send(command.pid, number)
        assert "results" not in command.communicate(timeout=60)[0]
    assert command.returncode == -number
    await_that(lambda: not leftovers(machine))


def test_a_child_of_the_users_shell_is_not_ended(machine):
    script = f'exec "{CLSHIM}" doctor --self-test -s results > >(cat; echo the reader ended by itself)'
    assert machine.alone("bash", "-c", script, **variables(machine)).stdout.endswith("by itself\n")
