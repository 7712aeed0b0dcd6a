"""The fake driver's variables, and the counts that it reports. Its knobs are in fake-driver/fake.h."""
import json
from collections import Counter

from drivers import BUILD

LIBRARY = BUILD / "tests/libfake.so"
CUDA = BUILD / "tests/cuda"

# The knobs with which it poses as each driver that the shim knows.
POSES = {
    "unknown": {},
    "pocl": {"platform_name": "Portable Computing Language"},
    "nvidia": {"platform_name": "NVIDIA CUDA", "driver_version": "580.65.06"},
    "intel": {"platform_name": "Intel(R) OpenCL"},
    "intel-gpu": {"platform_name": "Intel(R) OpenCL Graphics"},
    "rusticl22": {"platform_name": "rusticl", "driver_version": "22.3.6"},
    "rusticl25": {"platform_name": "rusticl", "driver_version": "25.0.7"},
    "amd": {"platform_name": "AMD Accelerated Parallel Processing"},
}


def driver(library=LIBRARY, **knobs):
    """The variables that select the fake driver, for Machine.use: driver(kernel_create_us=13000).

    Its knobs and the tests' own variables are left out of the key.
    """
    return {"OCL_ICD_VENDORS": str(library), "CLSHIM_KEY_ENV": "-*"} | {
        f"FAKE_{name.upper()}": str(value) for name, value in knobs.items()}


def use(machine, **knobs):
    """Selects the fake driver, and has it report to the machine."""
    return machine.use(driver(**({"report": machine.root / "fake-report"} | knobs)))


def pose(machine, name, **knobs):
    """Like use(), as one of POSES. NVIDIA comes with the fake libcuda."""
    use(machine, **(POSES[name] | knobs))
    if name.startswith("nvidia"):
        machine.driver["LD_LIBRARY_PATH"] = CUDA
    return machine


def counts(machine):
    """What the driver did in the applications that exited since the last call. Workers are left out."""
    report = machine.root / "fake-report"
    total = Counter()
    for record in map(json.loads, report.read_text().splitlines()):
        if record.pop("process") != "clshim":
            total.update(record)
    report.unlink()
    return total
