"""A change to a look-up that is undone while the driver compiles is not stored. Other files do no harm."""
import os
import signal
import subprocess

import pytest

import fake
from drivers import BUILD
from header_builds import APP, KERNEL, build, outcome, result, write
from machine import SHIM, on

SOURCE = '#include "v.h"\n' + KERNEL
OPTIONS = "-Ifirst -Ilink"
REWRITE = BUILD / "tests/librewrite.so"
MEDDLING = {"LD_PRELOAD": f"{SHIM} {BUILD}/tests/libmeddle.so"}
LARGE_HEADER = "#define VALUE 1\n//" + "x" * 20_000 + "\n"


def build_amid(machine, command, source=SOURCE, **variables):
    """Runs a shell command while the driver compiles."""
    write(fake.use(machine).work, "real/v.h", "#define VALUE 1\n")
    write(machine.work, "other/v.h", "#define VALUE 2\n")
    (machine.work / "first").mkdir()
    (machine.work / "link").symlink_to("real")
    environment = machine.environment(FAKE_STOP_IN_COMPILE=1, **{"LD_PRELOAD": SHIM} | variables)
    with subprocess.Popen([APP, source, OPTIONS], cwd=machine.work, env=environment) as process:
        try:
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            machine.alone("sh", "-ec", command)
        finally:
            process.send_signal(signal.SIGCONT)
    assert process.returncode == 0
    machine.wait()
    return outcome(machine), len(machine.entries())


@pytest.mark.parametrize("command", [
    "cp other/v.h first; rm first/v.h", "cp other/v.h .; rm v.h", "ln -sfn other link; ln -sfn real link",
    "mv real kept; mv other real; mv real other; mv kept real"])
def test_a_change_that_is_undone(machine, command):
    assert build_amid(machine, command) == ("inputs-changed", 0)


@pytest.mark.parametrize("way", [{}, {"LD_PRELOAD": None, "OPENCL_LAYERS": SHIM}], ids=["preload", "layer"])
@pytest.mark.parametrize("fchdir", [None, 1])
def test_a_change_of_directory_there_and_back(machine, way, fchdir):
    machine.env["TEST_FCHDIR"] = fchdir
    assert build_amid(machine, "true", TEST_WANDER="other", **way) == ("inputs-changed", 0)


def test_a_change_of_directory_is_nothing_to_a_source_without_headers(machine):
    assert build_amid(machine, "true", "#define VALUE 1\n" + KERNEL, TEST_WANDER="other") == ("miss", 1)


def test_other_files_come_and_go(machine):
    command = "touch run.log first/run.log real/w.h ../beside; mkdir temporary; rmdir temporary"
    assert build_amid(machine, command) == ("miss", 1)


def meddled(machine, source=SOURCE, **variables):
    """The outcome, and the number of entries. The header is written just before the build."""
    write(fake.use(machine).work, "other/v.h", "#define VALUE 2\n")
    write(machine.work, "v.h", "#define VALUE 1\n")
    return result(machine, source, **MEDDLING | variables)[1], len(machine.entries())


@pytest.mark.parametrize("source", [SOURCE, f"#if 1\n{SOURCE}#endif\n"], ids=["plain", "in a branch"])
def test_a_change_of_directory_that_no_wrapper_sees(machine, source):
    assert meddled(machine, source, TEST_RAW_CHDIR="other") == ("header-not-read", 0)
    assert meddled(machine, source) == ("miss", 1)


@pytest.mark.parametrize("sandbox", [None, 1])
@pytest.mark.parametrize("seconds", [None, "now"])
def test_an_edit_that_is_undone(machine, seconds, sandbox):
    """File times in whole seconds do not show it, and a sandbox has no inotify."""
    assert meddled(machine, TEST_SWAP_DIGIT="v.h", TEST_SECONDS=seconds, TEST_SANDBOX=sandbox) == (
        "inputs-changed", 0)


@pytest.mark.parametrize("variables", [
    {"TEST_SANDBOX": 1}, {"TEST_SECONDS": "now"}, {"TEST_SANDBOX": 1, "TEST_SECONDS": 1000}], ids=str)
def test_headers_that_are_left_alone_are_stored(machine, variables):
    assert [meddled(machine, **variables) for _ in range(2)] == [("miss", 1), ("hit", 1)]


def test_a_mount_that_is_undone(machine):
    write(fake.pose(machine, "intel").work, "v.h", "#define VALUE 1\n")
    machine.waited("unshare", "--mount", "--map-root-user", "env", f"LD_PRELOAD={MEDDLING['LD_PRELOAD']}",
                   APP, SOURCE, "", TEST_RUN="mount --bind . . && umount -l .")
    assert outcome(machine) == "inputs-changed"


def test_a_header_that_comes_and_goes_beside_the_drivers_copy_of_the_source(machine):
    write(fake.pose(machine, "amd").work, "v.h", "#define VALUE 1\n")
    scratch = write(machine.root / "tmp", "other", "")
    source = '#ifdef MAYBE\n#include "../../w.h"\n#endif\n' + SOURCE
    for name, expected in (("w.h", "inputs-changed"), ("x.h", "miss")):
        assert result(machine, source, **MEDDLING, TMPDIR=scratch,
                      TEST_RUN=f"touch {scratch}/{name}; rm {scratch}/{name}")[1] == expected


@on("pocl", "rusticl")
def test_the_drivers_cache_and_ours_are_in_the_working_directory(machine, driver):
    work = write(machine.use(driver).work, "v.h", "#define VALUE 3\n")
    machine.env |= {"POCL_CACHE_DIR": work, "MESA_SHADER_CACHE_DIR": work, "TMPDIR": work}
    assert [result(machine, SOURCE, "-I.") for _ in range(2)] == [(3, "miss"), (3, "hit")]


@on("pocl", "pocl7")
def test_wrong_code_that_a_disturbed_build_left_in_pocls_cache_is_never_stored(machine, driver):
    header = write(machine.use(driver).work, "v.h", LARGE_HEADER) / "v.h"
    rewriting = {"LD_PRELOAD": f"{SHIM} {REWRITE}", "TEST_REWRITE": header}
    assert result(machine, SOURCE, "-I.", **rewriting) == (2, "inputs-changed")
    header.write_text(LARGE_HEADER)
    machine.alone(APP, SOURCE, "-I.", **rewriting | {"LD_PRELOAD": REWRITE})
    header.write_text(LARGE_HEADER)
    wrong, options = machine.alone(APP, SOURCE, "-I.").stdout.split("\f")[:2]
    assert wrong == "2"
    for expected in ("miss", "hit"):
        built = build(machine, SOURCE, "-I.")
        assert (built.value, built.options, built.outcome) == (1, options, expected)
    machine.empty_driver_caches()
    assert [result(machine, SOURCE, "-I.", TEST_GROUP=size) for size in (1, 2)] == [(1, "hit")] * 2


def test_the_worker_starts_anew_after_its_own_build_was_disturbed(machine):
    header = write(machine.work, "v.h", LARGE_HEADER) / "v.h"
    # The container's end leaves a job, and with PoCL's cache off no file is carried: the worker must compile.
    machine.alone("unshare", "--map-root-user", "--pid", "--fork", "env", f"LD_PRELOAD={SHIM}",
                  APP, SOURCE, "-I.", POCL_KERNEL_CACHE=0)
    assert outcome(machine) == "miss"
    machine.clshim("wait", LD_PRELOAD=REWRITE, TEST_REWRITE=header)
    assert header.read_text().startswith("#define VALUE 2")
    header.write_text(LARGE_HEADER)
    assert result(machine, SOURCE, "-I.") == (1, "hit")
