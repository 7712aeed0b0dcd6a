"""A session daemon of a test's own, and the events that it recorded.

Root can have only one daemon, so under root this one runs as `nobody`. Applications of any user find it
through LTTNG_HOME:

    def test_something(machine, lttng):
        with lttng.session() as session:
            machine.shimmed(program("app"), **lttng.variables("device"))
        launches = session.events("launch")         # the trace is in session.folder
"""
import contextlib
import ctypes
import itertools
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

CLONE_NEWNS = 0x20000
NOBODY = 65534
# Arguments for subprocess that make a command run as some user other than root.
UNPRIVILEGED = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}

EVENT = re.compile(r"\[(\d+)\] .*?clshim:(\w+): (.*)")
FIELD = re.compile(r'(\w+) = ("(?:[^"\\]|\\.)*"|\[ .*? \](?=,| \})|-?\w+)')


def hide_roots_daemon():
    """Gives this process and its children an empty folder in place of that of root's daemon, if it may.

    Every application finds that daemon. So a test would otherwise meet the machine's own, or one that
    `clshim trace` has started for a test in another process."""
    folder = Path("/var/run/lttng")
    if os.getuid() == 0 and ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0:
        folder.mkdir(exist_ok=True)
        subprocess.run(["mount", "--make-rslave", "/"], check=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", folder], check=True)


def wait_until(condition, what, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)


def unprivileged_folder():
    """A new folder that the UNPRIVILEGED user owns and reaches, with a path short enough for sockets."""
    folder = Path(tempfile.mkdtemp(prefix="clshim-test-", dir="/tmp"))
    folder.chmod(0o755)
    if UNPRIVILEGED:
        os.chown(folder, NOBODY, NOBODY)
    return folder


def field_value(text):
    if text.startswith('"'):
        return text[1:-1]
    if text.startswith("["):
        return [int(number) for number in re.findall(r"= (\d+)", text)]
    return int(text, 0)


def wait_for_metadata(folder):
    def is_there():
        return any(b'"clshim:launch"' in path.read_bytes() for path in folder.rglob("metadata"))
    wait_until(is_there, "there is metadata")


def read_events(folder, kind=None):
    """What babeltrace2 reads: objects with `event`, `time` (CLOCK_MONOTONIC) and the event's fields."""
    if not any(Path(folder).rglob("metadata")):
        return []
    text = subprocess.run(["babeltrace2", "--clock-cycles", "--no-delta", str(folder)], check=True,
                          capture_output=True, text=True, errors="replace").stdout
    return [SimpleNamespace(event=name, time=int(stamp), **{key: field_value(value)
                                                            for key, value in FIELD.findall(fields)})
            for stamp, name, fields in EVENT.findall(text) if kind in (None, name)]


class Session:
    def __init__(self, folder):
        self.folder = folder

    def events(self, kind=None):
        return read_events(self.folder, kind)


class Daemon:
    def __init__(self):
        self.home = unprivileged_folder()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LTTNG_HOME": str(self.home)}
        self.process = None
        self.numbers = itertools.count()

    def start(self):
        self.process = subprocess.Popen(["lttng-sessiond", "--no-kernel", "--quiet"], env=self.env, cwd="/",
                                        stdin=subprocess.DEVNULL, start_new_session=True, **UNPRIVILEGED)
        wait_until(lambda: self.run("list", check=False).returncode == 0, "the session daemon answers")
        return self

    def signal(self, number):
        """Signals the daemon and its consumers: SIGSTOP freezes them, and SIGKILL leaves a stale socket."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def close(self):
        if self.process and self.process.poll() is None:
            self.signal(signal.SIGCONT)
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
        if self.process:
            self.signal(signal.SIGKILL)
            self.process.wait()
        shutil.rmtree(self.home, ignore_errors=True)

    def run(self, *arguments, check=True):
        """Runs `lttng` against this daemon."""
        done = subprocess.run(["lttng", "--no-sessiond", *map(str, arguments)], env=self.env, cwd="/",
                              text=True, capture_output=True, timeout=120, **UNPRIVILEGED)
        assert not check or done.returncode == 0, f"lttng {arguments}: {done.stdout}{done.stderr}"
        return done

    def variables(self, mode="host"):
        """For an application that is to be recorded whole, however loaded the machine is."""
        return {"LTTNG_HOME": self.home, "CLSHIM_TRACE": mode, "LTTNG_UST_REGISTER_TIMEOUT": 60000,
                "LTTNG_UST_ALLOW_BLOCKING": 1}

    def begin(self, events="clshim:*", channel=("--subbuf-size=256K", "--blocking-timeout=inf")):
        """Starts a session, which by default loses nothing. Its name is that of its folder."""
        session = Session(self.home / f"session-{next(self.numbers)}")
        name = session.folder.name
        self.run("create", name, f"--output={session.folder}")
        self.run("enable-channel", "-u", "-s", name, *channel, "events")
        self.run("enable-event", "-u", "-s", name, "-c", "events", events)
        self.run("start", name)
        return session

    @contextlib.contextmanager
    def session(self, **options):
        session = self.begin(**options)
        yield session
        self.run("destroy", session.folder.name)
