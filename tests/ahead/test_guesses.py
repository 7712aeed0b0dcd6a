"""What is guessed. Every run's results are compared with those of the driver alone."""
import re
import shutil

import pytest

import fake
from ahead.guessing import guesses, helpers, on_idle_machine, until
from ahead.series import SERIES, SIX, counts, edit, held, remember, run_with_guesses
from machine import CLSHIM, on

ALL_RIGHT = {"misses": 6, "built_ahead": 5}


def test_after_a_header_edit(slow):
    remember(slow, *SIX)
    edit(slow, 200)
    assert run_with_guesses(slow, 5, *SIX) == ALL_RIGHT
    assert len(slow.entries()) == 12
    slow.shimmed(SERIES, *SIX)
    assert counts(slow) == {"hits": 6}


@on("pocl", "pocl7", "intel", "rusticl")
@pytest.mark.slow
def test_on_real_drivers(machine, driver):
    steps = (1, 2, "l3", 4)
    edit(machine.use(driver), 100)
    remember(machine, *steps)
    # A fast machine builds these in less time than it pays to guess at.
    runs = bytearray((machine.cache / "runs").read_bytes())
    runs[5::32] = b"\1" * len(runs[5::32])
    (machine.cache / "runs").write_bytes(runs)
    edit(machine, 200)
    assert run_with_guesses(machine, 4, *steps) == {"misses": 5, "built_ahead": 4}
    assert machine.shimmed(SERIES, *steps).stdout.split() == ["201", "202", "203", "204"]
    assert counts(machine) == {"hits": 5}


def test_a_tuner_in_another_order_with_a_new_option(slow):
    remember(slow, *(f"v{number}" for number in SIX), TEST_OPTIONS="-DOLD_VENDOR=1 -I.")
    assert run_with_guesses(slow, 5, "v4", "v1", "v6", "v3", "v2", "v5",
                            TEST_OPTIONS="-DNEW_VENDOR=1 -I. -cl-mad-enable") == ALL_RIGHT


@pytest.mark.parametrize("kind, header, options", [
    ("l", "shared.h", "-I."), ("l", "other.h", "-I. -DNEW"), ("e", "embedded.h", "")])
def test_compiles_and_links(slow, kind, header, options):
    steps = [f"{kind}{number}" for number in (1, 2, 3)]
    edit(slow, 100, "embedded.h")
    remember(slow, *steps, TEST_OPTIONS=options[:3])
    edit(slow, 200, header)
    # The first link may be guessed too, if a helper is quick.
    with held(slow, steps[0], "pause", *steps[1:], TEST_OPTIONS=options):
        until(lambda: len(guesses(slow)) >= 4 and not helpers(slow))
    found = counts(slow)
    assert found["misses"] == 6 and found["built_ahead"] >= 4


@pytest.mark.parametrize("way", ["bundle", "shared folder"])
def test_on_a_machine_with_another_device_and_driver(slow, way):
    remember(slow, *SIX)
    assert slow.json("export", "bundle")["entries"] == 6
    shutil.move(slow.cache, slow.root / "theirs")
    slow.use(fake.driver(compile_us=80000, devices="b", driver_version="2.0"))
    if way == "bundle":
        assert slow.json("import", "bundle")["entries"] == len(slow.entries()) == 6
    else:
        slow.env["CLSHIM_SHARED_DIRS"] = slow.root / "theirs"
    assert run_with_guesses(slow, 5, *SIX) == ALL_RIGHT


def test_a_run_is_known_by_its_programs_and_includes_its_hits(slow):
    remember(slow, 1, 2, 3, 4, 5)
    remember(slow, *SIX, TEST_EDIT_3="// edited")
    remember(slow, 11, 12, 13, 14, 15)
    edit(slow, 200)
    assert run_with_guesses(slow, 5, *SIX, TEST_EDIT_3="// edited") == ALL_RIGHT


def test_a_run_that_was_cut_short_hides_no_longer_one(slow):
    remember(slow, *SIX)
    edit(slow, 200)
    remember(slow, 1)
    edit(slow, 300)
    assert run_with_guesses(slow, 5, *SIX) == ALL_RIGHT


