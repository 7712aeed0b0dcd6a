"""Where the build and the real drivers are, and the variables that select each driver."""
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CLSHIM_BUILD", ROOT / "build"))
DEPS = Path(os.environ.get("CLSHIM_TEST_DEPS", "/opt/clshim-test"))
# What tests/setup.sh puts into DEPS.
IN_DEPS = ("intel", "pocl7", "openmm", "rusticl25", "intel-gpu", "amd")


def in_tree(name, icd, **variables):
    tree = f"{DEPS}/{name}"
    return {"TEST_TREE": tree, "OCL_ICD_VENDORS": f"{tree}/etc/OpenCL/vendors/{icd}"} | variables


DRIVERS = {
    "pocl": {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"},
    "pocl7": {"OCL_ICD_VENDORS": f"{DEPS}/pocl7/etc/OpenCL/vendors"},
    # This also brings in the Khronos loader that comes with the runtime.
    "intel": {"OCL_ICD_VENDORS": f"{DEPS}/intel/etc/OpenCL/vendors", "LD_LIBRARY_PATH": f"{DEPS}/intel/lib"},
    "rusticl": {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/rusticl.icd", "RUSTICL_ENABLE": "llvmpipe"},
    "rusticl25": in_tree("rusticl25", "rusticl.icd", RUSTICL_ENABLE="llvmpipe"),
    # Without a GPU these two compile, and run no kernel. Intel's takes launches, and AMD's has no queues.
    "intel-gpu": in_tree("intel-gpu", "intel.icd", TEST_PRELOAD=f"{BUILD}/tests/libno-gpu.so"),
    "amd": in_tree("amd", "amdocl64.icd", TEST_OFFLINE_DEVICE="gfx1030"),
}
# Nothing installs a GPU, so its tests run only when asked for.
if os.environ.get("CLSHIM_TEST_NVIDIA") == "1":
    DRIVERS["nvidia"] = {"OCL_ICD_VENDORS": f"{ROOT}/tests/api/nvidia", "TEST_PLATFORM": "NVIDIA",
                         "OCL_ICD_FILENAMES": "libnvidia-opencl.so.1",  # for the CUDA toolkit's loader
                         "CUDA_CACHE_DISABLE": "1",  # the build log says whether that cache was used
                         "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH")}


def invocation(command, variables):
    """The arguments and the environment that run a command on the driver that its variables select."""
    command = [str(word) for word in command]
    if "TEST_TREE" not in variables:
        return {"args": command, "env": variables}
    # Only the command gets the preloads, not the programs that enter the tree.
    variables = dict(variables)
    preloads = " ".join(filter(None, [variables.pop("LD_PRELOAD", None), variables.get("TEST_PRELOAD")]))
    return {"args": [f"{ROOT}/tests/enter.sh", variables["TEST_TREE"],
                     *([f"LD_PRELOAD={preloads}"] if preloads else []), *command], "env": variables}


def own_caches(folder):
    """Variables that put every driver's own cache under a folder."""
    return {"POCL_CACHE_DIR": f"{folder}/pocl", "MESA_SHADER_CACHE_DIR": f"{folder}/mesa",
            "CUDA_CACHE_PATH": f"{folder}/cuda"}
