"""Call sites, memory and failed calls of real programs, in each form of the report."""
import json
import re
import shutil
import subprocess

import pytest
from pytest import approx

from browser import HOSTILE, browse
from drivers import ROOT
from machine import on, program

SOURCE = ROOT / "tests/analysis/programs/sites.c"


def lines_of(text):
    return {mark: number for number, line in enumerate(text.splitlines(), start=1)
            for mark in re.findall(r"mark: (\w+)", line)}


LINES = lines_of(SOURCE.read_text())


def record(machine, lttng, *command, **variables):
    with lttng.session() as session:
        machine.shimmed(*command, **lttng.variables("device"), **variables)
    shutil.copytree(session.folder, machine.work / "trace")
    return machine.json("report", "trace")


def compiled(machine, *command):
    subprocess.run([*map(str, command), f"-I{ROOT}", "-o", "app", "-lOpenCL"], cwd=machine.work, check=True)
    return machine.work / "app"


def places(sites, count="calls"):
    return [(site["function"], site["line"], site[count]) for site in sites]


LAUNCHES = [("predict", LINES["predict"], 2000), ("correct", LINES["correct"], 1000),
            ("main", LINES["rare"], 1)]


@on("pocl", "intel")
def test_functions_lines_bytes_and_counts(machine, lttng, driver):
    report = record(machine.use(driver), lttng, program("sites"))
    kernel, = report["kernels"]
    assert places(kernel["sites"], "launches") == LAUNCHES
    assert {(site["file"], site["estimated"]) for site in report["sites"]} == {(str(SOURCE), False)}
    assert {(site["kind"], site["line"], site["calls"])
            for site in report["sites"] if site["kind"] != "launch"} == {
        ("build", LINES["build"], 1), ("create", LINES["create"], 1), ("wait", LINES["wait"], 1),
        ("allocate", LINES["buffer"], 1), ("allocate", LINES["leak"], 40)}

    memory = report["memory"]
    assert (memory["allocations"], memory["peak_bytes"], memory["live_bytes"]) == (41, 65536 + 40000, 40000)
    assert places(memory["live_sites"], "bytes") == [("main", LINES["leak"], 40000)]
    assert [(error["call"], error["status"], error["count"], places(error["sites"]))
            for error in report["errors"]] == [
        ("clSetKernelArg", -49, 7, [("fail", LINES["argument"], 7)]),
        ("clCreateBuffer", -61, 2, [("fail", LINES["empty"], 2)]),
        ("clRetainEvent", -58, 1, [("fail", LINES["event"], 1)])]
    findings = {finding["id"]: finding for finding in report["findings"]}
    assert places(findings["memory-growth"]["sites"]) == [("main", LINES["leak"], 40)]
    assert [site["line"] for site in findings["failed-calls"]["sites"]] == [
        LINES["argument"], LINES["empty"], LINES["event"]]

    text = machine.clshim("report", "trace", "--all").stdout
    assert re.search(rf"^launch +2000 .* {re.escape(str(SOURCE))}:{LINES['predict']} in predict$", text, re.M)
    assert "Memory   41 allocated: 103 KiB at the peak, 39.1 KiB live at the end" in text
    assert f"live from {SOURCE}:{LINES['leak']} in main (40 calls, 39.1 KiB)" in text
    assert ("7 x clSetKernelArg: CL_INVALID_ARG_INDEX (-49)\n"
            f"   at {SOURCE}:{LINES['argument']} in fail") in text
    assert f"launch,predict,{SOURCE},{LINES['predict']},,,2000," in machine.clshim(
        "report", "trace", "--csv=sites").stdout

    timeline = json.loads(machine.clshim("timeline", "trace", "-o", "-").stdout)["traceEvents"]
    assert [point["args"]["bytes"] for point in timeline if point["ph"] == "C"] == [
        *range(65536, 65536 + 40001, 1000), 40000]
    assert sum(point.get("cat") == "error" for point in timeline) == 10


@pytest.mark.slow
def test_the_page_shows_them_and_keeps_a_path_as_text(machine, lttng):
    source = machine.work / HOSTILE.replace('"', "'") / "sites.c"
    source.parent.mkdir(parents=True)
    shutil.copy(SOURCE, source)
    record(machine, lttng, compiled(machine, "gcc", "-O2", "-g", source))
    got = browse(machine, """{
        sites: all("#sites tbody tr").map(row => [...row.cells].slice(0, 3).map(cell => cell.textContent)),
        live: texts("#live_sites td"), errors: texts("#errors tbody tr:first-child td"),
        tiles: texts("#tiles .card"), findings: texts(".finding .site code"), images: all("img").length,
        tones: all(".finding").map(card => [card.className, getComputedStyle(card).borderTopColor]),
        overflow: document.documentElement.scrollWidth > innerWidth}""")
    leak = f"{source}:{LINES['leak']} in main"
    for function, line, count in LAUNCHES:
        assert [f"{source}:{line} in {function}", "launch", f"{count:,}"] in got["sites"]
    assert got["live"] == [leak, "40", "39.1 KiB"] and leak in got["findings"]
    assert got["errors"] == ["clSetKernelArg", "CL_INVALID_ARG_INDEX (-49)", "7",
                             f"{source}:{LINES['argument']} in fail"]
    assert "Peak memory103 KiB39.1 KiB live at the end" in got["tiles"]
    assert got["tones"][-1] == ["card finding minor", "rgb(93, 103, 120)"]
    assert got["images"] == 0 and not got["overflow"]


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["gcc -O0 -g", "clang -O2 -g", "gcc -O2 -gdwarf-4 -no-pie"])
def test_other_ways_to_build(machine, lttng, flags):
    report = record(machine, lttng, compiled(machine, *flags.split(), SOURCE))
    assert places(report["kernels"][0]["sites"], "launches") == LAUNCHES


