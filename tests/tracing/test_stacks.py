"""Stacks are right, and taking them harms nobody."""
import re

import pytest

import fake
from drivers import DEPS
from machine import program


def stacks(machine, lttng, *command):
    with lttng.session() as session:
        done = fake.use(machine).shimmed(*command, **lttng.variables())
    events = session.events()
    failed = {event.origin for event in events if event.event == "error" and event.call == "clRetainEvent"}
    return done.stdout, [event for event in events if event.event == "stack" and event.origin in failed]


def functions(machine, stack):
    offsets = stack.frames.split()[0].split(",")
    return machine.alone("addr2line", "-f", "-e", program("trace_stacks"), *offsets).stdout.split()[::2]


@pytest.mark.parametrize("memory", ["garbage", "old-return-addresses", "inside-the-threads-stack"])
def test_a_fiber_without_an_end_mark(machine, lttng, memory):
    printed, taken = stacks(machine, lttng, program("trace_stacks"), memory)
    assert printed == "100\n" and len(taken) >= 8
    assert functions(machine, taken[-1])[:2] == ["fail", "fiber"]


def test_the_application_keeps_its_own_faults_and_its_handler(machine, lttng):
    assert len(stacks(machine, lttng, program("trace_stacks"), "faults")[1]) >= 2990


def test_a_stack_that_was_seen_before_is_not_mistaken_for_its_neighbour(machine, lttng):
    frames = [stack.frames for stack in stacks(machine, lttng, program("trace_stacks"), "turns")[1]]
    assert frames == frames[:2] * 4 and frames[0] != frames[1]


SCRIPT = """import ctypes, sys, threading
opencl = getattr(ctypes, sys.argv[1])("libOpenCL.so.1")
def größe():
    opencl.clRetainEvent(None)
class Solver:
    def __init__(self):
        größe()
Solver()
thread = threading.Thread(target=größe)
thread.start()
thread.join()
"""


@pytest.mark.parametrize("python", ["/usr/bin/python3", *(
    pytest.param(DEPS / name / "bin/python", marks=pytest.mark.needs(name), id=name)
    for name in ("python3.9", "python3.10", "python3.12", "python3.13", "python3.14"))])
def test_python_lines_with_and_without_the_interpreters_lock(machine, lttng, python):
    """PyDLL keeps the lock during a call, and CDLL gives it up."""
    script = machine.work / "a 流 😀.py"
    script.write_text(SCRIPT)
    for binding in "PyDLL", "CDLL":
        _, taken = stacks(machine, lttng, python, script, binding)
        main, thread = (stack.script.split("\\n") for stack in taken)
        assert main == [f"4 größe {script}", f"7 __init__ {script}", f"8 <module> {script}", ""]
        assert thread[0] == main[0] and re.fullmatch(r"\d+ run .*/threading.py", thread[1])
