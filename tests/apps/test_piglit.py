"""piglit's OpenCL API and program-build tests give the same verdicts alone, cold and warm.

The drivers fail some of them, or crash. Those verdicts must not change either."""
import re
import signal
import sysconfig
from pathlib import Path

import pytest

from machine import on

PIGLIT = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "piglit")
PASSED = (0, ['{"result": "pass" }'])
# After this test has printed its failure, Intel's runtime alone aborts in about one exit of fifty.
RACE_AT_EXIT = ("cl-api-enqueue-map-buffer", -signal.SIGABRT, "libc++abi: Pure virtual function called!")


def commands(group):
    if group == "api":
        return {path.name: [path] for path in sorted(PIGLIT.glob("bin/cl-api-*"))}
    return {path.name: [PIGLIT / "bin/cl-program-tester", path]
            for path in sorted(PIGLIT.glob("tests/cl/program/build/**/*.cl"))}


def status(name, done):
    last_words = done.stderr.strip().rpartition("\n")[2]
    return 1 if (name, done.returncode, last_words) == RACE_AT_EXIT else done.returncode


def verdicts(run, group):
    """Each test's exit status, and the lines that give its result and those of its subtests."""
    runs = {name: run(*command, status=None) for name, command in commands(group).items()}
    return {name: (status(name, done), re.findall(r"^PIGLIT: (.*)", done.stdout, re.M))
            for name, done in runs.items()}


@on("pocl", "intel")
@pytest.mark.parametrize("group", ["api", "build"])
def test_same_verdicts(machine, driver, group):
    machine.use(driver)
    # include-directories.cl needs this header, and Debian leaves it out.
    (machine.work / "include_test.h").write_text("#define BUILD_OPT 1\n")
    expected = verdicts(machine.alone, group)
    assert list(expected.values()).count(PASSED) >= 15, expected

    assert verdicts(machine.shimmed, group) == expected
    cold = machine.stats()
    assert cold["misses"] > 0

    machine.empty_driver_caches()
    assert verdicts(machine.shimmed, group) == expected
    assert machine.stats()["hits"] >= cold["hits"] + 10
