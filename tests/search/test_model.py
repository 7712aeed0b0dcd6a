"""Random call sequences give the same transcript on the fake driver alone, with a cold cache and a warm one.

For a longer search: CLSHIM_TEST_SEEDS=1000 pytest tests/search/test_model.py
"""
import os
import re

import pytest

import fake
from machine import SHIM, program
from common.scenario import wrong_entries

SEEDS = int(os.environ.get("CLSHIM_TEST_SEEDS", 12))
STEPS = 400

# The shim chooses its behaviour by the platform's name, so the fake driver also poses as those that it knows.
WORLDS = {
    "one-device": {},
    "equal-devices": {"FAKE_DEVICES": "aa"},
    "different-devices": {"FAKE_DEVICES": "aba"},
    "sub-devices": {"TEST_SUB_DEVICES": 1},
    "lenient": {"FAKE_LENIENT": 1, "FAKE_DEVICES": "ab"},
    "pinned-buffers": {"FAKE_PLATFORM_NAME": "Intel(R) OpenCL Graphics", "FAKE_PIN_BUFFERS": 1},
    "hidden-references": {"FAKE_HIDE_REFERENCES": 1},
    "asynchronous-builds": {"FAKE_ASYNC": 1, "FAKE_DEVICES": "ab"},
    "opencl-1.1": {"FAKE_VERSION": 110, "FAKE_DEVICES": "ab"},
    "opencl-1.2": {"FAKE_VERSION": 120},
    "as-intel": {"FAKE_PLATFORM_NAME": "Intel(R) OpenCL", "FAKE_DEVICES": "aa", "FAKE_LENIENT": 1},
    "as-pocl": {"FAKE_PLATFORM_NAME": "Portable Computing Language", "FAKE_DEVICES": "ab", "FAKE_LENIENT": 1},
    "as-nvidia": {"FAKE_PLATFORM_NAME": "NVIDIA CUDA", "FAKE_HIDE_REFERENCES": 1, "CLSHIM_NATIVE": "off",
                  "TEST_COMPILE_ONCE": 1},
    "as-layer": {"LD_PRELOAD": None, "OPENCL_LAYERS": SHIM},
    "device-timing": {"CLSHIM_TRACE": "device", "LTTNG_UST_REGISTER_TIMEOUT": 0},
}


# Each race of model/races.c by itself, then all of them together in several worlds.
RACES = ("poll", "callback", "thread", "together", "release", "cancel")
RACE_STEPS = 150
ASYNC = {"FAKE_ASYNC": 1, "FAKE_BINARY_US": 1000}
ALL_RACES = {"TEST_RACES": " ".join(RACES)}
RACE_WORLDS = {race: ASYNC | {"TEST_RACES": race} for race in RACES} | {
    "synchronous": ALL_RACES | {"FAKE_COMPILE_US": 200},
} | {world: WORLDS[world] | ASYNC | ALL_RACES
     for world in ("different-devices", "as-intel", "as-pocl", "as-nvidia", "as-layer")}


def transcript(run, first_seed, seeds=SEEDS, steps=STEPS, **variables):
    done = run(program("model"), first_seed, seeds, steps, status=None, **variables)
    return done.stdout.splitlines() + [f"exit {done.returncode}", done.stderr]


def assert_same(expected, seen, label):
    for number, (wanted, got) in enumerate(zip(expected, seen)):
        if wanted != got:
            before = "\n".join(expected[max(number - 15, 0):number])
            pytest.fail(f"after (SEED.STEP)\n{before}\nalone: {wanted}\n{label}: {got}\n{seen[-1]}", False)
    assert len(seen) == len(expected)


@pytest.mark.parametrize("world", WORLDS)
def test_the_application_cannot_tell(machine, world):
    variables = WORLDS[world]
    first_seed = 100_000 * list(WORLDS).index(world)
    fake.use(machine)
    expected = transcript(machine.alone, first_seed, **(variables | {"OPENCL_LAYERS": None}))
    assert expected[-2:] == ["exit 0", ""]
    alone = fake.counts(machine)
    for label in ("cold", "warm"):
        assert_same(expected, transcript(machine.shimmed, first_seed, **variables), label)
        counts, stats = fake.counts(machine), machine.stats()
        assert counts["live_objects"] == 0
        assert stats["kernels_recycled"] > 0
    assert stats["hits"] > 0 and counts["compiles"] < alone["compiles"]


@pytest.mark.parametrize("seed", range(max(SEEDS // 4, 1)))
@pytest.mark.parametrize("world", RACE_WORLDS)
def test_races_are_not_noticed_and_store_nothing_wrong(machine, world, seed):
    variables, no_layer = RACE_WORLDS[world], {"OPENCL_LAYERS": None}
    sequence = 100_000 * list(RACE_WORLDS).index(world) + seed, 1, RACE_STEPS
    expected = transcript(fake.use(machine).alone, *sequence, **(variables | no_layer))
    assert expected[-2:] == ["exit 0", ""] and any(" race " in line for line in expected)
    for label in ("cold", "warm"):
        seen = transcript(machine.shimmed, *sequence, timeout=60, **variables)
        assert wrong_entries(machine, **(variables | no_layer | {"FAKE_BINARY_US": 0})) == []
        assert_same(expected, seen, label)
        assert fake.counts(machine)["live_objects"] == 0
    assert machine.entries() and machine.stats()["hits"] > 0


def test_a_constant_set_after_a_hit_is_no_part_of_its_binaries(machine):
    """A seed that builds for one device of three, sets a constant, and then asks for the binaries."""
    command = program("model"), 300104, 1, 40
    expected = fake.use(machine).alone(*command, TEST_SUB_DEVICES=1).stdout
    assert [machine.shimmed(*command, TEST_SUB_DEVICES=1).stdout for _ in range(2)] == [expected] * 2


def test_the_model_reaches_success_and_the_errors_of_each_call(machine):
    text = fake.use(machine, devices="ab").alone(program("model"), 0, 20, STEPS).stdout
    reached = {"build": {0, -11, -30, -33, -43, -44, -59}, "compile": {0, -15, -59, -66},
               "link": {0, -17, -59, -67}, "kernel": {0, -30, -44, -45, -46}, "constant": {0, -44, -71},
               "argument": {0, -49, -50, -51}, "launch": {0, -5, -34, -45, -48, -52, -53, -54, -63}}
    for call, statuses in reached.items():
        assert statuses <= set(map(int, re.findall(rf"^\S+ {call} .* = (-?\d+)$", text, re.M))), call
    assert {"buffer", "context", "program"} == set(re.findall(r"([a-z]+)\d+ died", text))
