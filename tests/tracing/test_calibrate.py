"""clshim calibrate."""
import json
import os
import subprocess

from machine import CLSHIM, on


@on("pocl", "intel")
def test_the_figures_hang_together(machine, driver):
    done = machine.use(driver).clshim("calibrate", "--json")
    found = json.loads(done.stdout)
    assert ("the machine is busy" in done.stderr) == (found["other_load"] > 0.1)
    assert found["version"] == 1 and found["device"] and found["driver"]
    for way in (found["batched"], found["synchronised"]):
        assert 0 < way["call_ns"] <= way["launch_ns"]
        assert 0 < way["thread_cpu_ns"] <= way["cpu_ns"] + 10
        assert abs(way["cycles"] / way["cpu_ns"] - found["cpu_ghz"]) < 0.02
        assert way["break_even_ns"] is None or way["break_even_ns"] >= way["launch_ns"] / 2
    assert [step["count"] for step in found["arguments"]] == [1, 4, 16, 64]
    assert all(step["set_once_ns"] > 0 and step["set_each_time_ns"] > 0 for step in found["arguments"])
    assert found["kernel_create_ns"] > 0 and found["first_launch_ns"] > 0


def test_a_device_is_chosen_by_name_and_measured_without_the_shim(machine):
    """And beside other work, which gets a warning."""
    others = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(os.cpu_count() // 2 or 1)]
    try:
        done = machine.shimmed(CLSHIM, "calibrate", "--device", "PORTABLE")
    finally:
        for other in others:
            other.kill()
            other.wait()
    assert "Portable Computing Language" in done.stdout and "Overhead is under 10%" in done.stdout
    assert "the machine is busy" in done.stderr
    assert machine.entries() == []


def test_an_unknown_device_gets_the_list(machine):
    for wish in ("abacus", "7"):
        assert "  0: " in machine.clshim("calibrate", "-d", wish, status=1).stderr
    assert "no OpenCL device" in machine.clshim("calibrate", status=1, OCL_ICD_VENDORS=machine.work).stderr
