"""What the shim adds to each call, and what the kernel pool saves."""
import contextlib
import os
import shutil
from functools import partial

import fake
from drivers import BUILD
from lttng_daemon import Daemon
from rig import Command, Failure, Figures, Rig, Samples, Variables, Variant, program
from rows import Row, Target, at_most, ratio_at_most

CONTROL = BUILD / "tests/libcontrol.so"
CALLS = {"set": "clSetKernelArg", "launch": "launch"}
# No launch event is smaller than this.
EVENT_BYTES = 32
# Two timings of the same work differ by about this much.
NO_SLOWER = ratio_at_most(1.1)


def beside_the_driver(rig: Rig, command: Command, shimmed: dict[str, Variant]) -> Samples:
    rig.shimmed(command)
    peer = {"peer": lambda: rig.with_peer(command)} if rig.peer else {}
    return rig.interleave({"alone": lambda: rig.alone(command)} | shimmed | peer)


def added(samples: Samples, variant: str, call: str, condition: str, target: Target | None) -> Row:
    """The `over` figures leave out the driver's own time, and that of the driver alone is its loader's."""
    over = f"{call}_over_ns"
    loader, peer = samples.median("alone", over), samples.optional("peer", over)
    return Row(f"added per {CALLS[call]}, {condition}", samples.median(variant, over) - loader, "ns",
               {"alone": samples.median("alone", f"{call}_ns")}, target=target,
               peer=None if peer is None else peer - loader)


def idle(rig: Rig) -> list[Row]:
    """added per call with no session daemon, and with the provider loaded but no session"""
    command = program("calls")
    modes: dict[str, Variables] = {"off": {}, "idle": {"CLSHIM_TRACE": "host"}}
    samples = beside_the_driver(rig, command, {mode: partial(rig.shimmed, command, variables)
                                               for mode, variables in modes.items()})
    return [added(samples, mode, call, f"tracing {mode}", at_most(limit))
            for call, limit in (("set", 8), ("launch", 20)) for mode in modes]


def recorded(rig: Rig, daemon: Daemon, command: Command, mode: str) -> Figures:
    """A run in a lossless session, as a dropped event would cost less than a written one."""
    channel = "--subbuf-size=4M", "--num-subbuf=4", "--blocking-timeout=inf"
    with daemon.session(events="clshim*", channel=channel) as session:
        figures = (rig.alone(command, daemon.variables() | {"LD_PRELOAD": CONTROL}) if mode == "control"
                   else rig.shimmed(command, daemon.variables(mode)))
    size = sum(path.stat().st_size for path in session.folder.rglob("events_*"))
    shutil.rmtree(session.folder, ignore_errors=True)
    if size < figures["launches"] * EVENT_BYTES:
        raise Failure(f"{figures['launches']} launches in {mode} mode left a trace of only {size} bytes")
    return figures


def in_sessions(rig: Rig, command: Command, *modes: str) -> Samples:
    with contextlib.closing(Daemon()) as daemon:
        # For an LTTng that is unpacked somewhere, not installed.
        daemon.env = {name: value for name, value in os.environ.items()
                      if name.startswith(("LD_LIBRARY_PATH", "LTTNG_"))} | daemon.env
        daemon.start()
        return beside_the_driver(rig, command, {mode: partial(recorded, rig, daemon, command, mode)
                                                for mode in ("control", *modes)})


def beside_the_control(samples: Samples, condition: str) -> Row:
    launch = added(samples, "host", "launch", condition, ratio_at_most(1.3))
    launch.baselines = {"control": added(samples, "control", "launch", "", None).figure} | launch.baselines
    launch.compare = "cost"
    return launch


def long_tracing(rig: Rig) -> list[Row]:
    """added per recorded launch after 250,000 of them, when few get a stack"""
    return [beside_the_control(in_sessions(rig, program("calls", "long"), "host"), "host tracing, later")]


def one_line(rig: Rig) -> list[Row]:
    """added per recorded launch among the first 25,000, if one line makes them all"""
    samples = in_sessions(rig, program("calls", "one-line"), "host")
    return [beside_the_control(samples, "host tracing, from one line")]


def tracing(rig: Rig) -> list[Row]:
    """added per call while a session records, and empty launches in each tracing mode"""
    modes = ("host", "sampled", "device")
    samples = in_sessions(rig, program("calls", "stream"), *modes)
    launch = beside_the_control(samples, "host tracing")
    targets = {"sampled": ratio_at_most(1.05)} if rig.driver == "nvidia" else {}
    return [added(samples, "host", "set", "host tracing", None), launch] + [
        Row(f"empty launch, batched, {mode} tracing", samples.median(mode, "stream_ns"), "ns",
            {"alone": samples.median("alone", "stream_ns")}, "cost", targets.get(mode),
            samples.optional("peer", "stream_ns"), paired=samples.paired_ratio(mode, "alone", "stream_ns"))
        for mode in modes]


def pool(rig: Rig) -> list[Row]:
    """creating and releasing a kernel"""
    command = program("kernels", "loop")
    samples = beside_the_driver(rig, command, {"shim": lambda: rig.shimmed(command)})
    return [Row(name, samples.median("shim", figure), "ns", {"alone": samples.median("alone", figure)},
                "gain", target, samples.optional("peer", figure))
            for name, figure, target in (("create + release", "bare_ns", at_most(60)),
                                         ("create + 4 arguments + release", "used_ns", None))]


def threads(rig: Rig) -> list[Row]:
    """the same on 16 threads, each with its own kernel, as CPU time per thread"""
    command = program("kernels", "threads")
    samples = beside_the_driver(rig, command, {"shim": lambda: rig.shimmed(command)})
    return [Row("create + release, 16 threads", samples.median("shim", "many_ns"), "ns",
                {"one thread": samples.median("shim", "one_ns"), "alone": samples.median("alone", "many_ns")},
                "cost", NO_SLOWER, samples.optional("peer", "many_ns"))]


def service(rig: Rig) -> list[Row]:
    """a service that creates 50 kernels per query, on a driver that takes 13 ms for each"""
    command = program("kernels", "service")
    slow_driver = fake.driver(kernel_create_us=13000, **fake.POSES["intel"])
    rig.shimmed(command)
    # The driver alone only sleeps, so once is enough.
    rig.interleave({"alone": lambda: rig.alone(command, slow_driver)}, rounds=1)
    samples = rig.interleave({"shim": lambda: rig.shimmed(command, slow_driver)})
    return [Row("kernel creation per query, after the first", samples.median("shim", "later_us"), "us",
                {"alone": samples.median("alone", "later_us")}, "gain", at_most(10))]
