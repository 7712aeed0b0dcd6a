"""A build that might have to be repeated for some of its devices, from changed inputs, is a bypass."""
import pytest

import fake
from common.builds import SEVERAL, storing

WITH_HEADER = '#include "v.h"\n' + storing("VALUE")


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
