"""What report, timeline and diff say when a trace is missing, empty, foreign or damaged."""
import random
import struct
from pathlib import Path

import pytest

from recording import SECOND, Trace, record


@pytest.fixture(autouse=True)
def allow_the_librarys_leaks(machine):
    suppressions = Path(__file__).with_name("babeltrace.supp")
    machine.env["LSAN_OPTIONS"] = f"suppressions={suppressions}:print_suppressions=0:fast_unwind_on_malloc=0"


def work(app):
    app.build()
    for _ in range(20):
        app.batch(10)
        app.transfer(64)
        app.trace.end_packet()


def truncated(folder):
    stream = record(folder, work) / "channel_0"
    stream.write_bytes(stream.read_bytes()[:-500])


def with_metadata(text):
    return lambda folder: (record(folder, work) / "metadata").write_bytes(text)


def torn_metadata_packet(folder):
    """LTTng writes its metadata in packets."""
    text = (record(folder, work) / "metadata").read_bytes()
    bits = 8 * (37 + len(text))
    header = struct.pack("<I20xII3xBB", 0x75d11d57, bits, bits, 1, 8)
    (folder / "metadata").write_bytes(header + text[:-100])


def impossible(folder):
    with Trace(folder) as trace:
        trace.add("launch", SECOND, host_ns=2**63)


CASES = {
    "missing": (lambda folder: None, "No such file"),
    "file": (lambda folder: folder.write_text("text"), "folder"),
    "no trace": (lambda folder: folder.mkdir(), "no OpenCL calls"),
    "no events": (lambda folder: record(folder, lambda app: None), "trace is empty"),
    "foreign": (lambda folder: record(folder, work, provider="other"), "of something else"),
    "newer": (lambda folder: record(folder, work, version=2), "upgrade clshim"),
    "truncated": (truncated, "damaged"),
    "empty metadata": (with_metadata(b""), "damaged"),
    "garbled metadata": (with_metadata(b"/* CTF 1.8 */ trace { \xff"), "damaged"),
    "torn metadata packet": (torn_metadata_packet, "cut short"),
    "impossible": (impossible, "impossible times"),
}


@pytest.mark.parametrize("case", CASES)
def test_each_command_names_the_cause_and_keeps_the_old_output(machine, case):
    make, cause = CASES[case]
    make(machine.work / "bad")
    record(machine.work / "good", work)
    output = machine.work / "output"
    output.write_text("precious")
    for command in (["report", "--html", output], ["report", "--json"], ["timeline", "-o", output],
                    ["diff", "good"]):
        done = machine.clshim(*command, "bad", status=1, timeout=60)
        assert done.stderr.startswith(f"clshim {command[0]}: ")
        assert cause in done.stderr and "bad" in done.stderr
        assert done.stdout == "" and output.read_text() == "precious"


def test_one_damaged_rank_does_not_hide_the_others(machine):
    record(machine.work / "job/good", work, host="beta")
    truncated(machine.work / "job/torn")
    got = machine.json("report", "job", status=1)
    assert got["launches"] >= 200 and not got["complete"] and "job/torn" in got["notes"][0]
    assert "job/torn" in machine.clshim("timeline", "job", "-o", "out", status=1).stderr
    assert "job/torn" in machine.clshim("diff", "job", "job", status=1).stderr


def test_an_assertion_in_the_library_becomes_a_message(machine):
    with (record(machine.work / "trace", work) / "channel_0").open("r+b") as stream:
        stream.seek(struct.calcsize("<IIQQQ"))
        stream.write(struct.pack("<Q", 2**63))  # The first packet's content size.
    assert "the trace in trace is damaged" in machine.clshim("report", "trace", status=1).stderr


def test_folders_past_the_depth_limit_are_named(machine):
    record(machine.work.joinpath("deep", *"d" * 70), work)
    assert "more than 64 folders deep" in machine.clshim("report", "deep", status=1).stderr


@pytest.mark.parametrize("file", ["channel_0", "metadata"])
def test_random_damage_gives_a_report_or_a_message_and_never_a_crash(machine, file):
    path = record(machine.work / "trace", work) / file
    whole, chance = path.read_bytes(), random.Random(1)
    for _ in range(40):
        damaged = bytearray(whole)
        for _ in range(chance.choice([1, 3, 30])):
            damaged[chance.randrange(len(whole))] = chance.choice(b"\0\xff09Q;")
        path.write_bytes(damaged)
        for command in ["report", "--html", "out"], ["timeline", "-o", "out"]:
            done = machine.clshim(*command, "trace", status=None, timeout=60)
            assert done.returncode == 0 or done.returncode == 1 and "clshim " in done.stderr, done.stderr


@pytest.mark.parametrize("command", [["report", "--html"], ["timeline", "-o"]])
def test_an_output_that_cannot_be_written_is_a_failure(machine, command):
    record(machine.work / "trace", work)
    for path, cause in ("no/folder", "No such file"), ("/dev/full", "No space"):
        assert f"cannot write {path}: {cause}" in machine.clshim(*command, path, "trace", status=1).stderr


@pytest.mark.parametrize("text, causes", [
    ("", {"unknown": 1}), ("[1]", {"unknown": 1}), ('{"missing": {"from-the-future": 2}}', {"unknown": 2}),
    ('{"missing": {"forked": -1, "outlived": "", "disk-full": 1}, "ranks": -1, "cpu": 3}', {"disk-full": 1})])
def test_a_damaged_logbook_costs_no_events(machine, text, causes):
    record(machine.work / "trace/ust", work).with_name("clshim-recording.json").write_text(text)
    got = machine.json("report", "trace")
    assert got["launches"] == 200 and {row["cause"]: row["count"] for row in got["missing"]} == causes


@pytest.mark.parametrize("make", [truncated, with_metadata(b"")], ids=["stream", "metadata"])
def test_a_trace_that_is_still_open_for_writing_is_not_called_damaged(machine, make):
    make(machine.work / "trace")
    with (machine.work / "trace/metadata").open("ab"):
        said = machine.clshim("report", "trace", status=1).stderr
    assert "still being recorded" in said and "damaged" not in said
