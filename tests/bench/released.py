"""This build beside the last release. Each has its own caches, and they take turns."""
from collections.abc import Callable
from functools import partial

import builds
import footprint
from rig import Figures, Rig, program
from rows import Row, ratio_at_most

# A measurement is given one of the two.
Measure = Callable[[Rig], Figures]


def compare(rig: Rig, old: Rig, label: str, measure: Measure, figures: dict[str, tuple[str, str]],
            rounds: int | None = None, seconds: float = 0) -> list[Row]:
    """`figures` gives the name and the unit of each. No slower means by no more than the noise."""
    ours, theirs = f"{label}, new", f"{label}, released"
    samples = rig.interleave({ours: partial(measure, rig), theirs: partial(measure, old)}, rounds,
                             seconds=seconds)
    rows = []
    for figure, (name, unit) in figures.items():
        before, noise = samples.median(theirs, figure), samples.noise(ours, theirs, figure)
        rows.append(Row(name, samples.median(ours, figure), unit, {"released": before}, "cost",
                        None if noise is None else ratio_at_most(1 + noise),
                        paired=samples.paired_ratio(ours, theirs, figure), noise=noise))
    return rows


def hit(rig: Rig) -> list[Row]:
    """a hit, with the driver's cache empty and warm"""
    old, kernels = rig.released(), builds.KERNELS_ON.get(rig.driver, builds.KERNELS)
    command = builds.workload(rig, kernels)
    for side in (rig, old):
        side.shimmed(command)
        side.hit(command)
    measures: dict[str, Measure] = {"empty": lambda side: side.hit(command, side.cold_driver()),
                                    "warm": lambda side: side.hit(command)}
    rows = [row for state, measure in measures.items() for row in compare(
        rig, old, state, measure, {"total_ms": (f"hit, {kernels} kernels, driver's cache {state}", "ms")},
        seconds=rig.runs)]
    builds.require_same_results(rig.samples)
    return rows


def first_run(rig: Rig) -> list[Row]:
    """a whole process with every cache empty"""
    old = rig.released()
    rig.alone(builds.workload(rig, 1))
    rows = compare(rig, old, "miss", lambda side: side.miss(builds.workload(rig, builds.KERNELS)),
                   {"process_ms": (f"first run, {builds.KERNELS} kernels, whole process", "ms")},
                   rounds=(rig.runs + 3) // 2, seconds=rig.runs)
    builds.require_same_results(rig.samples)
    return rows


def calls(rig: Rig) -> list[Row]:
    """clSetKernelArg, a launch, and creating and releasing a kernel, with the driver's own time"""
    old, rows = rig.released(), []
    for label, command, figures in (
            ("calls", program("calls"), {"set_ns": ("clSetKernelArg", "ns"), "launch_ns": ("launch", "ns")}),
            ("kernels", program("kernels", "loop"), {"bare_ns": ("create + release", "ns"),
                                                     "used_ns": ("create + 4 arguments + release", "ns")})):
        for side in (rig, old):
            side.shimmed(command)
        rows += compare(rig, old, label, lambda side: side.hit(command), figures, seconds=rig.runs / 3)
    return rows


def startup(rig: Rig) -> list[Row]:
    """a process that never calls OpenCL, and one that only opens a context"""
    old, rounds = rig.released(), rig.runs * footprint.STARTS_PER_RUN
    return compare(rig, old, "bystander",
                   lambda side: footprint.start(side.environment({"LD_PRELOAD": side.shim})),
                   {"process_ms": (footprint.BYSTANDER, "ms")}, rounds) + compare(
        rig, old, "context", lambda side: side.alone(program("device"), {"LD_PRELOAD": side.shim}),
        {"process_ms": ("a process that opens a context", "ms")}, rounds)
