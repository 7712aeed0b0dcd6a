"""Headers that only one driver finds, or that only a macro names, are in the key."""
import os

import pytest

from header_builds import APP, KERNEL, build, result, write
from machine import on


def guarded(name):
    """Outside a condition, a header that the scan does not find would be a bypass."""
    return f'#if 1\n#include "{name}"\n#endif\n' + KERNEL


def assert_edits_are_seen(machine, header, source, options="", **variables):
    write(header.parent, header.name, "#define VALUE 1\n")
    assert [result(machine, source, options, **variables) for _ in range(2)] == [(1, "miss"), (1, "hit")]
    header.write_text("#define VALUE 2\n")
    assert result(machine, source, options, **variables) == (2, "miss")


@pytest.mark.parametrize("folder", ["default", "named"])
def test_pocl_looks_beside_its_copy_of_the_source(machine, folder):
    if folder == "default":
        assert_edits_are_seen(machine, machine.home / ".cache/v.h", guarded("../../v.h"),
                              POCL_CACHE_DIR=None)
    else:
        assert_edits_are_seen(machine, machine.driver_caches / "v.h", guarded("../v.h"))


def test_rusticl_ends_a_word_at_a_quote(machine):
    assert_edits_are_seen(machine.use("rusticl"), machine.work / "a b/v.h", guarded("v.h"),
                          '-I"a b"-DX')


@on("pocl", "intel")
def test_a_name_made_as_hashcat_makes_it(machine, driver):
    folder = machine.work / "kernels"
    options = f'-D INCLUDE_PATH="{folder}" -D XM2S(x)=#x -D M2S(x)=XM2S(x)'
    assert_edits_are_seen(machine.use(driver), folder / "v.h", "#include M2S(INCLUDE_PATH/v.h)\n" + KERNEL,
                          options)


@on("pocl", "intel", "rusticl", "nvidia")
@pytest.mark.parametrize("options", ["", "-I."])
def test_an_edit_that_keeps_the_size_and_the_time_with_the_drivers_cache_on(machine, driver, options):
    """Container images and reproducible builds give every file the same time."""
    machine.use(driver)
    for value, outcome in ((1, "miss"), (2, "miss"), (1, "hit"), (2, "hit")):
        os.utime(write(machine.work, "v.h", f"#define VALUE {value}\n") / "v.h", (1, 1))
        built = build(machine, guarded("v.h"), options, CUDA_CACHE_DISABLE=None)
        assert (built.value, built.outcome) == (value, outcome)
        assert "CLSHIM" not in built.options + built.log


@on("pocl", "intel", "rusticl", "nvidia")
@pytest.mark.parametrize("options", ["", "-I."])
def test_an_edit_between_two_builds_of_one_process_with_the_drivers_cache_on(machine, driver, options):
    write(machine.use(driver).work, "v.h", "#define VALUE 1\n")
    write(machine.work, "new.h", "#define VALUE 2\n")
    machine.shimmed(APP, guarded("v.h"), options, TEST_REPLACEMENT="new.h", CUDA_CACHE_DISABLE=None)
    assert machine.stats()["misses"] == 2
    machine.empty_driver_caches()
    assert result(machine, guarded("v.h"), options) == (2, "hit")
