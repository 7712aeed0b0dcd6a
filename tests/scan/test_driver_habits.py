"""Headers that only one driver finds, or that only a macro names, are in the key."""
import os
import re
from pathlib import Path

import pytest

from drivers import DRIVERS
from header_builds import APP, KERNEL, build, outcome, result, write
from machine import SHIM, on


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


@on(*DRIVERS)
def test_the_scan_looks_wherever_the_driver_does(machine, driver):
    def places(*preloads):
        preloads += (machine.driver.get("TEST_PRELOAD", ""),)
        machine.alone("strace", "-f", "--seccomp-bpf", "-e", "trace=%file", "-o", "calls", "env",
                      f"LD_PRELOAD={' '.join(map(str, preloads))}", APP, source, "-DVALUE=1")
        calls = re.findall(r'(\w+)\((?:AT_FDCWD, )?"([^"]*absent.h)"', (machine.work / "calls").read_text())
        # AMD's driver makes a folder for each step.
        return {os.path.normpath(machine.work / path) for call, path in calls
                if ("stat" in call) == (SHIM in preloads) and "/comgr-" not in path}

    source = '#if __has_include("absent.h")\n#endif\n' + KERNEL
    for folder in ("include", "lib/clang/17/include"):
        write(machine.use(driver).work / folder, "opencl-c-base.h" if driver == "amd" else "other.h", "")
    by_driver, by_scan = places(), places(SHIM)
    machine.end_workers()
    assert len(by_driver) > 1
    assert {os.path.realpath(path) for path in by_driver} <= {os.path.realpath(path) for path in by_scan}


@on("intel")
def test_clang_looks_in_include_under_the_working_directory(machine, driver):
    assert_edits_are_seen(machine.use(driver), machine.work / "include/v.h", guarded("v.h"))


def test_rusticl_takes_clangs_first_header_from_a_search_folder(machine):
    base, = Path("/usr/lib/clang").glob("15/include/opencl-c-base.h")
    machine.use("rusticl")
    for value, expected in ((1, "miss"), (2, "miss"), (1, "hit")):
        write(machine.work, "inc/opencl-c-base.h", f"{base.read_text()}#define VALUE {value}\n")
        assert result(machine, KERNEL, "-Iinc") == (value, expected)


@pytest.mark.parametrize("name, source", [("v.h", guarded("v.h")), ("opencl-c-base.h", KERNEL)],
                         ids=["included", "implied"])
def test_rusticl_reads_clangs_own_folder(machine, name, source):
    original = Path("/usr/lib/clang/15/include").resolve()
    base = (original / "opencl-c-base.h").read_text()
    copy = write(machine.use("rusticl").root / "clang", "opencl-c-base.h", base)
    for value, expected in ((1, "miss"), (2, "miss"), (1, "hit")):
        write(copy, name, (base if source == KERNEL else "") + f"#define VALUE {value}\n")
        printed = machine.waited("unshare", "--mount", "--map-root-user", "sh", "-ec",
                                 'mount --bind "$0" "$1"; shift; exec env "$@"', copy, original,
                                 f"LD_PRELOAD={SHIM}", APP, source, "").stdout
        assert (int(printed.split("\f")[0]), outcome(machine)) == (value, expected)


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
    for value, expected in ((1, "miss"), (2, "miss"), (1, "hit"), (2, "hit")):
        os.utime(write(machine.work, "v.h", f"#define VALUE {value}\n") / "v.h", (1, 1))
        built = build(machine, guarded("v.h"), options, CUDA_CACHE_DISABLE=None)
        assert (built.value, built.outcome) == (value, expected)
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