@pytest.mark.slow
@pytest.mark.parametrize("change", ["stripped", "rebuilt", "deleted", "without a build ID"])
def test_a_file_that_cannot_vouch_for_its_lines_gives_offsets(machine, lttng, change):
    flags = ["-Wl,--build-id=none"] if change == "without a build ID" else []
    app = compiled(machine, "gcc", "-O2", "-g", *flags, SOURCE)
    original = shutil.copy(app, machine.work / "original")
    record(machine, lttng, app)
    if change == "stripped":
        machine.alone("strip", app)
    elif change == "deleted":
        app.unlink()
    else:
        (machine.work / "moved.c").write_text("\n\n\n" + SOURCE.read_text())
        compiled(machine, "gcc", "-O2", "-g", *flags, "moved.c")
    report = machine.json("report", "trace")
    sites = report["kernels"][0]["sites"]
    assert [(site["function"], site["file"], site["line"], site["object"], site["launches"])
            for site in sites] == [
        (None, None, None, str(app), count) for _, _, count in LAUNCHES]
    found = machine.alone("addr2line", "-e", original, *(site["offset"] for site in sites)).stdout
    assert list(map(int, re.findall(r":(\d+)", found))) == [line for _, line, _ in LAUNCHES]
    assert any("were rebuilt" in note for note in report["notes"]) == (change != "stripped")


BINDING = """
#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>
namespace physics {
struct Solver {
    cl::CommandQueue queue = cl::CommandQueue::getDefault();
    cl::Kernel kernel;
    int failures = 0;
    void advance(int steps) {
        for (int i = 0; i < steps; i++) {
            if (i % 4)
                failures += queue.enqueueNDRangeKernel(kernel, cl::NullRange, 1) != 0; // mark: often
            else
                failures += 2 * (queue.enqueueNDRangeKernel(kernel, cl::NullRange, 2) != 0); // mark: seldom
        }
    }
};
}
int main() {
    physics::Solver solver;
    solver.kernel = cl::Kernel(cl::Program("kernel void k() {}", true), "k");
    solver.advance(16384);
    return solver.queue.finish() + solver.failures;
}
"""


@pytest.mark.slow
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_behind_the_cxx_binding_and_with_a_period_of_four(machine, lttng, level):
    (machine.work / "solver.cpp").write_text(BINDING)
    report = record(machine, lttng, compiled(machine, "g++", level, "-g", "solver.cpp"))
    sites, lines = report["kernels"][0]["sites"], lines_of(BINDING)
    assert places(sites, "launches") == [
        ("physics::Solver::advance(int)", lines["often"], approx(12288, abs=2200)),
        ("physics::Solver::advance(int)", lines["seldom"], approx(4096, abs=2200))]
    assert sum(site["launches"] for site in sites) == approx(16384, abs=1)
    assert all(site["estimated"] or site["launches"] in (12288, 4096) for site in sites)
    assert level != "-O0" or re.search(r"^launch +~\d+ ", machine.clshim("report", "trace").stdout, re.M)


SCRIPT = """
import pyopencl as cl
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
kernel = cl.Program(context, "kernel void k() {}").build().k  # mark: build
def advance():
    kernel(queue, (1,), None)  # mark: advance
for _ in range(20):
    advance()
queue.finish()  # mark: wait
large = cl.Buffer(context, 0, 3 << 20)  # mark: large
smaller = cl.Buffer(context, 0, 2 << 20)  # mark: smaller
for _ in range(100):
    small = cl.Buffer(context, 0, 4)  # mark: small
"""


@pytest.mark.slow
def test_a_python_program_gets_its_own_line(machine, lttng):
    script = machine.work / "my script.py"
    script.write_text(SCRIPT)
    report, lines = record(machine, lttng, "/usr/bin/python3", script), lines_of(SCRIPT)
    site, = report["kernels"][0]["sites"]
    assert (site["function"], site["file"], site["line"], site["launches"]) == (
        "advance", str(script), lines["advance"], 20)
    # PyOpenCL gives up the interpreter's lock for a build and a wait.
    assert {(site["kind"], site["file"], site["line"], site["bytes"])
            for site in report["sites"] if site["kind"] in ("build", "wait", "allocate")} == {
        (kind, str(script), lines[mark], size) for kind, mark, size in [
            ("build", "build", 0), ("wait", "wait", 0), ("allocate", "large", 3 << 20),
            ("allocate", "smaller", 2 << 20), ("allocate", "small", 400)]}


@pytest.mark.slow
def test_a_second_session_of_a_running_service_gets_sites(machine, lttng):
    variables = machine.environment(LD_PRELOAD=machine.shim, **lttng.variables())
    with subprocess.Popen([program("trace_launches"), "k", "5000", "serve"], env=variables, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as service:
        service.stdout.readline()
        for _ in range(2):
            with lttng.session() as session:
                print(file=service.stdin, flush=True)
                service.stdout.readline()
    site, = machine.json("report", session.folder)["kernels"][0]["sites"]
    assert (site["function"], site["launches"], site["estimated"]) == ("main", 5000, False)
