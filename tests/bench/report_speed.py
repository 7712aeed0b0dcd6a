"""How fast and in how much memory `clshim report` reads a large trace. Usage: report_speed.py [EVENTS]"""
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
from drivers import BUILD  # noqa: E402


def run(*command):
    """The seconds that a command took, and its peak memory in MiB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    peak = 0
    # The kernel's own count for a child starts at its parent's size, which may be the larger.
    while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
        peak = int(status[0]) if status else peak
        time.sleep(0.005)
    seconds = time.perf_counter() - start
    if process.wait() != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return seconds, peak / 1024


def measure(scratch: Path, events: int) -> dict:
    """The trace takes about 100 bytes an event under `scratch`, and is removed afterwards."""
    trace, page = scratch / "large-trace", scratch / "large-trace.html"
    try:
        subprocess.run([sys.executable, "-B", HERE / "synthetic_trace.py", trace, str(events)], check=True)
        babeltrace_s, _ = run("babeltrace2", "-o", "dummy", trace)
        report_s, peak_mib = run(BUILD / "clshim", "report", trace, "--html", page)
    finally:
        shutil.rmtree(trace, ignore_errors=True)
    return {"report_s": report_s, "babeltrace_s": babeltrace_s, "peak_mib": peak_mib,
            "html_bytes": page.stat().st_size}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(measure(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 10_000_000)))
