"""Searches one driver for faults, over a range of seeds. The status is 1 if it found any."""
import argparse
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))

from findings import Trial, described  # noqa: E402
from sequences import ABILITIES, sequence  # noqa: E402


def attempt(options, steps, keep=None):
    with tempfile.TemporaryDirectory(prefix="clshim-search-", ignore_cleanup_errors=True) as folder:
        return Trial(keep or Path(folder), options.driver, steps, options.build).run()


def reduced(options, whole, fault):
    """Leaves out ever shorter runs of steps, as long as a fault of the same kind remains."""
    kind, length = fault.split(":")[0], len(whole.steps) // 2
    while length:
        for start in reversed(range(0, len(whole.steps), length)):
            part = whole._replace(steps=whole.steps[:start] + whole.steps[start + length:])
            if any(found.startswith(kind) for found in attempt(options, part).faults):
                whole = part
        length //= 2
    return whole


def main():
    parser = argparse.ArgumentParser(prog="python3 tests/search", description=__doc__)
    parser.add_argument("driver", choices=ABILITIES)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=1, help="how many seeds")
    parser.add_argument("--build", type=lambda path: Path(path).resolve(), help="another build's folder")
    parser.add_argument("--ahead", action="store_true", help="repeated runs, for which helpers compile ahead")
    parser.add_argument("--reduce", action="store_true", help="shorten each sequence that finds a fault")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave each seed's caches and logs there")
    options = parser.parse_args()
    status = 0
    for seed in range(options.first, options.first + options.count):
        steps = sequence(options.driver, seed, options.ahead)
        keep = options.keep and options.keep.resolve() / str(seed)
        faults, hits, excused, ahead = attempt(options, steps, keep)
        print(f"{options.driver} {seed}: {len(faults)} faults, {hits} hits, {excused} wrong alone too, "
              f"{ahead} built ahead", *faults, sep="\n  ", flush=True)
        if faults:
            status = 1
            print(described(reduced(options, steps, faults[0]) if options.reduce else steps), flush=True)
    return status


sys.exit(main())
