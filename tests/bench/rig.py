"""Runs the processes that are measured: in a scratch folder, with known caches, and taking turns."""
import json
import math
import os
import shutil
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import fake
from drivers import BUILD, DRIVERS, invocation, own_caches

SHIM = BUILD / "libclshim.so"
CLSHIM = BUILD / "clshim"
RELEASED = Path(os.environ.get("CLSHIM_RELEASED", BUILD / "released/build"))
TIMEOUT_S = 600
NOT_INHERITED = ("CLSHIM_", "POCL_", "FAKE_", "XDG_CACHE_HOME", "LD_PRELOAD", "OPENCL_LAYERS")

Command = Sequence[object]
Variables = Mapping[str, object]
Figures = dict[str, float]
Variant = Callable[[], Figures]


class Failure(Exception):
    """A run failed, or was not the thing that it was meant to measure."""


def program(name: str, *arguments: object) -> Command:
    return [BUILD / "tests" / f"bench_{name}", *arguments]


def driver_variables(driver: str, scratch: Path) -> dict[str, str]:
    # The CUDA toolkit's loader lists every driver, whatever it is told.
    if driver == "fake":
        # Kernels are recycled only on drivers that the shim knows.
        return fake.driver(**fake.POSES["intel"]) | {"OCL_ICD_FILENAMES": str(fake.LIBRARY),
                                                     "TEST_PLATFORM": "Intel"}
    if driver != "nvidia":
        return DRIVERS[driver]
    vendors = scratch / "vendors"
    vendors.mkdir()
    (vendors / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    return {"OCL_ICD_VENDORS": str(vendors), "OCL_ICD_FILENAMES": "libnvidia-opencl.so.1",
            "TEST_PLATFORM": "NVIDIA"}


@dataclass
class Samples:
    """The figures of each run of each variant."""
    runs: dict[str, list[Figures]] = field(default_factory=dict)

    def median(self, variant: str, figure: str) -> float:
        return statistics.median(run[figure] for run in self.runs[variant])

    def ratios(self, variant: str, baseline: str, figure: str) -> list[float]:
        return [run[figure] / beside[figure] for run, beside in zip(self.runs[variant], self.runs[baseline])]

    def paired_ratio(self, variant: str, baseline: str, figure: str) -> float:
        """The median over the rounds, which a change in the machine's speed between them does not move."""
        return statistics.median(self.ratios(variant, baseline, figure))

    def noise(self, variant: str, baseline: str, figure: str) -> float | None:
        """About how far chance moves the paired ratio, 19 times in 20: the notch of a box plot."""
        ratios = self.ratios(variant, baseline, figure)
        if len(ratios) < 3:
            return None
        low, _, high = statistics.quantiles(ratios)
        return 1.58 * (high - low) / math.sqrt(len(ratios))

    def optional(self, variant: str, figure: str) -> float | None:
        return self.median(variant, figure) if variant in self.runs else None


class Rig:
    """One section's world, with default settings.

    Unless a run asks for empty caches, they hold what earlier runs left."""

    def __init__(self, scratch: Path, driver: str, runs: int, peer: Variables, build: Path = BUILD) -> None:
        self.scratch = scratch
        self.shim, self.clshim = build / SHIM.name, build / CLSHIM.name
        self.driver = driver
        self.runs = runs
        self.peer = peer
        self.samples = Samples()
        self.cache = scratch / "cache"
        self.env: dict[str, object] = {name: value for name, value in os.environ.items()
                                       if not name.startswith(NOT_INHERITED)}
        self.env |= driver_variables(driver, scratch) | own_caches(self.empty("driver-caches"))
        self.env |= {"HOME": self.empty("home"), "CLSHIM_CACHE_DIR": self.cache}
        # `make bench-kit` brings the command's libraries along.
        if (BUILD / "kit-libraries").is_dir():
            folders = [self.env.get("LD_LIBRARY_PATH"), BUILD / "kit-libraries"]
            self.env["LD_LIBRARY_PATH"] = ":".join(str(folder) for folder in folders if folder)

    def released(self) -> "Rig":
        """A second world like this one, with the last release in it."""
        if not (RELEASED / SHIM.name).exists():
            raise Failure(f"{RELEASED / SHIM.name} is missing: run `make released`, or set CLSHIM_RELEASED")
        return Rig(self.empty("released"), self.driver, self.runs, {}, RELEASED)

    def empty(self, name: str) -> Path:
        folder = self.scratch / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700)
        return folder

    def cold_driver(self) -> dict[str, str]:
        """Variables for a run that finds the driver's own cache empty."""
        return own_caches(self.empty("cold-driver-caches"))

    def cold_shim(self) -> dict[str, object]:
        return {"CLSHIM_CACHE_DIR": self.empty("cold-cache")}

    def environment(self, variables: Variables) -> dict[str, str]:
        return {name: str(value) for name, value in {**self.env, **variables}.items()}

    def execute(self, command: Command, variables: Variables) -> tuple[str, float]:
        """The output, and the milliseconds that the whole process took."""
        process_options = invocation(command, self.environment(variables))
        output, errors = self.scratch / "stdout", self.scratch / "stderr"
        with output.open("w") as stdout, errors.open("w") as stderr:
            began = time.perf_counter()
            with subprocess.Popen(**process_options, cwd=self.scratch, stdin=subprocess.DEVNULL,
                                  stdout=stdout, stderr=stderr) as process:
                # A wait with a timeout polls, which would round the time up.
                watchdog = threading.Timer(TIMEOUT_S, process.kill)
                watchdog.start()
                try:
                    status = process.wait()
                    elapsed = time.perf_counter() - began
                finally:
                    watchdog.cancel()
        if status:
            said = errors.read_text(errors="replace")[-1000:].strip()
            raise Failure(f"{' '.join(map(str, command))} ended with status {status}: {said}")
        return output.read_text(errors="replace"), elapsed * 1e3

    def alone(self, command: Command, variables: Variables = {}) -> Figures:
        """`process_ms`, and what a benchmark program printed."""
        output, elapsed = self.execute(command, variables)
        # A peer may print too.
        printed = [line for line in output.splitlines() if line.startswith('{"')]
        return (json.loads(printed[-1]) if printed else {}) | {"process_ms": elapsed}

    def with_peer(self, command: Command, variables: Variables = {}) -> Figures:
        return self.alone(command, {**variables, **self.peer})

    def shimmed(self, command: Command, variables: Variables = {}) -> Figures:
        """Also gives the shim's counters. Its workers end here, so that they do not disturb the next run."""
        try:
            figures = self.alone(command, {**variables, "LD_PRELOAD": self.shim})
        finally:
            _, waited = self.execute([self.clshim, "wait"], variables)
        figures["finished_ms"] = figures["process_ms"] + waited
        counters = json.loads(self.execute([self.clshim, "stats", "--json", "--zero"], variables)[0])
        return figures | {name: counters.get(name, 0)
                          for name in ("hits", "misses", "bypasses", "buffers_recycled")}

    def hit(self, command: Command, variables: Variables = {}) -> Figures:
        figures = self.shimmed(command, variables)
        if figures["misses"] or not figures["hits"]:
            raise Failure(f"a run that should only hit gave {figures}")
        return figures

    def miss(self, command: Command, variables: Variables = {}) -> Figures:
        """A first run: every cache is empty."""
        figures = self.shimmed(command, {**variables, **self.cold_driver(), **self.cold_shim()})
        if not figures["misses"]:
            raise Failure(f"a run that should miss gave {figures}")
        return figures

    def interleave(self, variants: Mapping[str, Variant], rounds: int | None = None,
                   slow: Collection[str] = (), seconds: float = 0) -> Samples:
        """Runs each variant once a round, or every other round if it is slow. Adds rounds to fill `seconds`.

        Every other round runs backwards, so that a drift in the machine's speed favours none."""
        names, number, end = list(variants), 0, time.monotonic() + seconds
        while number < (rounds or self.runs) or time.monotonic() < end:
            for name in names[::-1] if number % 2 else names:
                if name not in slow or number % 2 == 0:
                    self.samples.runs.setdefault(name, []).append(variants[name]())
            number += 1
        return self.samples
