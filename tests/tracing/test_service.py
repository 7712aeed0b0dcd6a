"""clshim trace --pid, --duration and --max-size."""
import json
import signal

import pytest

from lttng_daemon import wait_until

pytest_plugins = ["trace_user"]

APP = "./trace_calls"


@pytest.fixture(autouse=True)
def on_the_fake_driver(user):
    user.use_fake_driver()


def start_service(user, *command, **variables):
    service = user.start("clshim", "run", "--", *command, variables=variables)
    assert service.stdout.readline() == "done\n"
    return service


def request(service):
    print(file=service.stdin, flush=True)
    assert service.stdout.readline() == "done\n"


def attach(user, service, *options):
    recording = user.start("clshim", "trace", "--json", "--pid", service.pid, *options)
    assert "Ctrl-C" in recording.stderr.readline()
    return recording


def test_a_service_is_recorded_twice_and_its_neighbour_never(user):
    """The service is a child of the process that is named, and starts before any daemon."""
    service = start_service(user, "sh", "-c", f"{APP} served 7; exit", CLSHIM_TRACE="device")
    neighbour = start_service(user, APP, "neighbour", 3, CLSHIM_TRACE="device")
    for ending in "Ctrl-C", "exit":
        recording = attach(user, service)
        request(service), request(neighbour)
        recording.send_signal(signal.SIGINT) if ending == "Ctrl-C" else user.finish(service)
        report = json.loads(user.finish(recording).stdout)
        kernel, = report["kernels"]
        assert (kernel["name"], kernel["launches"], kernel["timed"]) == ("served", 7, 7)
        assert (report["missing"], report["ended"], report["absent_commands"]) == ([], None, 0)
        request(neighbour)
    user.finish(neighbour)
    user.wait_until_all_is_gone()


def test_the_duration_ends_the_recording_of_a_service_with_its_own_home(user):
    user.run("mkdir", "its-home")
    script = f"while sleep 0.02; do echo; done | {APP} k 1"
    service = start_service(user, "sh", "-c", script, CLSHIM_TRACE="host", LTTNG_HOME=user.home / "its-home")
    report = json.loads(user.trace("--json", "--pid", service.pid, "--duration", " 1 S").stdout)
    assert report["launches"] > 0 and service.poll() is None


def test_a_process_that_cannot_be_recorded_gets_advice(user):
    def refusal(*arguments, status=1):
        return user.trace(*arguments, status=status).stderr
    service = start_service(user, APP, "k", 1)
    assert "CLSHIM_TRACE=sampled clshim run" in refusal("--pid", service.pid)
    assert "not both" in refusal("--pid", service.pid, "true", status=2)
    assert "keeps the mode" in refusal("--pid", service.pid, "-m", "host", status=2)
    user.finish(service)
    assert f"there is no process {service.pid}" in refusal("--pid", service.pid)
    for option in "--pid=x", "--pid=0", "--duration=0", "--duration=soon", "--max-size=1K", "--max-size=big":
        assert f"'{option.partition('=')[2]}'" in refusal(option, "true", status=2)
    assert not list(user.home.glob("clshim-trace-*"))


def test_an_application_runs_on_after_the_duration(user, lttng):
    traced = user.start("clshim", "trace", "--duration=2s", "-o", "t", APP, "k", 5,
                        variables={"LTTNG_HOME": lttng.home})
    traced.stdout.readline()
    wait_until(lambda: "<enabled>false" in lttng.run("--mi=xml", "list").stdout, "the session stops")
    request(traced)
    user.finish(traced)
    report = user.report("t")
    assert report["launches"] <= 5 and (report["missing"], report["ended"]) == ([], None)


@pytest.mark.parametrize("size", [1, 4])
def test_a_trace_keeps_its_start_and_stays_within_its_size(user, size):
    done = user.trace("--json", "--lossless", f"--max-size={size}M", "-o", "t", APP, "k", 100000)
    report = json.loads(done.stdout.removeprefix("done\n"))
    kept = sum(path.stat().st_size for path in (user.home / "t").rglob("*") if path.is_file())
    assert size << 19 < kept <= size << 20
    assert [row["cause"] for row in report["missing"]] == ["max-size"] and 1000 < report["launches"] < 100000
