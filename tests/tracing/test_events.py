"""What the preload records in an ordinary LTTng session."""
from statistics import median

import pytest

from machine import on, program


def record(machine, lttng, mode, *command, **variables):
    with lttng.session() as session:
        done = machine.shimmed(program(command[0]), *command[1:], **(lttng.variables(mode) | variables))
    return done.stdout, session.events()


def only(kind, events):
    return [event for event in events if event.event == kind]


@on("pocl", "intel")
def test_every_kind_of_command(machine, lttng, driver):
    printed, events = record(machine.use(driver), lttng, "device", "trace_commands")
    handles, *expected = [line.split()[1:] for line in printed.splitlines()]
    queue, device = (int(handle, 16) for handle in handles)
    *transfers, refused = only("transfer", events)
    assert [[t.kind, str(t.bytes), str(t.blocking)] for t in transfers] == expected
    assert (refused.kind, refused.status, refused.queue, refused.bytes) == ("read_rect", -36, 0, 0)

    launches = only("launch", events)
    assert [(e.kernel, e.work_dim, getattr(e, "global"), e.local, e.first, e.status) for e in launches] == [
        ("k", 2, [8, 6, 0], [4, 2, 0], 1, 0), ("k", 2, [8, 6, 0], [4, 2, 0], 0, 0),
        ("k", 1, [1, 0, 0], [1, 0, 0], 0, 0), ("(native)", 0, [0, 0, 0], [0, 0, 0], 0, 0),
        ("k", 77, [0, 0, 0], [0, 0, 0], 0, -53)]
    assert [(e.args_set, e.args_unchanged, e.args_bytes) for e in launches[:3]] == [
        (2, 0, 16), (2, 1, 16), (0, 0, 0)]
    assert [(wait.kind, wait.queue) for wait in only("wait", events)] == [
        ("flush", queue), ("events", queue), ("finish", queue)]

    commands = transfers + launches
    assert {(command.queue, command.device) for command in commands} == {(queue, device)}
    assert all(command.host_ns > 0 for command in commands)
    assert len({(event.pid, event.tid) for event in events}) == 1
    assert [e.seq for e in only("device", events)] == [c.seq for c in commands if c.status == 0]
    assert [e.outcome for e in only("build", events)] == ["miss"]
    assert [e.kernel for e in only("kernel_create", events)] == ["k"]


def test_the_preload_alone_finds_the_daemon_and_times_only_the_host(machine, lttng):
    _, events = record(machine, lttng, None, "trace_launches", "k", 100)
    launches = only("launch", events)
    assert len(launches) == 100 and not only("device", events)
    assert all(launch.shim_ns > 0 for launch in launches[2:])


def test_off_records_nothing(machine, lttng):
    assert record(machine, lttng, "off", "trace_launches", "k", 10)[1] == []


@on("intel")
def test_unified_shared_memory(machine, lttng, driver):
    _, events = record(machine.use(driver), lttng, "device", "trace_extensions", "usm")
    transfers = only("transfer", events)
    assert [(t.kind, t.bytes, t.blocking) for t in transfers] == [
        ("usm_fill", 4096, 0), ("usm_fill", 256, 0), ("usm_migrate", 512, 0), ("usm_copy", 64, 1)]
    assert [times.seq for times in only("device", events)] == [transfer.seq for transfer in transfers]
    assert ("usm", 4096) in [(e.kind, e.bytes) for e in only("memory", events)]


@on("pocl", "pocl7")
def test_a_command_buffer_is_one_launch(machine, lttng, driver):
    _, events = record(machine.use(driver), lttng, "device", "trace_extensions", "command_buffer")
    (launch,), (finish,), (times,) = (only(kind, events) for kind in ("launch", "wait", "device"))
    assert (launch.kernel, launch.queue, launch.seq) == ("(command buffer)", finish.queue, times.seq)


@on("intel")
@pytest.mark.parametrize("length", [1, 255, 256, 600])
def test_sessions_with_and_without_a_filter_get_the_same_launches(machine, lttng, driver, length):
    """The provider writes launches itself, except for a filter or a long name, which it leaves to LTTng."""
    name = "k" * length
    with lttng.session() as plain, lttng.session(events="clshim:wait") as filtered:
        lttng.run("enable-event", "-u", "-s", filtered.folder.name, "-c", "events", "clshim:launch",
                  "--filter=first == 0")
        machine.use(driver).shimmed(program("trace_launches"), name, 20, **lttng.variables())

    def fields(session):
        return [vars(event) | {"time": 0, "cpu_id": 0} for event in session.events("launch")]
    assert len(fields(plain)) == 20 and fields(plain)[1:] == fields(filtered)
    assert fields(plain)[0]["kernel"] == name


@on("pocl", "pocl7", "intel", "rusticl")
def test_device_timing_cannot_be_seen(machine, lttng, driver):
    alone = machine.use(driver).alone(program("trace_queries")).stdout
    printed, events = record(machine, lttng, "device", "trace_queries")
    assert printed == alone
    transfers = len(only("transfer", events))
    # rusticl has only placeholders for times.
    assert transfers >= 12 and len(only("device", events)) == (0 if driver == "rusticl" else transfers)


