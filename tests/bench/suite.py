"""Measures clshim beside the driver alone. Figures are medians of interleaved runs.

Exits with 1 if something could not be measured. A missed target is only reported."""
import argparse
import json
import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import ahead
import buffers
import builds
import calls
import containers
import footprint
import instructions
import released
import remotes
import reports
import scale
from apps.applications import APPLICATIONS
from drivers import BUILD, DRIVERS
from lttng_daemon import hide_roots_daemon
from rig import CLSHIM, SHIM, Failure, Rig, program
from rows import Row, table

FORMAT_VERSION = 1
RUNS = 7
RUNS_ON = {"nvidia": 5}
# A GPU's time is dear, so by default it gets only the sections that use it.
SECTIONS_ON = {"nvidia": "build,first-run,container,calls.driver,tracing.driver,long-tracing.driver,"
                         "one-line.driver,pool,threads,buffers,ahead.edit,ahead.full-gpu"}
SECTIONS_ON |= dict.fromkeys(builds.ONLY_COMPILE, "first-run")
# The helpers that are shared with the tests assert.
FAILURES = (Failure, OSError, AssertionError, subprocess.SubprocessError)


class Section(NamedTuple):
    measure: Callable[[Rig], list[Row]]
    # Whatever driver is selected: the fake one has next to no noise of its own.
    driver: str | None = None


SECTIONS = {
    "build": Section(builds.build),
    "first-run": Section(builds.first_run),
    "container": Section(containers.kernels),
    "outside": Section(containers.outside),
    "ahead.edit": Section(ahead.after_edit),
    "ahead.option": Section(ahead.after_option),
    "ahead.in-vain": Section(ahead.in_vain),
    "ahead.all-hit": Section(ahead.all_hit),
    "ahead.warm": Section(ahead.warm),
    "ahead.full-gpu": Section(ahead.full_gpu),
    "ahead.darktable": Section(ahead.darktable, "intel"),
    "calls.driver": Section(calls.idle),
    "calls.fake": Section(calls.idle, "fake"),
    "instructions": Section(instructions.counted, "pocl"),
    "tracing.driver": Section(calls.tracing),
    "tracing.fake": Section(calls.tracing, "fake"),
    "long-tracing.driver": Section(calls.long_tracing),
    "long-tracing.fake": Section(calls.long_tracing, "fake"),
    "one-line.driver": Section(calls.one_line),
    "one-line.fake": Section(calls.one_line, "fake"),
    "pool": Section(calls.pool),
    "threads": Section(calls.threads),
    "service": Section(calls.service, "fake"),
    "startup": Section(footprint.startup),
    "memory": Section(footprint.memory, "fake"),
    "crowded": Section(builds.crowded),
    "report": Section(reports.report),
    "released.hit": Section(released.hit),
    "released.first-run": Section(released.first_run),
    "released.calls": Section(released.calls),
    "released.fake": Section(released.calls, "fake"),
    "released.startup": Section(released.startup, "fake"),
    "scale.kernels": Section(scale.kernels, "fake"),
    "scale.arguments": Section(scale.arguments, "fake"),
    "scale.headers": Section(scale.headers, "fake"),
    "scale.entries": Section(scale.entries, "fake"),
    "scale.programs": Section(scale.programs, "fake"),
} | {f"remote.{kind}": Section(partial(remotes.hit, kind)) for kind in remotes.KINDS} | {
    f"first-runs.{name}": Section(builds.first_run, name) for name in DRIVERS} | {
    f"apps.{name}": Section(partial(builds.application, name)) for name in APPLICATIONS} | {
    f"buffers.{name}": Section(partial(buffers.loop, name)) for name in buffers.LOOPS} | {
    f"buffers-cost.{name}": Section(partial(buffers.application, name)) for name in APPLICATIONS} | {
    f"containers.{name}": Section(partial(containers.application, name)) for name in APPLICATIONS}


def section_names(text: str) -> list[str]:
    chosen = []
    for word in text.lower().replace(",", " ").split():
        matches = [name for name in SECTIONS if word in (name, name.partition(".")[0])]
        if not matches:
            raise argparse.ArgumentTypeError(f"'{word}' is not one of {', '.join(SECTIONS)}")
        chosen += matches
    return list(dict.fromkeys(chosen))


def peer_variables(text: str) -> dict[str, str]:
    variables = {}
    for word in shlex.split(text):
        name, equals, value = word.partition("=")
        if not equals or not name.isidentifier():
            raise argparse.ArgumentTypeError(f"'{word}' is not VARIABLE=value")
        variables[name] = value
    # Both loaders go on without a library that they cannot find, which would make a very fast peer.
    libraries = " ".join(variables.get(name, "") for name in ("LD_PRELOAD", "OPENCL_LAYERS"))
    for library in libraries.replace(":", " ").split():
        if not (os.path.isabs(library) and os.path.isfile(library)):
            raise argparse.ArgumentTypeError(f"'{library}' is not the absolute path of a library")
    return variables


