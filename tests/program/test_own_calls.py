"""The calls that the shim makes of its own accord.

Drivers have bugs on paths that applications never take, so each such call is a risk. Before adding one to the
lists here, look for a way to do without it, or to leave it to the worker.
"""
import re
from collections import Counter
from pathlib import Path

import pytest

import fake
from common.scenario import QUIRKS

HEADERS = "".join(Path(f"/usr/include/CL/{name}").read_text() for name in ("cl_ext.h", "cl.h"))
# Of two names for one number, the one in cl.h wins.
QUERIES = {int(number, 16): name for name, number in re.findall(r"#define (CL_\w+) +0x(\w{4})\b", HEADERS)}

# A query is listed by its name, and any other call by its function's.
ON_ANY_BUILD = """
    CL_PLATFORM_NAME CL_PLATFORM_ICD_SUFFIX_KHR CL_DRIVER_VERSION CL_DEVICE_PLATFORM CL_DEVICE_PARENT_DEVICE
    CL_DEVICE_NAME CL_DEVICE_VENDOR CL_DEVICE_VENDOR_ID CL_DEVICE_TYPE CL_DEVICE_VERSION
    CL_DEVICE_OPENCL_C_VERSION CL_DEVICE_EXTENSIONS CL_DEVICE_ADDRESS_BITS CL_DEVICE_ENDIAN_LITTLE
    CL_DEVICE_IMAGE_SUPPORT CL_DEVICE_SINGLE_FP_CONFIG CL_DEVICE_DOUBLE_FP_CONFIG CL_DEVICE_LOCAL_MEM_SIZE
    CL_DEVICE_MAX_WORK_GROUP_SIZE CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
    CL_DEVICE_GLOBAL_MEM_SIZE clGetPlatformIDs clGetDeviceIDs
    CL_CONTEXT_DEVICES CL_PROGRAM_DEVICES CL_PROGRAM_SOURCE CL_KERNEL_NUM_ARGS clSetKernelArg
""".split()
ON_A_MISS = ON_ANY_BUILD + """
    CL_PROGRAM_BINARY_SIZES CL_PROGRAM_BINARIES CL_PROGRAM_IL CL_PROGRAM_NUM_KERNELS CL_PROGRAM_BINARY_TYPE
    CL_PROGRAM_BUILD_STATUS CL_PROGRAM_BUILD_OPTIONS CL_PROGRAM_BUILD_LOG
    CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE clCreateKernelsInProgram clCreateKernel clReleaseKernel
    CL_KERNEL_FUNCTION_NAME CL_KERNEL_ATTRIBUTES CL_KERNEL_WORK_GROUP_SIZE CL_KERNEL_COMPILE_WORK_GROUP_SIZE
    CL_KERNEL_LOCAL_MEM_SIZE CL_KERNEL_PRIVATE_MEM_SIZE CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE
    CL_KERNEL_ARG_ADDRESS_QUALIFIER
""".split()
ON_A_HIT = ON_ANY_BUILD + """
    clCreateProgramWithBinary clBuildProgram clRetainProgram clReleaseProgram CL_CONTEXT_REFERENCE_COUNT
    clCreateKernelsInProgram
""".split()
# Only rusticl 22 is asked, whose kernels are too slow to create.
MORE = {"rusticl22": ["CL_PROGRAM_KERNEL_NAMES"]}


def calls(run, machine, scenario):
    """The calls that reached the driver in a run: from the application's process, and from workers."""
    log = machine.root / "calls"
    run(QUIRKS, scenario, FAKE_CALL_LOG=log)
    application, workers = Counter(), Counter()
    for line in log.read_text().splitlines():
        process, function, query = line.rsplit(" ", 2)
        name = function if query == "0" else QUERIES.get(int(query), f"{function} {int(query):#x}")
        (application if process == QUIRKS.name else workers)[name] += 1
    log.unlink()
    return application, workers


def added(machine, scenario):
    """What a miss adds to the calls of the application, what its worker calls, and what a hit adds."""
    alone, _ = calls(machine.alone, machine, scenario)
    miss, worker = calls(machine.shimmed, machine, scenario)
    assert machine.stats()["misses"] > 0
    hit, later_worker = calls(machine.shimmed, machine, scenario)
    stats = machine.stats()
    assert stats["hits"] > 0 == stats["misses"]
    return set(miss - alone), set(worker + later_worker), set(hit - alone)


@pytest.mark.parametrize("scenario", ["plain", "link"])
@pytest.mark.parametrize("pose", fake.POSES)
def test_every_added_call_is_on_the_list(machine, pose, scenario):
    miss, _, hit = added(fake.pose(machine, pose), scenario)
    assert "clCreateProgramWithBinary" in hit
    assert sorted(miss - {*ON_A_MISS, *MORE.get(pose, [])}) == []
    assert sorted(hit - {*ON_A_HIT, *MORE.get(pose, [])}) == []


@pytest.mark.parametrize("pose, scenario", [
    (pose, scenario) for pose in fake.POSES for scenario in ("plain", "compile", "link")
    if pose != "rusticl22" or scenario == "compile"])
def test_kernel_names_are_never_asked_for(machine, pose, scenario):
    """That crashes AMD's driver on an object. On NVIDIA even counting corrupts the heap on a long name."""
    miss, worker, hit = added(fake.pose(machine, pose), scenario)
    assert "CL_PROGRAM_KERNEL_NAMES" not in miss | worker | hit
    if pose.startswith("nvidia"):
        assert not {"CL_PROGRAM_NUM_KERNELS", "clCreateKernelsInProgram"} & (miss | worker | hit)
    if pose in ("nvidia", "pocl") and scenario != "compile":
        assert "clCreateProgramWithBinary" in worker


@pytest.mark.parametrize("pose, sets", [("unknown", False), ("amd", False), ("rusticl22", True)])
def test_arguments_are_cleared_only_where_that_is_known_to_be_safe(machine, pose, sets):
    miss, worker, hit = added(fake.pose(machine, pose), "plain")
    assert ("clSetKernelArg" in miss | worker | hit) == sets
