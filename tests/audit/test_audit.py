"""Everything that a driver reads while it compiles is in the key, is a bypass, or is listed as harmless."""
import pytest

from audit import audit, misleading, unexplained, watch
from drivers import DRIVERS
from machine import on

# A word to take out of the driver's row of quirks, and what the audit must then miss.
PLANTED = {
    "pocl": {"POCL_": "variable POCL_EXTRA_BUILD_FLAGS", "include/": "/_kernel.h", "LLVM": "/libLLVM"},
    "pocl7": {"clang": "/libclang-cpp"},
    "intel": {"OPENCL_": "variable OPENCL_PROGRAM_COMPILE_OPTIONS", "shared.rtl": "/clbltfnshared.rtl"},
    "rusticl": {"clang": "/libclang-cpp"},
    "rusticl25": {"CLC_DEBUG": "variable CLC_DEBUG"},
    "intel-gpu": {"libigdfcl": "/libopencl-clang", "IGC_": "variable IGC_ExtraOCLOptions"},
    "amd": {"WAVE32": "variable GPU_ENABLE_WAVE32_MODE"},
    "nvidia": {"nvvm": "/libnvidia-nvvm"},
}


@on(*DRIVERS)
def test_nothing_is_unexplained_until_something_is_taken_out_of_the_key(tmp_path, driver):
    seen = watch(driver, tmp_path)
    gaps = audit(driver, tmp_path, seen)
    if gaps:
        pytest.fail("\n".join(["Add these to driver/quirks.c or to harmless.py:", *gaps]), pytrace=False)
    for word, missed in PLANTED[driver].items():
        assert missed in "\n".join(unexplained(driver, tmp_path, seen, without=word))
    if driver == "rusticl":
        assert misleading(driver, tmp_path, seen, without="LP_NATIVE_VECTOR_WIDTH")
