"""Under tools that watch or confine it, the application is unharmed, and its builds are still stored."""
import pytest

import fake
from common.builds import APP, SOURCE, build, outcomes
from machine import SHIM

VALGRIND = ("valgrind", "--quiet", "--tool=none")


@pytest.mark.parametrize("host", [VALGRIND, ("fakeroot",)], ids=lambda host: host[0])
@pytest.mark.parametrize("pose", ["unknown", "pocl"])
def test_the_second_run_hits(machine, host, pose):
    fake.pose(machine, pose)
    expected = machine.alone(APP, SOURCE, "-DVALUE=1", 4).stdout
    for _ in range(2):
        done = machine.waited(*host, APP, SOURCE, "-DVALUE=1", 4, LD_PRELOAD=SHIM)
        assert (done.stdout, done.stderr) == (expected, "")
    assert outcomes(machine) == {"misses": 1, "hits": 1}, machine.log.read_text()


def test_a_full_cache_starts_no_process_in_a_sandbox(machine):
    fake.use(machine)
    for value in range(12):
        build(machine, value, TEST_SANDBOX=1, CLSHIM_CACHE_MAX_SIZE=20000)
    assert 0 < len(machine.entries()) <= 20000 // 4096


def test_in_a_sandbox_the_job_is_left_to_wait(machine):
    build(fake.pose(machine, "pocl"), TEST_SANDBOX=1, wait=False)
    assert [each["reason"] for each in machine.json("explain")["builds"]] == ["absent", "no-worker"]
    machine.wait()
    build(machine, TEST_SANDBOX=1)
    assert outcomes(machine) == {"misses": 1, "hits": 1}
