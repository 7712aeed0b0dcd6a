"""The fake driver's variables, and the counts that it reports. Its knobs are in fake-driver/fake.h."""
import json
from collections import Counter

from drivers import BUILD

LIBRARY = BUILD / "tests/libfake.so"


def driver(library=LIBRARY, **knobs):
    """The variables that select the fake driver, for Machine.use: driver(kernel_create_us=13000)."""
    return {"OCL_ICD_VENDORS": str(library)} | {f"FAKE_{name.upper()}": str(value)
                                                for name, value in knobs.items()}


def use(machine, **knobs):
    """Selects the fake driver, and has it report to the machine."""
    return machine.use(driver(**({"report": machine.root / "fake-report"} | knobs)))


def counts(machine):
    """What the driver did in the applications that exited since the last call. Workers are left out."""
    report = machine.root / "fake-report"
    total = Counter()
    for record in map(json.loads, report.read_text().splitlines()):
        if record.pop("process") != "clshim":
            total.update(record)
    report.unlink()
    return total
