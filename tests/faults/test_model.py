"""Random call sequences give the same transcript on the fake driver alone, with a cold cache and a warm one.

For a longer search: CLSHIM_TEST_SEEDS=1000 pytest tests/faults/test_model.py
"""
import os
import re

import pytest

import fake
from machine import SHIM, program

SEEDS = int(os.environ.get("CLSHIM_TEST_SEEDS", 12))
STEPS = 400

# The shim chooses its behaviour by the platform's name, so the fake driver also poses as those that it knows.
WORLDS = {
    "one-device": {},
    "equal-devices": {"FAKE_DEVICES": "aa"},
    "different-devices": {"FAKE_DEVICES": "aba"},
    "sub-devices": {"TEST_SUB_DEVICES": 1},
    "lenient": {"FAKE_LENIENT": 1, "FAKE_DEVICES": "ab"},
    "pinned-buffers": {"FAKE_PIN_BUFFERS": 1},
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


def transcript(run, first_seed, **variables):
    done = run(program("model"), first_seed, SEEDS, STEPS, status=None, **variables)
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