def test_an_edit_that_concerns_one_program_starts_no_helper(slow):
    private = {"TEST_EDIT_1": '#include "private.h"'}
    (slow.work / "private.h").write_text("#define A\n")
    remember(slow, *SIX, **private)
    (slow.work / "private.h").write_text("#define B\n")
    with held(slow, 1, "pause", *SIX[1:], **private):
        until(lambda: "ahead: 0 more builds" in slow.log.read_text())
    assert counts(slow) == {"misses": 1, "hits": 5}


def test_a_header_that_is_edited_again_gives_no_stale_code(slow):
    remember(slow, 1, 2, 3, 4)
    edit(slow, 200)
    with held(slow, 1, "pause", 2, 3, 4, compare_from=1):
        until(lambda: len(guesses(slow)) == 3)
        edit(slow, 300)
    assert counts(slow) == {"misses": 4, "ahead_unused": 3}


def test_a_process_that_builds_its_programs_again_after_an_edit(slow):
    remember(slow, *SIX)
    with held(slow, *SIX, "pause", 1, "pause", *SIX[1:], compare_from=6) as process:
        edit(slow, 200)
        process.stdin.write("\n")
        process.stdin.flush()
        until(lambda: len(guesses(slow)) == 5)
    assert counts(slow) == ALL_RIGHT | {"hits": 6}


def test_unused_guesses_stop_the_guessing_and_leave_nothing(slow):
    remember(slow, *range(1, 13), FAKE_COMPILE_US=25000)
    before = {path: path.stat().st_mtime_ns for path in slow.entries()}
    edit(slow, 200)
    found = run_with_guesses(slow, 1, 1, *range(51, 61))
    assert found["misses"] == 11 and "built_ahead" not in found and found["ahead_unused"] >= 1
    assert len(slow.entries()) == 12 + 11
    assert before == {path: path.stat().st_mtime_ns for path in before}


def test_a_tuner_with_new_settings_is_soon_left_alone(slow):
    remember(slow, "v1", "v2", "v3", "v4")
    with held(slow, *(f"v{number}" for number in range(10, 30)), "pause", FAKE_COMPILE_US=0):
        until(lambda: slow.log.read_text().count("ahead: 0 more builds") >= 8)
    assert counts(slow) == {"misses": 20} and slow.log.read_text().count("ahead: ") == 8


def test_a_guess_that_fails_leaves_no_mark(slow):
    broken = {"TEST_EDIT_3": '#include "private.h"'}
    (slow.work / "private.h").write_text("\n")
    remember(slow, *SIX, **broken)
    (slow.work / "private.h").unlink()
    edit(slow, 200)
    (slow.cache / "journal").unlink()
    assert run_with_guesses(slow, 4, 1, 2, 4, 5, 6) == {"misses": 5, "built_ahead": 4}
    assert len(slow.entries()) == 11 and not list(slow.cache.glob("tmp/*"))
    assert (slow.cache / "journal").read_bytes().count(b"clshim\0E") == 5


def test_run_and_stats_tell_of_it(slow):
    remember(slow, *SIX)
    edit(slow, 200)
    wait = f"until [ $(find {slow.cache}/tmp -name 'guess-*' -size +8c | wc -l) = 5 ]; do sleep 0.05; done"
    said = slow.waited(*on_idle_machine(slow)[:-2], CLSHIM, "run", "--stats", "sh", "-c",
                       f"({wait}) | {SERIES} 1 pause 2 3 4", timeout=120).stderr
    assert "4 misses" in said and "3 built ahead, 2 guesses unused" in said
    assert re.search(r"Built ahead +3, and 2 unused", slow.clshim("stats").stdout)


def test_the_memory_of_runs_survives_damage_and_stays_small(slow):
    remember(slow, *SIX)
    runs = slow.cache / "runs"
    others = b"".join(number.to_bytes(8, "little") + bytes(24) for number in range(40000))
    runs.write_bytes(runs.read_bytes() + others + b"torn")
    remember(slow, 7)
    assert runs.stat().st_size == 32 * 8
    edit(slow, 200)
    assert run_with_guesses(slow, 5, *SIX) == ALL_RIGHT
    slow.clshim("clear")
    assert not runs.exists()
