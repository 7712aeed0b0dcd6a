"""The self-test catches faults in a driver, says whose they are, and names the setting that avoids each."""
import pytest

import fake
from selftesting import plant, report, result, results, self_test

OUTPUT = "the kernel's output"


@pytest.mark.parametrize("fault, scenario, run, step, found, setting", [
    ("wrong-binary", "results", "warm", OUTPUT, "checksum", "CLSHIM_CACHE=off"),
    ("crashing-query", "results", "cold", "clBuildProgram", "crashed (Aborted)", "CLSHIM_CACHE=off"),
    ("frozen-numbers", "recycling", "cold", f"second use: {OUTPUT}", "checksum", "CLSHIM_POOL=off"),
    ("wrong-binary frozen-numbers", "recycling", "cold", f"second use: {OUTPUT}", "checksum",
     "CLSHIM_DISABLE=on")])
def test_a_fault_is_caught(machine, fault, scenario, run, step, found, setting):
    # Used kernels are recycled only on a known driver.
    caught = result(plant(machine, fault, **fake.POSES["intel-gpu"]), scenario, status=1)
    assert (caught["verdict"], caught["setting"], caught["recurs"]) == ("differs", setting, True)
    evidence = caught["evidence"]
    assert (evidence["run"], evidence["step"]) == (run, step)
    assert found in evidence["found"] != evidence["expected"]


def test_wrong_machine_code_costs_only_the_machine_code(machine):
    plant(machine, "wrong-machine-code", platform_name="NVIDIA CUDA")
    caught = result(machine, "results", status=1, LD_LIBRARY_PATH=fake.LIBRARY.parent / "cuda")
    assert (caught["evidence"]["run"], caught["setting"]) == ("warm", "CLSHIM_NATIVE=off")


def test_a_fault_that_shows_only_until_the_worker_has_finished(machine):
    plant(machine, "wrong-ptx", platform_name="NVIDIA CUDA")
    caught = result(machine, "results", status=1, LD_LIBRARY_PATH=fake.LIBRARY.parent / "late-cuda")
    assert (caught["evidence"]["run"], caught["setting"]) == ("early", "CLSHIM_CACHE=off")


def test_a_hang_is_a_result(machine):
    caught = result(plant(machine, "hanging-load"), "results", "--timeout", "3", status=1)
    assert (caught["evidence"]["step"], caught["evidence"]["found"]) == (
        "clBuildProgram", "hung (stopped after 3 s)")
    assert caught["setting"] == "CLSHIM_CACHE=off"


def test_a_wrong_binary_shows_in_many_scenarios_and_the_advice_works(machine):
    plant(machine, "wrong-binary")
    found = report(machine, status=1)
    device, = found["devices"]
    assert {scenario["name"] for scenario in device["scenarios"] if scenario["verdict"] == "differs"} >= {
        "results", "options", "header", "rebuild", "callback", "recycling"}
    assert (found["status"], device["settings"]) == ("problem", ["CLSHIM_CACHE=off"])
    cured = report(machine, CLSHIM_CACHE="off")
    assert (cured["status"], cured["kept_settings"]) == ("ok", ["CLSHIM_CACHE=off", "CLSHIM_KEY_ENV=-*"])


def test_the_words_for_a_crash(machine):
    text = self_test(plant(machine, "crashing-query"), "--scenario", "results", status=1).stdout
    assert text.splitlines()[2:] == [
        "  results    differs   a launch's results, bit for bit",
        "      at:      clBuildProgram",
        "      alone:   success",
        "      cold:    crashed (Aborted)",
        "      printed: planted:  [31mout of order \ufffd",
        "      CLSHIM_CACHE=off avoids it.",
        "Compared: 1. Different: 1. On this device, set CLSHIM_CACHE=off.",
        ""]


def test_no_setting_is_named_for_a_difference_that_does_not_come_again(machine):
    caught = result(plant(machine, "first-load-wrong"), "results", status=1)
    assert (caught["verdict"], caught["recurs"], caught["setting"]) == ("differs", False, None)


def test_a_driver_that_differs_from_itself_is_not_blamed_on_the_shim(machine):
    found = result(plant(machine, "restless"), "results")
    assert (found["verdict"], found["evidence"]["run"], found["evidence"]["step"]) == (
        "unstable", "alone", OUTPUT)


def test_such_a_driver_does_not_hide_a_crash(machine):
    caught = result(plant(machine, "restless crashing-query"), "results", status=1)
    assert (caught["evidence"]["found"], caught["setting"]) == ("crashed (Aborted)", "CLSHIM_CACHE=off")


def test_what_the_driver_alone_cannot_run_is_skipped(machine):
    found = results(plant(machine, "crashing-link"))
    skipped = found.pop("link")
    assert (skipped["verdict"], skipped["evidence"]["step"], skipped["evidence"]["found"]) == (
        "skipped", "linked: clLinkProgram", "crashed (Aborted)")
    assert {scenario["verdict"] for scenario in found.values()} == {"same"}


def test_a_header_edit_is_checked_though_nvidias_own_cache_overlooks_it(machine):
    found = result(fake.pose(machine, "nvidia", own_cache=machine.driver_caches), "header")
    assert (found["verdict"], found["warm"]["hits"]) == ("same", 2)
    assert list(machine.driver_caches.iterdir())


def test_comparing_nothing_is_no_success(machine):
    done = self_test(plant(machine, "crashing-link"), "--scenario", "link", status=1)
    assert "This fails on the driver alone" in done.stdout
    assert "Nothing could be compared" in done.stdout


def test_a_warm_run_that_does_not_hit_says_why(machine):
    warm = result(machine.use(fake.driver(binaries="refuse")), "results")["warm"]
    assert warm["hits"] == 0 and warm["misses"] + warm["bypasses"] == 1
    reason, = warm["reasons"]
    assert "refused: The driver" in reason