def run_count(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")
    return int(text)


def parse_options() -> argparse.Namespace:
    listing = "\n".join(f"  {name:22}{getattr(measure, 'func', measure).__doc__}"
                        + (f" ({driver} driver)" if driver else "")
                        for name, (measure, driver) in SECTIONS.items())
    parser = argparse.ArgumentParser(prog="tests/bench", description=__doc__, epilog=f"sections:\n{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--driver", type=str.lower, choices=sorted({*DRIVERS, "nvidia"}), default="pocl")
    parser.add_argument("--only", type=section_names, metavar="SECTION,...",
                        help="a name without its dotted part selects all that have it: released, scale")
    parser.add_argument("--runs", type=run_count,
                        help=f"rounds (default {RUNS}, on NVIDIA {RUNS_ON['nvidia']})")
    parser.add_argument("--peer", type=peer_variables, default={}, metavar="'VARIABLE=value ...'",
                        help="another preload or layer, which gets a column of its own")
    parser.add_argument("--output", type=Path, metavar="FILE",
                        help="for the JSON (default build/bench-DRIVER.json)")
    options = parser.parse_args()
    options.only = options.only or section_names(SECTIONS_ON.get(options.driver, ",".join(SECTIONS)))
    options.runs = options.runs or RUNS_ON.get(options.driver, RUNS)
    options.output = options.output or BUILD / f"bench-{options.driver}.json"
    return options


def scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="clshim-bench-", ignore_cleanup_errors=True)


def describe(options: argparse.Namespace) -> dict[str, Any]:
    for needed in (SHIM, CLSHIM):
        if not needed.exists():
            raise Failure(f"{needed} is missing: run `make bench-programs`")
    with scratch_folder() as scratch:
        rig = Rig(Path(scratch), options.driver, 1, {})
        opencl = rig.execute(program("device"), {})[0].splitlines()
        version = rig.execute([CLSHIM, "--version"], {})[0].strip()
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {"version": FORMAT_VERSION, "clshim": version,
            "date": datetime.now(timezone.utc).isoformat(timespec="seconds"),
            "driver": dict(zip(("name", "platform", "device", "version"), (options.driver, *opencl))),
            "host": {"cpu": models[0] if models else platform.machine(), "kernel": platform.release(),
                     "cores": len(os.sched_getaffinity(0)), "load": round(os.getloadavg()[0], 2)},
            "runs": options.runs, "peer": options.peer, "sections": []}


def run_section(name: str, options: argparse.Namespace) -> dict[str, Any]:
    """Prints the section's table, and returns its record. One that fails does not stop the others."""
    section, began = SECTIONS[name], time.monotonic()
    rows, error = [], None
    with scratch_folder() as scratch:
        rig = Rig(Path(scratch), section.driver or options.driver, options.runs, options.peer)
        try:
            rows = section.measure(rig)
        except FAILURES as failure:
            error = str(failure) or repr(failure)
    seconds = time.monotonic() - began
    title = f"{name} ({rig.driver}, {seconds:.0f} s)"
    print(f"\n{title} FAILED: {error}" if error else f"\n{table(title, rows)}", flush=True)
    return {"name": name, "driver": rig.driver, "seconds": round(seconds, 1), "error": error,
            "rows": [row.record() for row in rows], "samples": rig.samples.runs}


def main() -> int:
    options = parse_options()
    # With default settings, a session daemon that happens to run here would change the figures.
    if Path("/var/run/lttng").exists():
        hide_roots_daemon()
    try:
        results = describe(options)
    except FAILURES as failure:
        print(f"bench: cannot measure on {options.driver}: {failure}", file=sys.stderr)
        return 1
    print("{platform} {version}, {device}".format(**results["driver"]))
    print("{cpu}, {cores} cores, load {load}".format(**results["host"]), f"; runs: {options.runs}", sep="")
    sections = results["sections"]
    for name in options.only:
        sections.append(run_section(name, options))
        # After each section, so that an interrupted run keeps what it has.
        options.output.write_text(json.dumps(results, indent=1) + "\n")
    verdicts = [row["met"] for section in sections for row in section["rows"]]
    failed = [section["name"] for section in sections if section["error"]]
    print(f"\nTargets: {verdicts.count(True)} met, {verdicts.count(False)} missed. Wrote {options.output}")
    if failed:
        print(f"Could not measure: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
