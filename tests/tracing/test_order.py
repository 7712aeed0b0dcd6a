"""What a trace says of programs, limits, wait lists and calls that never return."""
import subprocess

from lttng_daemon import read_events, wait_until
from machine import on, program


@on("pocl", "intel")
def test_wait_lists_programs_and_limits(machine, lttng, driver):
    with lttng.session() as session:
        printed = machine.use(driver).shimmed(program("trace_order"), "lists", **lttng.variables()).stdout
    events = session.events()

    def only(*kinds):
        return [event for event in events if event.event in kinds]
    (made, opened), commands = only("user_event"), only("launch", "marker", "transfer")
    first, marker, barrier, second, again, read = commands
    assert (made.status, opened.status, opened.event_handle) == (2, 0, made.event_handle)
    assert [command.seq for command in commands] == [1, 2, 3, 4, 5, 6]
    assert (marker.kind, barrier.kind, barrier.queue) == ("marker", "barrier", read.queue)
    assert second.event_handle == 0
    assert len({event.event_handle for event in (made, *commands)}) == 6
    assert [(entry.seq, entry.event_handle) for entry in only("depends")] == [
        (seq, source.event_handle)
        for seq, source in [(1, made), (2, made), (2, first), (3, marker), (6, barrier), (0, read)]]
    assert [(event.event, event.kind) for event in only("blocking", "transfer", "wait")] == [
        ("blocking", "transfer"), ("transfer", "read"), ("blocking", "events"), ("wait", "events")]

    small, large = only("build")
    assert (small.options, large.options) == ("-DN=64", "-DN=128") and small.source == large.source != 0
    for pair in [first, second], only("kernel_create"), only("kernel")[:2]:
        assert [event.program for event in pair] == [small.program, large.program]
    assert small.program != large.program == again.program
    limits = only("kernel")[0]
    assert [limits.max_group, limits.group_multiple, limits.local_bytes, limits.private_bytes] == [
        int(line) for line in printed.split()]
    assert (limits.kernel, limits.required_group, limits.device_type & 2) == ("k", 8, 2)
    assert limits.compute_units > 0
    assert [(event.bytes, event.copied) for event in only("memory")] == [(4, 1)]
    assert {event.name for event in only("thread")} == {'a \\"solver\\"'}


@on("pocl", "intel")
def test_what_ended_before_a_kernel_that_hangs_is_timed_during_the_wait(machine, lttng, driver):
    session = lttng.begin()
    variables = machine.use(driver).environment(LD_PRELOAD=machine.shim, **lttng.variables("device"))

    def archived():
        """Rotating loses no event, as stopping the session would."""
        lttng.run("rotate", session.folder.name)
        return read_events(session.folder / "archives")
    with subprocess.Popen([program("trace_order"), "hang"], env=variables) as application:
        try:
            wait_until(lambda: {"device", "blocking"} <= {event.event for event in archived()}, "it is timed")
            events = archived()
        finally:
            application.kill()
    assert [event.seq for event in events if event.event == "device"] == [1]
    blocking, = (event for event in events if event.event in ("blocking", "wait"))
    assert blocking.kind == "finish" and blocking.origin in {e.origin for e in events if e.event == "stack"}
