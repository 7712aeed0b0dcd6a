"""PoCL's binary compiles every kernel, so it is taken only if it is cheap, was missed, or is asked for."""
import os
import signal

import pytest

from ahead.guessing import until
from common.builds import APP, SOURCE, build, compiles_at_launch
from machine import processes_with, workers_at_normal_priority

LARGE = SOURCE + "".join(f"kernel void spare{n}(global int *out) {{ out[0] = {n}; }}\n" for n in range(13))


def forms(machine):
    return [entry["form"] for entry in machine.json("list")["entries"]]


def run_until_all_have_ended(machine, source, **variables):
    """Returns how many processes of clshim's were started."""
    traced = machine.root / "started"
    with workers_at_normal_priority(machine.home):
        machine.alone("strace", "-f", "-e", "trace=execve", "-o", traced,
                      "-E", f"LD_PRELOAD={machine.shim}", APP, source, "-DVALUE=1", 4, **variables)
    return traced.read_text().count(f'execve("{machine.command}"')


def test_a_small_program_gets_its_binary(machine):
    assert run_until_all_have_ended(machine, SOURCE) == 1 and forms(machine) == ["binary"]


def test_a_binary_whose_compile_crashed_is_not_tried_again(machine):
    with workers_at_normal_priority(machine.home):
        build(machine, 1, 4, wait=False)
        until(lambda: list(machine.cache.glob("tmp/clshim-job-*")))
        for process in processes_with(f"HOME={machine.home}"):
            if os.path.realpath(process / "cwd") == str(machine.work):
                os.kill(int(process.name), signal.SIGKILL)
        until(lambda: not list(processes_with(f"HOME={machine.home}")))
    assert run_until_all_have_ended(machine, SOURCE) == 0 and forms(machine) == ["carried"]


def test_a_large_one_starts_nothing_until_its_hits_have_lost_as_much(machine):
    assert [run_until_all_have_ended(machine, LARGE) for _ in range(2)] == [0, 0]
    assert forms(machine) == ["carried"] and machine.stats()["hits"] == 1
    # The clock runs so fast that one hit takes longer than the binary would.
    machine.alone("faketime", "-f", "+0 x1000", "sh", "-c", 'LD_PRELOAD="$LD_PRELOAD $0" exec "$@"',
                  machine.shim, APP, LARGE, "-DVALUE=1", CLSHIM_JOBS="off")
    assert run_until_all_have_ended(machine, LARGE) == 1 and forms(machine) == ["binary"]


def test_sync_asks_for_the_binaries_of_its_own_programs_only(machine):
    build(machine, 2, source=LARGE, wait=False)
    build(machine, 1, 4, source=LARGE, wait=False, CLSHIM_STORE="sync")
    assert {entry["options"]: entry["form"] for entry in machine.json("list")["entries"]} == {
        "-DVALUE=1": "binary", "-DVALUE=2": "carried"}
    machine.clshim("clear")


def test_with_jobs_off_no_process_is_started_and_wait_does_the_work(machine):
    assert run_until_all_have_ended(machine, SOURCE, CLSHIM_JOBS="off", CLSHIM_STORE="sync") == 0
    assert forms(machine) == ["carried"]
    machine.wait()
    assert forms(machine) == ["binary"] and compiles_at_launch(machine, 4) == 0


@pytest.mark.parametrize("typed, shown", [(" Off ", "off"), ("0", "off"), ("no", "off"), ("1", "1"),
                                          ("12", "12"), ("AUTO", "auto"), ("on", "auto")])
def test_the_setting_as_people_type_it(machine, typed, shown):
    assert machine.json("config", CLSHIM_JOBS=typed)["CLSHIM_JOBS"]["value"] == shown


@pytest.mark.parametrize("typed", ["1.5", "-1", "1025", "many"])
def test_a_wrong_setting_is_named(machine, typed):
    assert "auto, off, or a whole number" in machine.clshim("config", status=None, CLSHIM_JOBS=typed).stderr
