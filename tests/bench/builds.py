"""What the program cache saves, and what it costs when it cannot."""
import hashlib
import json
from functools import partial

from apps.applications import APPLICATIONS
from rig import CLSHIM, SHIM, Command, Failure, Figures, Rig, Samples, Variables, program
from rows import Row, at_most, ratio_at_least, ratio_at_most

KERNELS = 10
KERNELS_ON = {"nvidia": 100}
# How many times faster a hit must be than the driver alone, by the state of the driver's own cache.
GAINS: dict[str, dict[str, float]] = {
    "pocl": {"empty": 80, "warm": 4},
    "pocl7": {"empty": 80, "warm": 4},
    "intel": {"empty": 50, "warm": 50},
    "rusticl": {"warm": 1},
    "rusticl25": {"warm": 1},
    "nvidia": {"empty": 500, "warm": 2.5},
}
FIRST_RUN = ratio_at_most(1.05)
# Without their GPUs these compile, and run no kernel.
ONLY_COMPILE = ("amd", "intel-gpu")


def workload(rig: Rig, kernels: int) -> Command:
    return program("build", kernels, *(["no-launch"] if rig.driver in ONLY_COMPILE else []))


def require_same_results(samples: Samples) -> None:
    checksums = {name: {run.get("checksum") for run in runs} for name, runs in samples.runs.items()}
    if len(set().union(*checksums.values())) != 1:
        raise Failure(f"the results differ: {checksums}")


def build(rig: Rig) -> list[Row]:
    """build and first launches: a hit, the driver alone, and a hand-written binary load"""
    kernels = KERNELS_ON.get(rig.driver, KERNELS)
    source, floor = program("build", kernels), program("build", kernels, "load", "binary")
    rig.alone(program("build", kernels, "save", "binary"))
    rig.shimmed(source)
    variants = {
        "alone, warm": lambda: rig.alone(source),
        "floor, warm": lambda: rig.alone(floor),
        "hit, warm": lambda: rig.hit(source),
    } | ({"peer, warm": lambda: rig.with_peer(source)} if rig.peer else {})
    # A driver caches a binary apart from its source.
    for warm_up in variants.values():
        warm_up()
    variants |= {
        "floor, empty": lambda: rig.alone(floor, rig.cold_driver()),
        "hit, empty": lambda: rig.hit(source, rig.cold_driver()),
        "alone, empty": lambda: rig.alone(source, rig.cold_driver()),
    } | ({"peer, empty": lambda: rig.with_peer(source, rig.cold_driver())} if rig.peer else {})
    # NVIDIA's own binary is PTX, which takes seconds to compile.
    slow = ["alone, empty", "peer, empty"] + (["floor, empty"] if rig.driver == "nvidia" else [])
    samples = rig.interleave(variants, slow=slow)
    require_same_results(samples)

    rows = []
    for state in ("empty", "warm"):
        hit, alone, least = (samples.median(f"{kind}, {state}", "total_ms")
                             for kind in ("hit", "alone", "floor"))
        name = f"hit, {kernels} kernels, driver's cache {state}"
        rows += [Row(name, hit, "ms", {"alone": alone}, "gain",
                     ratio_at_least(GAINS.get(rig.driver, {}).get(state)),
                     samples.optional(f"peer, {state}", "total_ms")),
                 Row(f"{name}, to the floor", hit, "ms", {"floor": least}, "cost",
                     at_most(least * 1.1 + 0.3))]
    return rows


def first_run(rig: Rig) -> list[Row]:
    """a whole process with every cache empty"""
    return first_run_of(rig, workload(rig, KERNELS), f"{KERNELS} kernels")


def first_run_of(rig: Rig, command: Command, name: str) -> list[Row]:
    # Brings the compiler into the page cache.
    rig.alone(workload(rig, 1))
    samples = rig.interleave({
        "alone": lambda: rig.alone(command, rig.cold_driver()),
        "miss": lambda: rig.miss(command),
    } | ({"peer": lambda: rig.with_peer(command, {**rig.cold_driver(), "HOME": rig.empty("cold-home")})}
         if rig.peer else {}), rounds=(rig.runs + 1) // 2, seconds=rig.runs)
    require_same_results(samples)
    return [Row(f"first run, {name}, whole process", samples.median("miss", "process_ms"), "ms",
                {"alone": samples.median("alone", "process_ms")}, "cost", FIRST_RUN,
                samples.optional("peer", "process_ms"), samples.paired_ratio("miss", "alone", "process_ms"),
                samples.noise("miss", "alone", "process_ms"))]


def crowded(rig: Rig) -> list[Row]:
    """a hit in a cache of 100,000 entries against one in a cache of 10"""
    command = program("build", KERNELS)
    caches = {count: {"CLSHIM_CACHE_DIR": rig.empty(f"cache-{count}")} for count in (10, 100_000)}
    for count, variables in caches.items():
        rig.shimmed(command, variables)
        for number in range(count - 1):
            key = hashlib.md5(b"%d" % number).hexdigest()
            shard = variables["CLSHIM_CACHE_DIR"] / "entries" / key[:2]
            shard.mkdir(exist_ok=True)
            (shard / key).touch()

    def timed(variables: Variables) -> Figures:
        """Without `clshim stats`, which lists the cache."""
        figures = rig.alone(command, {**variables, "LD_PRELOAD": SHIM})
        rig.execute([CLSHIM, "wait"], variables)
        return figures

    samples = rig.interleave({str(count): partial(timed, variables) for count, variables in caches.items()},
                             rounds=5 * rig.runs)
    for variables in caches.values():
        if json.loads(rig.execute([CLSHIM, "stats", "--json"], variables)[0])["misses"]:
            raise Failure("a run that should only hit missed")
    return [Row("hit among 100,000 entries", samples.median("100000", "total_ms"), "ms",
                {"among 10": samples.median("10", "total_ms")}, "cost", ratio_at_most(1.1),
                paired=samples.paired_ratio("100000", "10", "total_ms"))]


def application(name: str, rig: Rig) -> list[Row]:
    """a real program as a whole process, in a third as many rounds"""
    command, variables = APPLICATIONS[name]

    def new_home() -> dict[str, object]:
        """The program's own cache is in its home."""
        return {**variables, "HOME": rig.empty("cold-home")}

    rig.shimmed(command, new_home())
    rig.alone(command, new_home())
    rig.hit(command, new_home())
    samples = rig.interleave({
        "alone, empty": lambda: rig.alone(command, new_home() | rig.cold_driver()),
        "miss": lambda: rig.miss(command, new_home()),
        "hit, empty": lambda: rig.hit(command, new_home() | rig.cold_driver()),
        "alone, warm": lambda: rig.alone(command, new_home()),
        "hit, warm": lambda: rig.hit(command, new_home()),
    }, rounds=(rig.runs + 2) // 3)
    seconds = {variant: samples.median(variant, "process_ms") / 1e3 for variant in samples.runs}
    return [Row("first run", seconds["miss"], "s", {"alone": seconds["alone, empty"]}, "cost", FIRST_RUN,
                paired=samples.paired_ratio("miss", "alone, empty", "process_ms"))] + [
        Row(f"later run, driver's cache {state}", seconds[f"hit, {state}"], "s",
            {"alone": seconds[f"alone, {state}"]}, "gain") for state in ("empty", "warm")]