@on("pocl", "pocl7", "intel")
def test_device_times_agree_with_the_applications_own(machine, lttng, driver):
    printed, events = record(machine.use(driver), lttng, "device", "trace_timing", "own_profiling")
    timed = only("device", events)
    assert [e.end - e.start for e in timed] == [int(line) for line in printed.split()]
    finish, = only("wait", events)
    for launch, times in zip(only("launch", events), timed, strict=True):
        assert launch.seq == times.seq
        assert launch.time - launch.host_ns - 500_000_000 < times.queued < launch.time
        assert times.queued <= times.submit <= times.start < times.end <= times.time
    # A thread may be preempted between a call and its event, but not at every call.
    assert median(launch.time - launch.host_ns - times.queued
                  for launch, times in zip(only("launch", events), timed)) < 50_000
    assert timed[-1].end < finish.time + 1_000_000


def test_sampling_gives_each_kernel_figures(machine, lttng):
    _, events = record(machine, lttng, "sampled", "trace_timing", "mixed")
    kernels = {launch.seq: launch.kernel for launch in only("launch", events)}
    timed = [kernels[times.seq] for times in only("device", events)]
    assert len(kernels) == 6600
    assert 31 <= timed.count("often") <= 34 and 8 <= timed.count("seldom") <= 9


@on("pocl", "intel")
@pytest.mark.parametrize("scenario, launched, timed", [
    ("out_of_order", 201, 200), ("polling", 10, 10), ("other_queue", 10, 10), ("callbacks", 1000, 1000)])
def test_commands_are_collected_without_waiting(machine, lttng, driver, scenario, launched, timed):
    _, events = record(machine.use(driver), lttng, "device", "trace_timing", scenario)
    launches = [launch.seq for launch in only("launch", events)]
    assert len(launches) == launched
    assert sorted(times.seq for times in only("device", events)) == launches[-timed:]


def test_a_backlog_is_bounded_and_counted(machine, lttng):
    timed = only("device", record(machine, lttng, "device", "trace_timing", "backlog")[1])
    assert len(timed) == 16384 and sum(times.untimed for times in timed) == 17000 - 16384


def test_threads_and_devices(machine, lttng):
    _, events = record(machine, lttng, "device", "trace_timing", "threads", POCL_DEVICES="pthread pthread")
    launches = only("launch", events)
    assert len({e.seq for e in launches}) == 4000
    assert [len({getattr(e, field) for e in launches}) for field in ("tid", "queue", "device")] == [4, 5, 2]
    assert sorted(e.seq for e in only("device", events)) == sorted(e.seq for e in launches)


@on("pocl", "intel")
def test_buffers_images_and_shared_memory(machine, lttng, driver):
    """The buffer lives on in its sub-buffer, and the image has a second reference."""
    events = only("memory", record(machine.use(driver), lttng, "host", "trace_memory", "kinds")[1])
    assert [(e.kind, e.bytes, e.released, e.live_bytes) for e in events] == [
        ("buffer", 8192, 0, 8192), ("view", 0, 0, 8192), ("image", 4096, 0, 12288), ("view", 0, 1, 12288),
        ("buffer", 8192, 1, 4096), ("svm", 100, 0, 4196), ("svm", 200, 0, 4396), ("svm", 100, 1, 4296),
        ("svm", 200, 1, 4096)]


@pytest.mark.parametrize("mode", ["host", "auto"])
def test_a_session_may_want_only_failures(machine, lttng, mode):
    with lttng.session(events="clshim:error") as session:
        machine.shimmed(program("sites"), 40, **lttng.variables(mode))
    assert [(e.event, e.call, e.status) for e in session.events()] == [
        *[("error", "clSetKernelArg", -49)] * 7, *[("error", "clCreateBuffer", -61)] * 2,
        ("error", "clRetainEvent", -58)]


@on("pocl", "intel", "rusticl", "rusticl25")
@pytest.mark.parametrize("scenario", ["early", "late", "in-callback"])
def test_device_timing_keeps_no_buffer_from_its_destructor(machine, lttng, driver, scenario):
    alone = machine.use(driver).alone(program("trace_memory"), scenario).stdout
    assert record(machine, lttng, "device", "trace_memory", scenario)[0] == alone == "destroyed\n"


def test_a_timed_queue_takes_little_memory(machine, lttng):
    kib_for_300, events = record(machine, lttng, "device", "trace_memory", "queues", MALLOC_ARENA_MAX=1)
    assert int(kib_for_300) < 300 * 32 and len(only("device", events)) == 310


def test_the_shims_own_time_is_known_from_the_first_launch(machine, lttng):
    """Here it comes after many transfers."""
    launches = only("launch", record(machine, lttng, "host", "trace_commands")[1])
    assert len(launches) == 5 and all(launch.shim_ns > 0 for launch in launches)


def test_a_child_that_is_forked_while_a_stack_is_taken_can_open_a_library(machine, lttng):
    with lttng.session() as session:
        machine.shimmed(program("trace_forks"), **lttng.variables())
    assert any(b"/trace_forks\n" in path.read_bytes() for path in session.folder.rglob("*") if path.is_file())
