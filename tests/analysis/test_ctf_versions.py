"""Traces in CTF 1.8 and CTF 2, read with this machine's libbabeltrace2 and with 2.1, from Debian 13."""
import shutil
import subprocess

import pytest

import fake
from drivers import DEPS, ROOT
from machine import program

pytestmark = pytest.mark.needs("debian13")
WITH_2_1 = (ROOT / "tests/enter.sh", DEPS / "debian13")


@pytest.fixture(autouse=True)
def traces(machine, lttng):
    """A real run, as LTTng wrote it in "1.8", and converted in "2"."""
    with lttng.session() as session:
        fake.use(machine).shimmed(program("trace_calls"), "k", 100, **lttng.variables("device"))
    shutil.copytree(session.folder, machine.work / "1.8")
    machine.alone(*WITH_2_1, "babeltrace2", "1.8", "-c", "sink.ctf.fs", "-p",
                  'path="2",ctf-version="2",assume-single-trace=yes')
    assert (machine.work / "2/metadata").read_bytes().startswith(b"\x1e")


def report_with_2_1(machine, folder):
    done = machine.alone(*WITH_2_1, machine.command, "report", "--json", folder)
    return done.stdout.replace(f'"{folder}"', '"1.8"', 1)


def test_2_1_gives_the_same_report_for_both(machine):
    expected = machine.clshim("report", "--json", "1.8").stdout
    assert '"launches": 100' in expected
    assert report_with_2_1(machine, "1.8") == report_with_2_1(machine, "2") == expected


def test_the_parts_of_a_ctf_2_trace_are_joined(machine):
    """Read one by one, the second would be noted as a repeat of the first."""
    for part in "ab":
        shutil.copytree(machine.work / "2", machine.work / "parts" / part)
    assert report_with_2_1(machine, "parts") == report_with_2_1(machine, "2")


def test_ctf_2_is_read_or_the_way_out_is_named(machine):
    too_old = subprocess.run(["pkg-config", "--atleast-version=2.1", "babeltrace2"]).returncode
    done = machine.clshim("report", "2", status=too_old)
    assert ("--trace-format=ctf-1.8" in done.stderr) == bool(too_old)
