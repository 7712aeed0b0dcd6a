"""The fixture `user`: somebody other than root who runs `clshim trace`, with no session daemon yet.

Tests import this module before pytest loads it as a plugin, hence: PYTEST_DONT_REWRITE
"""
import contextlib
import json
import os
import shutil
import signal
import subprocess
from collections import Counter

import pytest

import fake
from drivers import BUILD, DRIVERS
from lttng_daemon import UNPRIVILEGED, read_events, unprivileged_folder, wait_until
from machine import INHERITED, processes_with, program, workers_at_normal_priority

APP = "./trace_launches"


class User:
    """Has a copy of clshim, since the build may be in a folder that only root can enter."""

    def __init__(self, pocl_cache):
        self.home = unprivileged_folder()
        for name in ("clshim", "libclshim.so", "libclshim-trace.so", program("trace_launches"),
                     program("trace_calls"), program("trace_sandbox"), fake.LIBRARY, program("libfakecc.so")):
            shutil.copy(BUILD / name, self.home)
        self.env = INHERITED | DRIVERS["pocl"] | {
            "PATH": f"{self.home}:{os.environ['PATH']}", "HOME": str(self.home), "TMPDIR": str(self.home),
            "POCL_CACHE_DIR": str(pocl_cache)}

    def start(self, *command, variables={}, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([str(word) for word in command], cwd=self.home, text=True,
                                start_new_session=True,
                                env=self.env | {name: str(value) for name, value in variables.items()},
                                **(pipes | UNPRIVILEGED | options))

    def start_as_root(self, script):
        """In a mount namespace, so that this root may mount things, has no daemon and disturbs none."""
        unshare = ["unshare", "--mount"] + (["--map-root-user"] if os.getuid() else [])
        return self.start(*unshare, "sh", "-c", f"mount -t tmpfs tmpfs /var/run && {{ {script}; }}",
                          variables={"POCL_CACHE_DIR": self.home / "roots-pocl"},
                          **{name: None for name in UNPRIVILEGED})

    def use_fake_driver(self):
        self.env |= fake.driver(self.home / fake.LIBRARY.name)

    def finish(self, process, status=0):
        out, err = process.communicate(timeout=300)
        assert process.returncode == status, out + err
        return subprocess.CompletedProcess(process.args, status, out, err)

    def run(self, *command, status=0, **options):
        return self.finish(self.start(*command, **options), status)

    def trace(self, *arguments, **options):
        return self.run("clshim", "trace", *arguments, **options)

    def report(self, folder):
        return json.loads(self.run("clshim", "report", "--json", folder).stdout)

    def launches(self, folder):
        return Counter(launch.kernel for launch in read_events(self.home / folder, "launch"))

    def processes(self):
        """All that this user's commands started, known by their home."""
        return [int(process.name) for process in processes_with(f"TMPDIR={self.home}")]

    def wait_until_all_is_gone(self):
        with workers_at_normal_priority(self.home):
            wait_until(lambda: not self.processes(), "no process is left")
        assert not list(self.home.glob("clshim-*/recorder"))


@pytest.fixture(scope="module")
def pocl_cache():
    """Shared, so that each kernel is compiled once."""
    folder = unprivileged_folder()
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def user(pocl_cache):
    user = User(pocl_cache)
    yield user
    for pid in user.processes():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    shutil.rmtree(user.home, ignore_errors=True)
