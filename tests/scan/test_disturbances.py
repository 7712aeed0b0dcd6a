"""A change to a look-up that is undone while the driver compiles is not stored. Other files do no harm."""
import os
import signal
import subprocess

import pytest

import fake
from header_builds import APP, KERNEL, outcome, result, write
from machine import SHIM, on

SOURCE = '#include "v.h"\n' + KERNEL
OPTIONS = "-Ifirst -Ilink"


def build_amid(machine, command, source=SOURCE, **variables):
    """Runs a shell command while the driver compiles."""
    write(fake.use(machine).work, "real/v.h", "#define VALUE 1\n")
    write(machine.work, "other/v.h", "#define VALUE 2\n")
    (machine.work / "first").mkdir()
    (machine.work / "link").symlink_to("real")
    environment = machine.environment(LD_PRELOAD=SHIM, FAKE_STOP_IN_COMPILE=1, **variables)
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


def test_a_change_of_directory_there_and_back(machine):
    assert build_amid(machine, "true", TEST_WANDER="other") == ("inputs-changed", 0)


def test_a_change_of_directory_is_nothing_to_a_source_without_headers(machine):
    assert build_amid(machine, "true", "#define VALUE 1\n" + KERNEL, TEST_WANDER="other") == ("miss", 1)


def test_other_files_come_and_go(machine):
    command = "touch run.log first/run.log real/w.h ../beside; mkdir temporary; rmdir temporary"
    assert build_amid(machine, command) == ("miss", 1)


@on("pocl", "rusticl")
def test_the_drivers_cache_and_ours_are_in_the_working_directory(machine, driver):
    work = write(machine.use(driver).work, "v.h", "#define VALUE 3\n")
    machine.env |= {"POCL_CACHE_DIR": work, "MESA_SHADER_CACHE_DIR": work, "TMPDIR": work}
    assert [result(machine, SOURCE, "-I.") for _ in range(2)] == [(3, "miss"), (3, "hit")]
