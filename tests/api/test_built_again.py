"""A program object with a past may keep some of it, so nothing is stored from one."""
from common.builds import SEVERAL, outcomes, storing
from machine import on

WITH_HEADER = '#include "v.h"\n' + storing("VALUE")


def again(machine, source, *steps):
    return machine.shimmed(SEVERAL, "again", source, *steps).stdout.split()


@on("intel")
def test_a_header_is_edited_and_the_object_is_built_again(machine, driver):
    edits = [f"run echo '#define VALUE {value}' > v.h" for value in (1, 2)]
    assert again(machine.use(driver), WITH_HEADER, edits[0], "-I.", edits[1], "-I.") == ["1", "2"]
    assert again(machine, WITH_HEADER, "-I.") == ["2"]
    assert outcomes(machine) == {"misses": 2, "hits": 1}


@on("intel")
def test_an_object_is_compiled_and_then_built(machine, driver):
    assert again(machine.use(driver), storing("X"), "compile -DX=1", "-DX=2") == ["2"]
    assert again(machine, storing("X"), "-DX=2") == ["2"]
    assert outcomes(machine) == {"misses": 2, "hits": 1}


@on("intel")
def test_a_tuner_compiles_only_its_new_settings(machine, driver):
    again(machine.use(driver), storing("N"), "-DN=1", "-DN=3")
    machine.stats()
    assert again(machine, storing("N"), *(f"-DN={n}" for n in range(1, 5))) == list("1234")
    stats = machine.stats()
    assert (stats["hits"], stats["misses"], stats["compiled"]) == (2, 2, 2)


@on("intel")
def test_a_rebuild_is_the_first_miss_of_a_new_cache(machine, driver):
    """Such a miss would not wait for the driver's digest, but a stand-in needs its whole key later."""
    steps = "-DN=1 -DNOW=__TIME__", "-DN=2", "-DN=3 -DNOW=__TIME__"
    assert again(machine.use(driver), storing("N"), *steps) == list("123")
    stats = machine.stats()
    assert (stats["misses"], stats["bypasses"], stats["compiled"]) == (1, 2, 4)
