"""Random sequences on real drivers neither give nor store wrong code. See docs/testing.md."""
import ctypes
import os
import struct

import pytest

from drivers import IN_DEPS
from findings import ZSTD, Trial, described, foreign_content
from machine import on
from player import Player
from recipes import Source
from sequences import sequence

# Each has found a fault in commit 2415218. A change to sequences.py changes what they do, so choose them
# again with `python3 tests/search DRIVER 0 50 --build FOLDER`.
TELLING_SEEDS = {
    "pocl": [
        0,  # another program's files in an entry
        2,  # carried files fill a small driver cache
        11,  # two programs share a variable
        16,  # a hit for one device of two is compiled late, from an edited header
        21,  # code from a compile during which a header changed
        34,  # a damaged kernel, and the code of a source that PoCL cannot tell apart
    ],
    "pocl7": [31],  # a damaged kernel
    "intel": [4, 10, 15],  # a second build keeps the old constant, option or header
    "rusticl": [0, 3],  # the files of other programs, and of another process
}
# Every driver also runs the first seeds.
FIRST_SEEDS = {"pocl": 0, "pocl7": 0, "intel": 10, "rusticl": 10, "rusticl25": 4, "nvidia": 4}
FIRST_SEEDS_AHEAD = {"pocl": 1, "pocl7": 0, "intel": 3, "rusticl": 2, "rusticl25": 0, "nvidia": 2}
MORE = os.environ.get("CLSHIM_TEST_SEARCH")


def seeds(first, telling):
    return pytest.mark.parametrize("driver, seed", [
        pytest.param(driver, seed, marks=[pytest.mark.needs(driver)] if driver in IN_DEPS else [])
        for driver, count in first.items()
        for seed in sorted({*telling.get(driver, []), *range(int(MORE or count))})])


def faultless(folder, driver, steps):
    found = Trial(folder, driver, steps).run()
    if found.faults:
        pytest.fail("\n".join([*found.faults, described(steps)]), pytrace=False)
    return found


@seeds(FIRST_SEEDS, TELLING_SEEDS)
def test_nothing_wrong_is_given_or_stored(tmp_path, driver, seed):
    found = faultless(tmp_path, driver, sequence(driver, seed))
    assert found.hits or seed not in TELLING_SEEDS.get(driver, [])


@seeds(FIRST_SEEDS_AHEAD, {})
def test_a_guess_changes_no_result(tmp_path, driver, seed):
    assert faultless(tmp_path, driver, sequence(driver, seed, ahead=True)).built_ahead


@on("intel")
def test_stale_code_is_noticed(machine, driver):
    """Alone, Intel's runtime does not compile a program again after a header was edited."""
    create, build, run = (("calls", ("app", call)) for call in [
        ("create", 1, Source("headers", 2)), ("build", 1, 1, 1), ("run", 1, 2)])
    steps = [create, build, run, ("edit", "inner"), build, run]
    wrong, = Player(machine, driver, 1, shimmed=False).play(steps).wrong
    assert wrong.place == (5, 0, 0) and "inner=1" in wrong.text and "inner=2" in wrong.text


def test_foreign_content_is_noticed():
    def field(tag, value):
        return struct.pack("<II", tag, len(value)) + value

    def entry(letter, *fields):
        return bytes(16) + letter * 16 + bytes(16) + b"".join(fields)

    room, text = ctypes.create_string_buffer(200), b"marker_3_ marker_3_ marker_3_ " * 9
    packed = room[:ZSTD.ZSTD_compress(room, ctypes.c_size_t(200), text, ctypes.c_size_t(len(text)), 1)]
    entries = [entry(b"a", field(2, b"marker_1_"), field(13, b"text:marker_1_")),
               entry(b"b", field(2, b"marker_2_"), field(13, packed), field(13, b"TEXT:marker_2_")),
               entry(b"c", field(1, field(7, b"a" * 16 + b"b" * 16)), field(13, b"marker_2_ marker_4_"))]
    assert foreign_content(entries, {b"marker_4_"}) == {
        "62" * 16: ["TEXT:marker_", "marker_3_"], "63" * 16: ["marker_4_"]}
