"""A program object with a past may keep some of it, so nothing is stored from one."""
import pytest

import fake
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


@pytest.mark.parametrize("source, options", [(WITH_HEADER, "-I."), (storing(1), "-cl-std=CL2.0")])
def test_a_build_for_some_devices_that_could_not_be_repeated(machine, source, options):
    """A hit would be compiled when its binaries are asked for, from the headers as they are by then."""
    (machine.work / "v.h").write_text("#define VALUE 1\n")
    fake.pose(machine, "intel", devices="aa")
    for text, words in (storing(1), ""), (source, options):
        for _ in range(2):
            machine.shimmed(SEVERAL, "subset", words, text)
    stats = machine.stats()
    assert (stats["hits"], stats["bypass_reasons"]) == (1, {"some-devices": 2})


@pytest.mark.parametrize("pose", ["nvidia", "intel"])
def test_a_device_that_a_rebuild_leaves_out_keeps_the_code_from_before_an_edit(machine, pose):
    fake.pose(machine, pose, devices="aa")
    outputs = []
    for run in machine.alone, machine.shimmed, machine.shimmed:
        (machine.work / "v.h").write_text("#define VALUE 1\n")
        outputs.append(run(SEVERAL, "subset", "-I.", WITH_HEADER, "echo '#define VALUE 2' > v.h").stdout)
    assert outputs == outputs[:1] * 3
