import ctypes
import os

import pytest

from drivers import DEPS, DRIVERS
from lttng_daemon import Daemon, hide_roots_daemon
from machine import Machine
from suites import driver_of, is_quick

PR_SET_THP_DISABLE = 41


@pytest.fixture
def machine(tmp_path):
    made = Machine(tmp_path)
    yield made
    made.wait()


@pytest.fixture
def lttng():
    daemon = Daemon()
    try:
        yield daemon.start()
    finally:
        daemon.close()


def pytest_addoption(parser):
    parser.addoption("--suite", choices=["quick", "rest"], help="the tests of `make test`, or the others")


def pytest_collection_modifyitems(config, items):
    suite = config.getoption("suite")
    items[:] = [item for item in items if not suite or is_quick(item) == (suite == "quick")]
    for item in items:
        driver = driver_of(item)
        if driver == "nvidia" and "nvidia" not in DRIVERS:
            item.add_marker(pytest.mark.skip(reason="needs an NVIDIA GPU, and CLSHIM_TEST_NVIDIA=1"))
        elif driver not in (None, "nvidia") and "nvidia" in DRIVERS:
            item.add_marker(pytest.mark.skip(reason="CLSHIM_TEST_NVIDIA=1 leaves the other drivers out"))


def pytest_configure():
    hide_roots_daemon()
    # Page faults decide which buffers a CPU recycles, and the machine's huge pages would hide them.
    ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        folder = DEPS / marker.args[0]
        if not folder.is_dir():
            stop = pytest.fail if os.environ.get("CI") else pytest.skip
            stop(f"{folder} is missing: see what `tests/setup.sh test` says")


def pytest_unconfigure(config):
    """The last line of the output, for CI."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (
            len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped"))
        print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" if skipped else ""))
