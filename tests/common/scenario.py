"""What the fault tests share."""
import os
import subprocess
from contextlib import contextmanager

import fake
from machine import SHIM, program

STEPS = program("fault_steps")
QUIRKS = program("fault_quirks")


def expect(machine, *command, **variables):
    """The output on the driver alone."""
    return machine.alone(*command, **(variables | {"FAKE_REPORT": None})).stdout


def same_as_alone(machine, *command, **variables):
    """Checks a run under the shim against the driver alone, and returns the driver's counts for it."""
    done = machine.shimmed(*command, **variables)
    assert done.stdout == expect(machine, *command, **variables)
    assert done.stderr == ""
    counts = fake.counts(machine)
    assert counts["live_objects"] == 0
    return counts


def compiles(machine, *steps, **variables):
    return same_as_alone(machine, STEPS, *steps, **variables)["compiles"]


def outcomes(machine):
    """The outcome and reason of each build so far that was not a hit."""
    return [(build["outcome"], build["reason"]) for build in machine.json("explain")["builds"]]


def wrong_entries(machine, **variables):
    """The entries whose binary is not what a fresh build of their recipe gives."""
    lines = expect(machine, program("fault_entries"), *machine.entries(), **variables).splitlines()
    assert len(lines) >= len(machine.entries())
    return [line for line in lines if not line.startswith("right ")]


@contextmanager
def running(machine, *command, **variables):
    """Starts an application under the shim, and kills it at the end of the block if it is still there."""
    with subprocess.Popen([str(word) for word in command], cwd=machine.work, text=True,
                          env=machine.environment(LD_PRELOAD=SHIM, **variables),
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()
    machine.wait(**variables)


def until_pause(process):
    lines = []
    while lines[-1:] != ["paused\n"]:
        lines.append(process.stdout.readline())
        assert lines[-1], process.stderr.read()
    return "".join(lines)


def until_stopped(process):
    assert os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED


def rest_of(process, timeout=120):
    """Lets it go on to its end, which must be a quiet one."""
    output, errors = process.communicate(timeout=timeout)
    assert (process.returncode, errors) == (0, "")
    return output


def assert_right_behind(machine, launcher, *steps, **variables):
    """Checks a run under the shim that is started by a launcher, itself without the shim."""
    done = machine.waited(*launcher, "env", f"LD_PRELOAD={SHIM}", STEPS, *steps, **variables)
    assert (done.stdout, done.stderr) == (expect(machine, STEPS, *steps), "")


def straced(machine, options, *command, **variables):
    """Runs an application under the shim and strace, and returns it and the lines of the trace."""
    trace = machine.root / "strace"
    # LeakSanitizer is itself a tracer.
    done = machine.waited("strace", "-o", trace, "-E", f"LD_PRELOAD={SHIM}", *options, *command,
                          LSAN_OPTIONS="detect_leaks=0", **variables)
    return done, trace.read_text().splitlines()
