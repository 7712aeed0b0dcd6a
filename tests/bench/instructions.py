"""The instructions that each call runs in libclshim.so, counted by callgrind."""
from pathlib import Path

from rig import Failure, Rig, Variables, program
from rows import Row, at_most

TIMES = 2000
LIMITS = {"clSetKernelArg": 35, "create + release, from the pool": 200, "launch": 90}


def in_the_shim(counts: Path) -> int:
    total, inside, of_a_callee = 0, False, False
    for line in counts.read_text(errors="replace").splitlines():
        if line.startswith("ob="):
            inside = line.endswith("/libclshim.so")
        elif line[:1].isdigit() and inside and not of_a_callee:
            total += int(line.split()[1])
        of_a_callee = line.startswith("calls=")
    if not total:
        raise Failure(f"{counts} has no instruction of libclshim.so")
    return total


def counted(rig: Rig) -> list[Row]:
    """instructions in libclshim.so for each call, with nothing recording"""
    command = program("counts", TIMES)
    rig.shimmed(command)
    modes: dict[str, Variables] = {"off": {}, "idle": {"CLSHIM_TRACE": "host"}}
    rows = []
    for mode, variables in modes.items():
        counts = rig.scratch / f"counts-{mode}"
        rig.shimmed(["valgrind", "--tool=callgrind", "--dump-before=next_count", "--compress-strings=no",
                     "--compress-pos=no", f"--callgrind-out-file={counts}", *command], variables)
        rows += [Row(f"{call}, tracing {mode}", round(in_the_shim(Path(f"{counts}.{part}")) / TIMES),
                     "instructions", target=at_most(limit))
                 for part, (call, limit) in enumerate(LIMITS.items(), start=2)]
    return rows
