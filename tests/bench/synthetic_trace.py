"""Writes a large trace without running anything. Usage: synthetic_trace.py FOLDER EVENTS"""
import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from analysis.recording import US, Application, Trace  # noqa: E402

KERNELS = [f"solver_stage_{number}" for number in range(20)]


def write(folder, events):
    """At least that many events, nearly half of them launches, each with its device times."""
    chance = random.Random(0)
    with Trace(folder) as trace:
        app = Application(trace)
        app.build()
        for origin in range(1, 9):
            trace.add("stack", app.now, pid=app.pid, origin=origin, weight=1, frames=f"{origin}0 - /solver\n")
        while trace.count < events:
            for _ in range(500):
                app.launch(chance.choice(KERNELS), run=int(chance.lognormvariate(10, 1)),
                           host_ns=2 * US + chance.getrandbits(11), args_set=4, args_unchanged=2, args_ns=60,
                           origin=1 + chance.getrandbits(3))
            app.transfer(1 << 20, "read", blocking=False)
            app.finish()


if __name__ == "__main__":
    if len(sys.argv) != 3 or not sys.argv[2].isdigit():
        sys.exit(__doc__)
    write(sys.argv[1], int(sys.argv[2]))
