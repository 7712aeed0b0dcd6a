import os

import pytest

from drivers import DEPS
from lttng_daemon import Daemon, hide_roots_daemon
from machine import Machine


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


def pytest_configure():
    hide_roots_daemon()


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        folder = DEPS / marker.args[0]
        if not folder.is_dir():
            stop = pytest.fail if os.environ.get("CI") else pytest.skip
            stop(f"{folder} is missing: install micromamba, then run `make test` again")


def pytest_unconfigure(config):
    """The last line of the output, for CI."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (
            len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped"))
        print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" if skipped else ""))
