"""Which kernels the pool keeps, and which it leaves to the driver."""
import pytest

import fake
from machine import program

UNTRUSTED = ["Xilinx", "AMD Accelerated Parallel Processing", "Clover"]


def run(how, machine, scenario):
    """The output, the calls on kernels that reached the driver, and how many objects were left alive."""
    log = machine.root / "calls"
    output = how(program("pool_kernels"), scenario, FAKE_CALL_LOG=log, CLSHIM_CACHE="off").stdout
    calls = [line.split()[1] for line in log.read_text().splitlines()]
    log.unlink()
    on_kernels = [call for call in calls if call.endswith(("Kernel", "KernelArg", "Task"))]
    return output, on_kernels, fake.counts(machine)["live_objects"]


@pytest.mark.parametrize("scenario", ["launched", "number-only", "refused"])
@pytest.mark.parametrize("platform", UNTRUSTED)
def test_an_unknown_driver_sees_only_the_applications_calls_on_a_used_kernel(machine, platform, scenario):
    fake.use(machine, platform_name=platform)
    assert run(machine.shimmed, machine, scenario) == run(machine.alone, machine, scenario)
    assert machine.stats()["kernels_recycled"] == 0


def test_an_unknown_driver_has_untouched_kernels_recycled(machine):
    output, calls, _ = run(fake.use(machine).shimmed, machine, "untouched")
    assert output == run(machine.alone, machine, "untouched")[0] == "-36\n-52\n"
    assert calls == ["clCreateKernel", "clEnqueueTask"]
    assert machine.stats()["kernels_recycled"] == 19


@pytest.mark.parametrize("pose", ["pocl", "nvidia", "intel", "intel-gpu", "rusticl22"])
def test_a_known_driver_has_used_kernels_recycled(machine, pose):
    output, calls, _ = run(fake.pose(machine, pose).shimmed, machine, "launched")
    assert output == run(machine.alone, machine, "launched")[0]
    assert calls.count("clCreateKernel") == 1


@pytest.mark.parametrize("scenario", ["all-at-once", "clones", "from-before-a-rebuild"])
def test_a_kernel_that_nothing_would_take_is_not_parked(machine, scenario):
    fake.pose(machine, "rusticl25", ignore_kernels=1)
    assert run(machine.shimmed, machine, scenario) == run(machine.alone, machine, scenario)
