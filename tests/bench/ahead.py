"""Days on which everything misses: what compiling ahead gains, and what it costs when it cannot."""
import contextlib
import itertools
import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from builds import require_same_results
from rig import Command, Failure, Figures, Rig, Variables, program
from rows import Row, ratio_at_least, ratio_at_most

CORES = len(os.sched_getaffinity(0))
PROGRAMS = 32 if CORES >= 16 else 20
# On an H200 each program then takes a second, like one of darktable's.
KERNELS = 12
GAINS = {"nvidia": 4, "pocl": 3} if CORES >= 16 else {"intel": 1.5} if CORES > 1 else {}
DARKTABLE_DATA = Path("/usr/share/darktable")
edits = itertools.count()


def edit_header(rig: Rig) -> Variables:
    (rig.scratch / "shared.h").write_text(f"#define SHARED 0.5f\n#define EDIT {next(edits)}\n")
    return {}


def new_option(rig: Rig) -> Variables:
    return {"TEST_OPTIONS": f"-DEDIT_{next(edits)}"}


def shimmed(rig: Rig, command: Command, variables: Variables = {}) -> Figures:
    """With the driver's cache empty. What the worker would do after the exit is dropped, to save time."""
    figures = rig.alone(command, {**variables, **rig.cold_driver(), "LD_PRELOAD": rig.shim})
    shutil.rmtree(rig.cache / "pending", ignore_errors=True)
    rig.execute([rig.clshim, "wait"], variables)
    counters = json.loads(rig.execute([rig.clshim, "stats", "--json", "--zero"], {})[0])
    return figures | {name: counters[name] for name in ("misses", "built_ahead", "ahead_unused")}


