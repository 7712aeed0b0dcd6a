"""How time grows with size: each piece of work at a usual size and at ten times that."""
import json
from collections.abc import Callable
from functools import partial

import fake
from rig import Failure, Figures, Rig, Variables, program
from rows import Row, at_least, ratio_at_most

# In line with the size is 10 and its square is 100. Sorting and the processor's caches add something to 10.
IN_LINE = ratio_at_most(15)


def growth(rig: Rig, name: str, usual: int, measure: Callable[[int], Figures], figure: str = "total_ms",
           rounds: int | None = None) -> Row:
    """`name` has a {} for the size."""
    small, large = (name.format(f"{size:,}") for size in (usual, 10 * usual))
    samples = rig.interleave({small: partial(measure, usual), large: partial(measure, 10 * usual)}, rounds)
    return Row(large, samples.median(large, figure), "ms", {"at a tenth": samples.median(small, figure)},
               "cost", IN_LINE)


def growth_of_hit(rig: Rig, name: str, usual: int, work: str, variables: Variables = {}) -> Row:
    for size in (usual, 10 * usual):
        rig.shimmed(program("scale", work, size), variables)
    return growth(rig, name, usual, lambda size: rig.hit(program("scale", work, size), variables))


def posing(name: str) -> dict[str, object]:
    return {**fake.driver(**fake.POSES[name]), "TEST_PLATFORM": fake.POSES[name]["platform_name"]}


def own_cache(rig: Rig, size: int) -> dict[str, object]:
    return {"CLSHIM_CACHE_DIR": rig.scratch / f"cache-{size}"}


def timed(rig: Rig, size: int, *arguments: object) -> Figures:
    return {"total_ms": rig.execute([rig.clshim, *arguments], own_cache(rig, size))[1]}


def explained(rig: Rig, size: int, misses: int) -> Figures:
    output, elapsed = rig.execute([rig.clshim, "explain", "--json", f"--last={misses}"], own_cache(rig, size))
    builds = len(json.loads(output)["builds"])
    if not builds:
        raise Failure("explain has no miss on record")
    return {"total_ms": elapsed, "builds": builds}


def kernels(rig: Rig) -> list[Row]:
    """a hit and the creation of 500 and of 5,000 kernels"""
    drivers = {"": {}, ", as rusticl": posing("rusticl22")}
    works = {"clCreateKernelsInProgram": "all-kernels", "clCreateKernel": "each-kernel"}
    return [growth_of_hit(rig, f"hit, {call}, {{}} kernels{label}", 500, work, driver)
            for label, driver in drivers.items() for call, work in works.items()]


def arguments(rig: Rig) -> list[Row]:
    """a hit and every query about every argument, with many kernels and with many arguments"""
    return [growth_of_hit(rig, "hit, argument queries, {} kernels", 500, "queries"),
            growth_of_hit(rig, "hit, argument queries, {} arguments", 100, "arguments")]


def headers(rig: Rig) -> list[Row]:
    """a miss, a hit and explain with 400 and with 4,000 headers"""
    folder = rig.empty("headers")
    for number in range(4000):
        (folder / f"{number}.h").write_text(f"int value{number};\n")
    rows = [growth(rig, "miss, {} headers", 400, lambda size: rig.miss(program("scale", "headers", size))),
            growth_of_hit(rig, "hit, {} headers", 400, "headers")]
    for edit in range(5):
        (folder / "0.h").write_text(f"int edit{edit};\n")
        for size in (400, 4000):
            rig.shimmed(program("scale", "headers", size), own_cache(rig, size))
    return rows + [growth(rig, "explain, 5 entries of {} headers", 400, lambda size: explained(rig, size, 5),
                          rounds=(rig.runs + 2) // 3)]


def entries(rig: Rig) -> list[Row]:
    """explain, list and stats among 1,000 and among 10,000 variants of one source"""
    def store(size: int) -> Figures:
        return rig.shimmed(program("scale", "variants", size), own_cache(rig, size))

    rounds = (rig.runs + 2) // 3
    storing = growth(rig, "storing {} variants", 1000, store, rounds=1)
    explain = growth(rig, "explain among {} variants", 1000, lambda size: explained(rig, size, size // 10),
                     rounds=rounds)
    # The journal may hold fewer than were asked for.
    explain.name += f", {rig.samples.median(explain.name, 'builds'):,.0f} misses"
    return [storing, explain] + [
        growth(rig, f"{command}, {{}} entries", 1000, lambda size: timed(rig, size, command), rounds=rounds)
        for command in ("list", "stats")]


def programs(rig: Rig) -> list[Row]:
    """the worker with 2,000 and with 20,000 programs to store, as PoCL, once"""
    def until_stored(size: int) -> Figures:
        return rig.shimmed(program("scale", "variants", size), posing("pocl") | own_cache(rig, size))

    rows = [growth(rig, "building {} programs, until stored", 2000, until_stored, "finished_ms", rounds=1)]
    for size in (2000, 20_000):
        stored = len(list(rig.scratch.glob(f"cache-{size}/entries/*/*")))
        rows.append(Row(f"stored of {size:,} programs", stored, "entries", target=at_least(size)))
    return rows
