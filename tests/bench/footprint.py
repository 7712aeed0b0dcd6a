"""What having the shim in a process costs, in start-up time and in memory."""
import os
import time
from functools import partial

from drivers import BUILD
from rig import SHIM, Failure, Figures, Rig, Variables, program
from rows import Row, at_most

BYSTANDER = "/bin/true"
EMPTY_LIBRARY = BUILD / "tests/libempty.so"
STARTS_PER_RUN = 50


def start(environment: dict[str, str]) -> Figures:
    began = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(BYSTANDER, [BYSTANDER], environment), 0)
    elapsed = time.perf_counter() - began
    if status:
        raise Failure(f"{BYSTANDER} ended with status {os.waitstatus_to_exitcode(status)}")
    return {"process_ms": elapsed * 1e3}


def startup(rig: Rig) -> list[Row]:
    """a process that never calls OpenCL"""
    if not EMPTY_LIBRARY.exists():
        raise Failure(f"{EMPTY_LIBRARY} is missing: run `make bench-programs`")
    ways: dict[str, Variables] = {"alone": {}, "empty": {"LD_PRELOAD": EMPTY_LIBRARY},
                                  "shim": {"LD_PRELOAD": SHIM}}
    ways |= {"peer": rig.peer} if rig.peer else {}
    variants = {name: partial(start, rig.environment(variables)) for name, variables in ways.items()}
    samples = rig.interleave(variants, rounds=rig.runs * STARTS_PER_RUN)
    alone = samples.median("alone", "process_ms")
    added = {name: samples.median(name, "process_ms") - alone for name in ways}
    return [Row(f"added to {BYSTANDER}", added["shim"], "ms",
                {"alone": alone, "added by an empty preload": added["empty"]},
                target=at_most(0.3), peer=added.get("peer"))]


def memory(rig: Rig) -> list[Row]:
    """the shim's own resident memory on hits, beside the stand-ins"""
    command = program("memory")
    rig.shimmed(command)
    samples = rig.interleave({
        "alone": lambda: rig.alone(program("memory", "stand-ins")),
        "shim": lambda: rig.hit(command),
        "provider": lambda: rig.hit(command, {"CLSHIM_TRACE": "host"}),
    })
    return [Row(name, samples.median(variant, figure) - samples.median("alone", figure), unit,
                {"alone": samples.median("alone", figure)}, target=target)
            for name, variant, figure, unit, target in (
                ("added, fixed", "shim", "fixed_kib", "KiB", at_most(2048)),
                ("added, fixed, with LTTng loaded", "provider", "fixed_kib", "KiB", None),
                ("added per live kernel", "shim", "kernel_bytes", "B", at_most(1024)),
                ("added per live program", "shim", "program_bytes", "B", at_most(1024)))]
