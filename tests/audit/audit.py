"""Watches what a driver reads while it compiles, and lists what is neither keyed nor known to be harmless.

Without pytest, once build/tests/ has audit_builds, audit_key and libwatch.so:

    CLSHIM_TEST_NVIDIA=1 python3 tests/audit/audit.py nvidia
"""
import os
import re
import subprocess
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))
from drivers import BUILD, DRIVERS, invocation, own_caches  # noqa: E402
from harmless import HARMLESS  # noqa: E402

BUILDS = BUILD / "tests/audit_builds"
DEBUG_KEY = re.compile(r"(?!IGC_|NEO_)[A-Z]\w*[a-z]\w*")
AMD_FLAG = re.compile(r"^(?:AMD|GPU|OCL|OPENCL|CL_KHR)_[A-Z\d_]+$", re.M)


def run(driver, folder, *command, input="", check=True, **changes):
    inherited = {name: value for name, value in os.environ.items() if name == "PATH" or "SAN_OPTIONS" in name}
    scratch = {"HOME": folder, "TMPDIR": folder} | own_caches(folder)
    variables = {name: str(value) for name, value in (inherited | scratch | DRIVERS[driver] | changes).items()
                 if value}
    done = subprocess.run(**invocation(command, variables), cwd=folder, input=input, capture_output=True,
                          text=True, timeout=300)
    assert not check or done.returncode == 0, done.stderr
    return done.stdout


def real(driver, folder, paths):
    """Paths without links, as they are where the driver runs."""
    return set(run(driver, folder, "realpath", "-m", "--", *paths).splitlines())


def watch_once(driver, folder, preload, **options):
    record, loaded = folder / "record", folder / "loaded"
    run(driver, folder, "env", f"LD_PRELOAD={preload} {BUILD}/tests/libwatch.so", f"TEST_WATCH={record}",
        "LD_DEBUG=files", f"LD_DEBUG_OUTPUT={loaded}", BUILDS, **options)
    lines = [line.split("\t", 2) for line in record.read_text(errors="replace").splitlines()]
    record.unlink()
    # Of a program that the driver starts, only its name is noted.
    seen = {(kind, what) for program, kind, what in lines if (program == BUILDS.name) != (kind == "program")}
    for report in folder.glob("loaded.*"):
        text = report.read_text()
        report.unlink()
        if f"initialize program: {BUILDS}" in text:
            seen |= {("file", path) for path in re.findall(r"calling init: (.+)", text)}
    return seen


def watch(driver, folder):
    """{(kind, name)} of all that the driver read or looked for: variables, files and programs."""
    # Intel's GPU driver would bind its compiler straight to the C library, past the watcher.
    seen = watch_once(driver, folder, DRIVERS[driver].get("TEST_PRELOAD", ""), DisableDeepBind=1)
    if driver == "intel-gpu":
        # It runs here only with its debug keys on, which is a bypass. Without them it asks for few of these.
        seen = {(kind, name) for kind, name in seen if not DEBUG_KEY.fullmatch(name)}
        seen |= watch_once(driver, folder, "", check=False)
    paths = {name for kind, name in seen if kind in ("file", "absent")}
    files = real(driver, folder, paths)
    if driver == "amd":
        # It reads its flags out of `environ`, where no one can watch, so take their names from its library.
        text = run(driver, folder, "strings", *(path for path in files if "libamdocl64" in path))
        seen |= {("variable", name) for name in AMD_FLAG.findall(text)}
    return {item for item in seen if item[1] not in paths} | {("file", path) for path in files}


def covered(driver, folder, seen, without=None):
    """What the shim says that it keys, or bypasses the cache for."""
    answer = run(driver, folder, BUILD / "tests/audit_key", *filter(None, [without]),
                 input="\n".join(name for kind, name in seen if kind == "variable"))
    items = {tuple(line.split("\t")) for line in answer.splitlines()}
    files = real(driver, folder, [name for kind, name in items if kind == "file"])
    return items | {("file", path) for path in files}


def is_harmless(driver, folder, kind, name):
    name = name.replace(f"{folder.resolve()}/", "~/")
    return any(fnmatchcase(name, pattern) for drivers, listed_kind, patterns, _ in HARMLESS
               if listed_kind == kind and (drivers == "all" or driver in drivers.split())
               for pattern in patterns.split())


def unexplained(driver, folder, seen, without=None):
    return sorted(f"{kind} {name}" for kind, name in seen - covered(driver, folder, seen, without)
                  if not is_harmless(driver, folder, kind, name))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        everything = watch(sys.argv[1], Path(scratch))
        gaps = unexplained(sys.argv[1], Path(scratch), everything)
    print(*gaps, f"{len(everything)} things read, {len(gaps)} unexplained", sep="\n")
    sys.exit(bool(gaps))
