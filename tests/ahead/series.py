"""Runs of build_series."""
import contextlib
import os

from ahead.guessing import guesses, on_idle_machine, until
from common.builds import paused
from machine import program, workers_at_normal_priority

SERIES = program("build_series")
SIX = (1, 2, 3, 4, 5, 6)
assert len(os.sched_getaffinity(0)) > 1, "helpers need a second processor"


def edit(machine, value, name="shared.h"):
    (machine.work / name).write_text(f"#define SHARED {value}\n")


def remember(machine, *steps, **variables):
    """A first run, which the counters then leave out."""
    machine.shimmed(SERIES, *steps, **({"CLSHIM_JOBS": "off"} | variables))
    machine.stats()


def right_results(machine, steps, **variables):
    """What the driver alone gives. The fake one need not take its time for that."""
    steps = [step for step in steps if step != "pause"]
    return machine.alone(SERIES, *steps, **(variables | {"FAKE_COMPILE_US": 0})).stdout.split()


@contextlib.contextmanager
def held(machine, *steps, system={}, compare_from=0, **variables):
    """Holds a run at its first `pause`. Afterwards checks its results, and that nothing of it is left."""
    command = [*on_idle_machine(machine, **system), SERIES, *steps]
    with workers_at_normal_priority(machine.home), paused(
            machine, *command, wait_for_pause=False, LD_PRELOAD=None, **variables) as process:
        printed = list(iter(lambda: process.stdout.readline() or "paused\n", "paused\n"))
        yield process
        process.stdin.close()
        printed += [line for line in process.stdout if line != "paused\n"]
    assert process.returncode == 0
    machine.wait(**variables)
    right = right_results(machine, steps, **variables)
    assert [line.strip() for line in printed[compare_from:]] == right[compare_from:]
    assert not guesses(machine)


def counts(machine):
    stats = machine.stats()
    return {name: stats[name] for name in ("hits", "misses", "bypasses", "built_ahead", "ahead_unused")
            if stats[name]}


def run_with_guesses(machine, count, first, *rest, **variables):
    """Holds a run after its first build until so many guesses are ready. Returns its counters."""
    with held(machine, first, "pause", *rest, **variables):
        until(lambda: len(guesses(machine)) >= count)
    return counts(machine)
