"""Where the build and the real drivers are, and the variables that select each driver."""
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CLSHIM_BUILD", ROOT / "build"))
DEPS = Path(os.environ.get("CLSHIM_TEST_DEPS", "/opt/clshim-test"))
FROM_CONDA = ("intel", "pocl7", "openmm")

DRIVERS = {
    "pocl": {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"},
    "pocl7": {"OCL_ICD_VENDORS": f"{DEPS}/pocl7/etc/OpenCL/vendors"},
    # This also brings in the Khronos loader that comes with the runtime.
    "intel": {"OCL_ICD_VENDORS": f"{DEPS}/intel/etc/OpenCL/vendors", "LD_LIBRARY_PATH": f"{DEPS}/intel/lib"},
    "rusticl": {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/rusticl.icd", "RUSTICL_ENABLE": "llvmpipe"},
}
# Nothing installs a GPU, so its tests run only when asked for.
if os.environ.get("CLSHIM_TEST_NVIDIA") == "1":
    DRIVERS["nvidia"] = {"OCL_ICD_VENDORS": f"{ROOT}/tests/api/nvidia", "TEST_PLATFORM": "NVIDIA",
                         "OCL_ICD_FILENAMES": "libnvidia-opencl.so.1",  # for the CUDA toolkit's loader
                         "CUDA_CACHE_DISABLE": "1",  # the build log says whether that cache was used
                         "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH")}


def own_caches(folder):
    """Variables that put every driver's own cache under a folder."""
    return {"POCL_CACHE_DIR": f"{folder}/pocl", "MESA_SHADER_CACHE_DIR": f"{folder}/mesa",
            "CUDA_CACHE_PATH": f"{folder}/cuda"}
