"""A new container for each run: the application is process 1, and of all caches only clshim's is kept."""
import json

from apps.applications import APPLICATIONS
from builds import first_run_of, require_same_results
from rig import Command, Failure, Figures, Rig, Variables, program
from rows import Row, ratio_at_most

CONTAINER = ("unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "env")
# How many kernels the program has, and how many of them it launches.
KERNELS = (60, 4)
KERNELS_ON = {"rusticl": (10, 10), "nvidia": (100, 100)}
FIRST_RUN_ON = {"nvidia": 1.15}


def measure(rig: Rig, command: Command, variables: Variables, rounds: int) -> list[Row]:
    def new(*preload: str) -> Figures:
        return rig.alone([*CONTAINER, *preload, *command],
                         {**variables, **rig.cold_driver(), "HOME": rig.empty("cold-home")})

    def warm() -> Figures:
        return rig.alone([*CONTAINER, *command], variables)

    def shimmed() -> tuple[Figures, int]:
        figures = new(f"LD_PRELOAD={rig.shim}")
        return figures, json.loads(rig.execute([rig.clshim, "stats", "--json", "--zero"], {})[0])["compiled"]

    def first() -> Figures:
        rig.empty(rig.cache.name)
        return shimmed()[0]

    def later() -> Figures:
        figures, compiled = shimmed()
        if compiled:
            raise Failure(f"a later run compiled {compiled} programs")
        return figures

    warm()
    rig.interleave({"alone": new, "first": first}, rounds)
    samples = rig.interleave({"later": later, "warm": warm}, rounds=2 * rounds + 1)
    require_same_results(samples)
    return [Row(name, samples.median(ours, "process_ms"), "ms", {label: samples.median(theirs, "process_ms")},
                "cost", ratio_at_most(most), paired=samples.paired_ratio(ours, theirs, "process_ms"))
            for name, ours, theirs, label, most in (
                ("first run, with its exit", "first", "alone", "alone", FIRST_RUN_ON.get(rig.driver, 1.5)),
                ("second and later runs", "later", "warm", "warm machine", 1.15))]


def kernels(rig: Rig) -> list[Row]:
    """whole runs in new containers, against the driver alone there and on a warm machine"""
    count, launched = KERNELS_ON.get(rig.driver, KERNELS)
    return measure(rig, program("build", count, "launch", launched), {}, (rig.runs + 1) // 2)


def outside(rig: Rig) -> list[Row]:
    """the first run of the same program outside a container"""
    count, launched = KERNELS_ON.get(rig.driver, KERNELS)
    return first_run_of(rig, program("build", count, "launch", launched), f"{launched} of {count} kernels")


def application(name: str, rig: Rig) -> list[Row]:
    """the same for a real program, with its own cache on"""
    return measure(rig, *APPLICATIONS[name], (rig.runs + 2) // 3)