def compare(rig: Rig, name: str, prepare: Callable[[], tuple[Command, Variables]],
            most: float | None = None) -> Row:
    """Each run follows a change that makes every build miss. Without `most`, a gain is expected."""
    def alone() -> Figures:
        command, variables = prepare()
        return rig.alone(command, {**variables, **rig.cold_driver()})

    ours, theirs = name, f"{name}, alone"
    samples = rig.interleave({ours: lambda: shimmed(rig, *prepare()), theirs: alone}, (rig.runs + 2) // 3)
    ahead, unused, misses = (samples.median(ours, figure)
                             for figure in ("built_ahead", "ahead_unused", "misses"))
    if misses < 2:
        raise Failure(f"{name}: only {misses:g} builds missed")
    return Row(f"{name} ({ahead:g} of {misses:g} ahead, {unused:g} unused)",
               samples.median(ours, "process_ms") / 1e3, "s",
               {"alone": samples.median(theirs, "process_ms") / 1e3}, "cost" if most else "gain",
               ratio_at_most(most) if most else ratio_at_least(GAINS.get(rig.driver)))


def series(rig: Rig, *how: str) -> Command:
    """A command that the cache has seen once. PoCL compiles at each first launch, which is not foreseen."""
    command = program("series", PROGRAMS, KERNELS, *(how or ["launch"] * (rig.driver == "nvidia")))
    shimmed(rig, command, edit_header(rig))
    return command


def after_edit(rig: Rig) -> list[Row]:
    """a series of programs after an edit of their header"""
    command = series(rig)
    row = compare(rig, f"{PROGRAMS} programs, header edited", lambda: (command, edit_header(rig)))
    require_same_results(rig.samples)
    return [row]


def after_option(rig: Rig) -> list[Row]:
    """the same after a new option"""
    command = series(rig)
    row = compare(rig, f"{PROGRAMS} programs, new option", lambda: (command, new_option(rig)))
    require_same_results(rig.samples)
    return [row]


@contextlib.contextmanager
def busy_processors() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for _ in range(CORES):
            stack.callback(stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"])).kill)
        yield


def in_vain(rig: Rig) -> list[Row]:
    """the same while every core is busy, and when every guess is wrong"""
    command = series(rig)
    with busy_processors():
        busy = compare(rig, "every core busy", lambda: (command, edit_header(rig)), 1.1)
    return [busy, compare(rig, "every guess wrong",
                          lambda: (command, {**edit_header(rig), "TEST_OTHERS": next(edits)}), 1.1)]


def all_hit(rig: Rig) -> list[Row]:
    """the same when every build hits, against the last release"""
    command, sides = program("series", PROGRAMS, 1), {"now": rig, "released": rig.released()}
    for side in sides.values():
        edit_header(side)
        side.shimmed(command)
    samples = rig.interleave({"now": lambda: sides["now"].hit(command),
                              "released": lambda: sides["released"].hit(command)}, 3 * rig.runs)
    return [Row(f"{PROGRAMS} hits", samples.median("now", "process_ms"), "ms",
                {"released": samples.median("released", "process_ms")}, "cost", ratio_at_most(1.05),
                paired=samples.paired_ratio("now", "released", "process_ms"),
                noise=samples.noise("now", "released", "process_ms"))]


def warm(rig: Rig) -> list[Row]:
    """`clshim warm` and the run after it, against a cold run"""
    command = program("series", PROGRAMS, 2, "launch")
    shimmed(rig, command, edit_header(rig))

    def warm_and_run() -> Figures:
        edit_header(rig)
        took = rig.execute([rig.clshim, "warm"], rig.cold_driver())[1]
        figures = shimmed(rig, command)
        if figures["misses"]:
            raise Failure(f"the run after `warm` gave {figures}")
        return figures | {"warm_ms": took, "both_ms": took + figures["process_ms"]}

    samples = rig.interleave({"warm": warm_and_run, "cold": lambda: rig.alone(command, rig.cold_driver())},
                             (rig.runs + 2) // 3)
    require_same_results(samples)
    return [Row("warm and the run after it", samples.median("warm", "both_ms") / 1e3, "s",
                {"cold run": samples.median("cold", "process_ms") / 1e3,
                 "warm itself": samples.median("warm", "warm_ms") / 1e3}, "cost", ratio_at_most(1))]


def full_gpu(rig: Rig) -> list[Row]:
    """on NVIDIA, nine tenths of the memory are filled after the first miss: at once, or once helpers work"""
    if rig.driver != "nvidia":
        return []
    command = program("series", 8, KERNELS // 2, "hog")
    shimmed(rig, command, edit_header(rig))
    rows = [compare(rig, f"GPU filled after {pause} ms",
                    lambda: (command, {**edit_header(rig), "TEST_PAUSE_MS": pause}), 1.1)
            for pause in (0, 1000)]
    require_same_results(rig.samples)
    return rows


def darktable(rig: Rig) -> list[Row]:
    """darktable's start after an edit of its common.h, and after a new option"""
    data = rig.empty("data")
    for path in DARKTABLE_DATA.iterdir():
        (shutil.copytree if path.name == "kernels" else os.symlink)(path, data / path.name)
    (rig.scratch / "in.ppm").write_bytes(b"P6 64 64 255\n" + bytes(range(256)) * 48)
    settings = rig.empty("settings")

    def command(*words: str) -> Command:
        return ["darktable-cli", "in.ppm", rig.empty("out") / "out.ppm", "--core", "--datadir", data,
                "--configdir", settings, "--cachedir", rig.empty("own-cache"), *words]

    # It switches a CPU device off when it first sees it.
    rig.alone(command())
    text = (settings / "darktablerc").read_text()
    device = re.findall(r"^(cldevice_v4_\w+)=(?:\S+ ){7}", text, re.M)[0]
    (settings / "darktablerc").write_text(re.sub(rf"({device}=(\S+ ){{7}})1", r"\g<1>0", text))

    def edited() -> tuple[Command, Variables]:
        with (data / "kernels/common.h").open("a") as header:
            header.write(f"#define EDIT_{next(edits)}\n")
        return command(), {}

    shimmed(rig, command())
    return [compare(rig, "header edited", edited),
            compare(rig, "new option",
                    lambda: (command("--conf", f"{device}_building=-DEDIT_{next(edits)}"), {}))]
