"""The kernels that NVIDIA's driver compiles for each context, with the fake driver in its place."""
import pytest

import fake
from common.scenario import STEPS


@pytest.fixture(autouse=True)
def gpu(machine):
    fake.pose(machine, "nvidia", start_up=1)


def compiles(machine, **variables):
    """Of a new container in which the application opens a context and builds nothing."""
    machine.empty_driver_caches()
    machine.shimmed(STEPS, **variables)
    return fake.counts(machine)["compiles"]


def test_the_second_container_has_them_and_no_other_file(machine):
    assert [compiles(machine) for _ in range(2)] == [1, 0]
    [entry] = machine.entries()
    assert b"secret" not in entry.read_bytes()


@pytest.mark.parametrize("other", [
    {"FAKE_DRIVER_VERSION": "590.1"}, {"FAKE_DEVICES": "b"}, {"CUDA_FORCE_PTX_JIT": 1},
    {"CLSHIM_CACHE": "off"}, {"CLSHIM_CACHE": "refresh"}, {"CUDA_CACHE_DISABLE": 1}], ids=str)
def test_near_cases_get_none(machine, other):
    assert [compiles(machine), compiles(machine, **other)] == [1, 1]


def test_a_cache_that_has_been_used_is_left_alone(machine):
    (machine.driver_caches / "cuda/0").mkdir(parents=True)
    machine.shimmed(STEPS)
    assert not machine.entries()


def test_every_subcommand_takes_their_entry(machine):
    compiles(machine)
    [entry] = machine.json("list")["entries"]
    assert (entry["step"], entry["form"]) == ("start-up", "carried")
    assert machine.json("show", entry["key"])["carried_files"] == 1
    assert machine.json("warm")["recipes"] == 0
    for words in (["verify"], ["explain"], ["export", "bundle"], ["clear"], ["import", "bundle"]):
        machine.clshim(*words)
    assert compiles(machine) == 0
