"""What recycling buffers gains in a steady loop, and what it costs programs that it does not serve."""
import importlib.util
import sys
from functools import partial

from apps.applications import APPLICATIONS, PROGRAMS
from drivers import BUILD
from rig import Command, Failure, Rig, Variables, Variant
from rows import Row, ratio_at_least, ratio_at_most

GAINS = {("nvidia", "arithmetic"): 3.5, ("nvidia", "solver"): 2.3, ("nvidia", "clesperanto"): 1.8,
         ("nvidia", "opencv"): 1.2, ("nvidia", "clblast"): 1.1, ("intel", "arithmetic"): 1.8}
# Debian has no pyclesperanto, so it has a section only where it was installed by other means.
LOOPS = ["arithmetic", "solver", "opencv", "clblast", "new_sizes", "hardly_used"] + ["clesperanto"] * bool(
    importlib.util.find_spec("pyclesperanto"))
WITH_OWN_POOL = "arithmetic", "solver"
NO_COST = ratio_at_most(1.02)
# Runs its arguments, and prints their time and their peak of resident memory.
MEASURE = """import json, resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(json.dumps({"ms": (time.perf_counter() - began) * 1e3,
                  "peak_mib": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024}))"""


def cost(rig: Rig, name: str, figure: str, unit: str, baseline: str) -> Row:
    samples = rig.samples
    return Row(name, samples.median("shim", figure), unit, {baseline: samples.median(baseline, figure)},
               "cost", NO_COST, paired=samples.paired_ratio("shim", baseline, figure),
               noise=samples.noise("shim", baseline, figure))


def loop(name: str, rig: Rig) -> list[Row]:
    """one round of a loop that makes its buffers anew"""
    on_gpu = rig.driver == "nvidia"
    command: Command = [sys.executable, PROGRAMS / "steady_loops.py", name]
    if name == "clblast":
        command = [BUILD / "tests/clblast", *((2000, 300) if on_gpu else (1000, 3)), "timed"]
    variables: Variables = {"OPENCV_OPENCL_DEVICE": "NVIDIA:GPU:" if on_gpu else ":CPU:"}
    variants: dict[str, Variant] = {"shim": partial(rig.shimmed, command, variables),
                                    "alone": partial(rig.alone, command, variables)}
    if name in WITH_OWN_POOL:
        variants["its own pool"] = partial(rig.alone, [*command, "own-pool"], variables)
    rig.shimmed(command, variables)
    samples = rig.interleave(variants)
    if len({run["checksum"] for runs in samples.runs.values() for run in runs}) != 1:
        raise Failure(f"the results of {name} differ between runs")
    recycled = Row("recycled in a run", samples.median("shim", "buffers_recycled"), "buffers")
    if name in ("new_sizes", "hardly_used"):
        return [cost(rig, "a round", "round_us", "us", "alone"),
                cost(rig, "peak resident memory", "peak_mib", "MiB", "alone"), recycled]
    return [Row("a round", samples.median("shim", "round_us"), "us",
                {variant: samples.median(variant, "round_us") for variant in variants if variant != "shim"},
                "gain", ratio_at_least(GAINS.get((rig.driver, name)))), recycled]


def application(name: str, rig: Rig) -> list[Row]:
    """a real program as a whole process, beside CLSHIM_BUFFERS=off"""
    command, variables = APPLICATIONS[name]
    measured = [sys.executable, "-c", MEASURE, *command]
    rig.shimmed(measured, variables)
    samples = rig.interleave({"shim": lambda: rig.shimmed(measured, variables),
                              "off": lambda: rig.shimmed(measured, variables | {"CLSHIM_BUFFERS": "off"})})
    return [cost(rig, "time", "ms", "ms", "off"), cost(rig, "peak resident memory", "peak_mib", "MiB", "off"),
            Row("recycled in a run", samples.median("shim", "buffers_recycled"), "buffers")]
