"""Watches what a driver reads while it compiles, and lists what is neither keyed nor known to be harmless.

Without pytest, once `make` has run and build/tests/ has audit_builds, audit_key and libwatch.so:

    CLSHIM_TEST_NVIDIA=1 python3 tests/audit/audit.py nvidia
"""
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))
from drivers import BUILD, DRIVERS, invocation, own_caches  # noqa: E402
from harmless import HARMLESS, TRIED  # noqa: E402

BUILDS = BUILD / "tests/audit_builds"
CLSHIM = BUILD / "clshim"
# The drivers whose worker compiles, and what it makes of an executable's entry.
FINISHED_FORM = {"pocl": "binary", "pocl7": "binary", "nvidia": "native"}
CODE_FILES = ("pocl/**/*.so", "mesa/*/??/*", "cuda/?/?/*")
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


def watch_once(driver, folder, preload, command=(BUILDS,), **options):
    record, loaded = folder / "record", folder / "loaded"
    run(driver, folder, "env", f"LD_PRELOAD={preload} {BUILD}/tests/libwatch.so", f"TEST_WATCH={record}",
        "LD_DEBUG=files", f"LD_DEBUG_OUTPUT={loaded}", *command, **options)
    lines = [line.split("\t", 2) for line in record.read_text(errors="replace").splitlines()]
    record.unlink()
    # Of a program that the driver starts, only its name is noted.
    seen = {(kind, what) for program, kind, what in lines
            if (program == command[0].name) != (kind == "program")}
    for report in folder.glob("loaded.*"):
        text = report.read_text()
        report.unlink()
        if f"initialize program: {command[0]}" in text:
            seen |= {("file", path) for path in re.findall(r"calling init: (.+)", text)}
    return seen


def watch_worker(driver, folder):
    """What the worker reads as it takes PoCL's binaries, or makes machine code of a source's PTX and of the
    application's own. A library without the command beside it leaves its jobs to `clshim wait`."""
    cache = {"CLSHIM_CACHE_DIR": folder / "clshim"}
    run(driver, folder, BUILDS, LD_PRELOAD=shutil.copy(BUILD / "libclshim.so", folder), **cache)
    seen, idle = (watch_once(driver, folder, "", (CLSHIM, "wait"), **cache) for _ in range(2))
    entries = json.loads(run(driver, folder, CLSHIM, "list", "--json", **cache))["entries"]
    forms = [entry["form"] for entry in entries if entry["step"] != "compile"]
    assert forms == [FINISHED_FORM[driver]] * (3 if driver == "nvidia" else 2), entries
    return {(kind, name) for kind, name in seen - idle if not name.startswith(f"{folder}/clshim/")}


def watch(driver, folder):
    """{(kind, name)} of all that the driver read or looked for: variables, files and programs."""
    # Intel's GPU driver would bind its compiler straight to the C library, past the watcher.
    seen = watch_once(driver, folder, DRIVERS[driver].get("TEST_PRELOAD", ""), DisableDeepBind=1)
    if driver == "intel-gpu":
        # It runs here only with its debug keys on, which is a bypass. Without them it asks for few of these.
        seen = {(kind, name) for kind, name in seen if not DEBUG_KEY.fullmatch(name)}
        seen |= watch_once(driver, folder, "", check=False)
    if driver == "nvidia":
        # With its own cache on, it writes and reads the start-up kernels.
        for _ in range(2):
            seen |= watch_once(driver, folder, "", CUDA_CACHE_DISABLE="")
    if driver in FINISHED_FORM:
        seen |= watch_worker(driver, folder)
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


def compiled(driver, folder, part, variables):
    """{name: content} of the code in the driver's cache after a run that finds none, or None if it fails."""
    def take():
        # The files of rusticl's front end are never carried, and take long to make.
        files = {path: path.read_bytes() for pattern in CODE_FILES for path in folder.glob(pattern)}
        files = {path: content for path, content in files.items() if b"rusticl" not in content[:32]}
        for path in files:
            path.unlink()
        shutil.rmtree(folder / "cuda", ignore_errors=True)
        return files

    take()
    try:
        run(driver, folder, BUILDS, part, CUDA_CACHE_DISABLE="", **variables)
    except AssertionError:
        return None
    return take()


def values_to_try(driver, names):
    words = [word.partition("=") for drivers, text in TRIED.items() if driver in drivers.split()
             for word in text.split()]
    first = {name: next((word for word in words if fnmatchcase(name, word[0].lstrip("-"))), ("-", "", ""))
             for name in sorted(names)}
    return [(name, value or "1") for name, (pattern, _, value) in first.items() if pattern[0] != "-"]


def misleading(driver, folder, seen, part="launch", without=None):
    """The unkeyed variables under which a hit would give other code than the driver compiles.

    A carried file misleads only if it has the name that the driver looks for. NVIDIA's machine code has no
    such name, so there any change counts. `without` tries only the variable that it takes out of the key."""
    def search(settings):
        files = compiled(driver, folder, part, dict(settings))
        if files is not None and all(files.get(path) == content for path, content in usual.items()):
            return []
        if len(settings) > 1:
            return search(settings[:len(settings) // 2]) + search(settings[len(settings) // 2:])
        misleads = files is None or driver == "nvidia" or any(
            files.get(path, content) != content for path, content in usual.items())
        return [f"variable {name}" for name, _ in settings if misleads]

    names = [name for kind, name in seen - covered(driver, folder, seen, without)
             if kind == "variable" and without in (None, name)]
    settings = values_to_try(driver, names)
    if not settings:
        return []
    usual = compiled(driver, folder, part, {})
    assert usual and usual == compiled(driver, folder, part, {}), "the driver's code differs from run to run"
    return search(settings)


def audit(driver, folder, seen):
    gaps = unexplained(driver, folder, seen)
    # Mesa 25.0 keeps a database, which is not carried.
    for part in {"nvidia": ["context", "launch"], "rusticl25": []}.get(driver, ["launch"]):
        gaps += misleading(driver, folder, seen, part)
    return gaps


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        everything = watch(sys.argv[1], Path(scratch))
        gaps = audit(sys.argv[1], Path(scratch), everything)
    print(*gaps, f"{len(everything)} things read, {len(gaps)} unexplained", sep="\n")
    sys.exit(bool(gaps))
