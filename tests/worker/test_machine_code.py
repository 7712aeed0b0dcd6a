"""The worker's machine code, with the fake driver and libcuda in the place of NVIDIA's."""
import os
import shutil
import time

import pytest

import fake
from common.builds import APP, SOURCE
from machine import program
from common.scenario import STEPS, rest_of, running, same_as_alone, until_pause

API = program("api")


@pytest.fixture
def gpu(machine):
    fake.use(machine, platform_name="NVIDIA CUDA")
    machine.env["LD_LIBRARY_PATH"] = fake.LIBRARY.parent / "cuda"
    return machine


def loads(machine, *command, **variables):
    """A run's compiles, binaries loaded, and those among them that were machine code."""
    counts = same_as_alone(machine, *(command or (STEPS, 1)), **variables)
    return counts["compiles"], counts["binary_loads"], counts["machine_code_loads"]


def test_the_second_run_loads_machine_code(gpu):
    assert [loads(gpu) for _ in range(2)] == [(1, 0, 0), (0, 1, 1)]


def test_the_switch_holds_for_making_and_for_loading(gpu):
    runs = [loads(gpu, CLSHIM_NATIVE=switch) for switch in ("off", "on", "on", "off")]
    assert runs == [(1, 0, 0), (0, 1, 0), (0, 1, 1), (0, 1, 0)]


@pytest.mark.parametrize("variables", [
    {"FAKE_MACHINE_CODE": "refuse"}, {"FAKE_MACHINE_CODE": "other-kernel"},
    {"FAKE_MACHINE_CODE": "extra-argument"}, {"FAKE_CUDA_STATUS": 218},
    {"TEST_OPTIONS": "-cl-opt-disable"}, {"TEST_OPTIONS": "-DA=1 -cl-nv-maxrregcount=24"},
], ids=str)
def test_what_is_not_proved_stays_ptx_and_is_tried_once(gpu, variables):
    assert loads(gpu, **variables) == (1, 0, 0)
    assert "stays PTX" in gpu.log.read_text()
    gpu.log.unlink()
    assert [loads(gpu, **variables) for _ in range(2)] == [(0, 1, 0), (0, 1, 0)]
    assert "worker" not in gpu.log.read_text()


@pytest.mark.parametrize("obstacle", [{"FAKE_COMPUTE_MODE": 3}, {"FAKE_CUDA_STATUS": 221}], ids=str)
def test_what_one_machine_cannot_do_is_left_for_the_next(gpu, obstacle):
    """A GPU in exclusive mode, and a missing JIT library."""
    assert [loads(gpu, **obstacle), loads(gpu, **obstacle)] == [(1, 0, 0), (0, 1, 0)]
    assert [loads(gpu), loads(gpu)] == [(0, 1, 0), (0, 1, 1)]


def test_a_shortage_of_memory_is_tried_again(gpu):
    assert [loads(gpu, FAKE_CUDA_STATUS=status) for status in (2, 0, 0)] == [(1, 0, 0), (0, 1, 0), (0, 1, 1)]


def test_a_run_without_libcuda_leaves_machine_code_to_a_later_one(gpu):
    assert [loads(gpu, LD_LIBRARY_PATH=None) for _ in range(2)] == [(1, 0, 0), (0, 1, 0)]
    assert [loads(gpu) for _ in range(2)] == [(0, 1, 0), (0, 1, 1)]


def test_ptx_takes_over_when_the_driver_refuses_stored_machine_code(gpu):
    loads(gpu)
    assert loads(gpu, FAKE_MACHINE_CODE="refuse") == (0, 2, 0)


@pytest.mark.parametrize("command", [(STEPS, 1), (API, "all_kernels")], ids=["by-name", "all"])
def test_functions_that_machine_code_lists_as_kernels_stay_hidden(gpu, command):
    gpu.env["FAKE_MACHINE_CODE"] = "extra-kernel"
    assert [loads(gpu, *command) for _ in range(3)] == [(1, 0, 0), (0, 1, 1), (0, 1, 1)]


def test_the_application_gets_ptx_from_machine_code(gpu):
    gpu.alone(API, "save_binary", "alone", FAKE_REPORT=None)
    for _ in range(2):
        gpu.shimmed(API, "save_binary", "shimmed")
    assert fake.counts(gpu)["machine_code_loads"] == 1
    assert (gpu.work / "shimmed").read_bytes() == (gpu.work / "alone").read_bytes()


def test_the_gpu_is_left_to_the_application_while_it_runs(gpu):
    """Any other job would begin after five quiet seconds."""
    with running(gpu, STEPS, 1, "pause") as process:
        until_pause(process)
        time.sleep(6)
        assert "stored, " not in gpu.log.read_text()
        rest_of(process)
    gpu.wait()
    fake.counts(gpu)
    assert loads(gpu) == (0, 1, 1)


def test_a_container_ends_with_machine_code(gpu):
    gpu.alone("unshare", "--map-root-user", "--pid", "--fork", "env", f"LD_PRELOAD={gpu.shim}", STEPS, 1)
    assert not list(gpu.cache.glob("pending/*"))
    fake.counts(gpu)
    assert loads(gpu) == (0, 1, 1)


def test_the_applications_own_ptx_becomes_machine_code(gpu):
    gpu.alone(API, "save_binary", "ptx", FAKE_REPORT=None)
    assert [loads(gpu, API, "load_binary", "ptx")[2] for _ in range(2)] == [0, 1]
    gpu.alone(API, "save_binary", "ptx", FAKE_REPORT=None, FAKE_STEER="other code")
    assert [loads(gpu, API, "load_binary", "ptx")[2] for _ in range(2)] == [0, 1]
    assert gpu.json("warm", FAKE_DRIVER_VERSION="999")["built"] == 2


def test_ptx_of_another_origin_and_ptx_without_machine_code_are_left_alone(gpu):
    ptx = gpu.work / "ptx"
    gpu.alone(API, "save_binary", ptx, FAKE_REPORT=None)
    loads(gpu, API, "load_binary", ptx, CLSHIM_NATIVE="off")
    ptx.write_bytes(ptx.read_bytes().replace(b"Generated", b"Typed out"))
    loads(gpu, API, "load_binary", ptx)
    stats = gpu.stats()
    assert (stats["own_binaries"], stats["bypasses"], stats["bypass_reasons"]) == (2, 0, {})


def test_wait_leaves_a_job_whose_driver_it_lacks(gpu):
    library = shutil.copy(fake.LIBRARY, gpu.work)
    for needed in ("libfakecc.so", "libnvidia-nvvm.so.4", "libnvidia-ptxjitcompiler.so.1"):
        (gpu.work / needed).symlink_to(fake.LIBRARY.parent / needed)
    gpu.alone("unshare", "--map-root-user", "--pid", "--fork", "env", f"LD_PRELOAD={gpu.shim}", APP, SOURCE,
              "-DVALUE=1", "_exit", OCL_ICD_VENDORS=library)
    os.unlink(library)
    assert "1 left in the queue" in gpu.clshim("wait").stderr
    assert len(list(gpu.cache.glob("pending/*"))) == 1
