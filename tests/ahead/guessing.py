"""Runs applications for which helpers compile ahead, however busy the machine is with other tests."""
import contextlib
import os
import shlex
import time
from pathlib import Path

from machine import SHIM, processes_with


def on_idle_machine(machine, cgroup=None, available_kib=1 << 26):
    """The words that run a command under the shim where all processors seem idle, and memory free.

    Counts of processor time that stand still mean that the system keeps none. `cgroup` is {path: content}."""
    fakes = machine.root / "system"
    files = {"stat": "", "meminfo": f"MemTotal: 1 kB\nMemAvailable: {available_kib} kB\n", "cgroup/none": ""}
    for name, content in (files | {f"cgroup/{path}": text for path, text in (cgroup or {}).items()}).items():
        (fakes / name).parent.mkdir(parents=True, exist_ok=True)
        (fakes / name).write_text(content)
    mounts = [shlex.join(["mount", "--bind", str(fakes / Path(target).name), target])
              for target in ("/proc/stat", "/proc/meminfo", "/sys/fs/cgroup")]
    return ["unshare", "--map-root-user", "--mount", "sh", "-ec", "; ".join([*mounts, 'exec "$@"']), "sh",
            "env", f"LD_PRELOAD={SHIM}"]


def helpers(machine):
    """The IDs of the machine's helpers. Each leads a process group, and is the first to go for memory."""
    found = []
    for process in processes_with(f"HOME={machine.home}"):
        with contextlib.suppress(OSError):
            number = int(process.name)
            if (process / "oom_score_adj").read_text() == "1000\n" and \
                    os.getpgid(number) == number != os.getsid(number):
                found.append(number)
    return found


def working_directories(machine, but):
    """Those of the machine's processes, except the one with that ID."""
    found = set()
    for process in processes_with(f"HOME={machine.home}"):
        with contextlib.suppress(OSError):
            found |= set() if int(process.name) == but else {os.readlink(process / "cwd")}
    return found


def guesses(machine):
    """The files of finished guesses that nobody has taken."""
    found = []
    for path in machine.cache.glob("tmp/guess-*"):
        with contextlib.suppress(OSError):
            found += [path] * (path.stat().st_size > 8)
    return found


def until(condition, seconds=60):
    """Waits for a value that is true, and returns it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value
