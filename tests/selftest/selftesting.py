"""Runs `clshim doctor --self-test` with its scratch folder where a test can see it."""
import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import fake
from machine import processes_with, workers_at_normal_priority

PLANTED = fake.LIBRARY.parent / "libplanted.so"
SCENARIOS = ["results", "queries", "options", "header", "link", "long-name", "binary", "rebuild", "callback",
             "failure", "recycling", "buffers"]


def plant(machine, faults, **knobs):
    """Selects the fake driver with faults from planted.c."""
    return machine.use(fake.driver(PLANTED, **knobs) | {
        "PLANTED": faults, "PLANTED_IN": fake.LIBRARY, "PLANTED_ONCE": machine.root / "once"})


def variables(machine):
    """The second is in the environment of every process that the self-test starts."""
    temporary = machine.root / "temporary files"
    temporary.mkdir(exist_ok=True)
    return {"TMPDIR": temporary, "STARTED_FOR": machine.root}


def leftovers(machine):
    return [*variables(machine)["TMPDIR"].iterdir(), *processes_with(f"STARTED_FOR={machine.root}")]


def self_test(machine, *arguments, **options):
    """Also checks that no file or process is left."""
    options = variables(machine) | {"timeout": 1200} | options
    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
        run = pool.submit(machine.clshim, "doctor", "--self-test", *arguments, **options)
        while not (scratch := list(variables(machine)["TMPDIR"].iterdir())) and not run.done():
            time.sleep(0.01)
        for folder in scratch:
            stack.enter_context(workers_at_normal_priority(folder / "home"))
        done = run.result()
    assert not leftovers(machine)
    return done


def report(machine, *arguments, **options):
    return json.loads(self_test(machine, "--json", *arguments, **options).stdout)


def results(machine, *arguments, **options):
    """The only device's scenarios, by name."""
    device, = report(machine, *arguments, **options)["devices"]
    return {scenario["name"]: scenario for scenario in device["scenarios"]}


def result(machine, scenario, *arguments, **options):
    only, = results(machine, "--scenario", scenario, *arguments, **options).values()
    return only
