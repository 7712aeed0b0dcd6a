"""A process that never calls OpenCL cannot tell that the shim is there."""
import re
import sys

import pytest

from doorway import DOORS
from machine import SHIM

COMMANDS = {
    "ls": ["ls", "-l", "/usr"],
    "bash": ["bash", "-c", "exec 3< <(echo a); cat <&3 | tr a b; exec 3<&-; ls /proc/self/fd;"
             "(exit 3); echo $?"],
    "python3": [sys.executable, "-c", "import ctypes, os, ssl, subprocess; os.closerange(3, 1000);"
                "print(ctypes.CDLL(None).abs(-4), subprocess.check_output('echo x', shell=True))"],
    "make": ["make", "-j2", "-f", "/dev/null", "--eval", "all: ; @echo $(shell echo made)"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_everyday_programs_behave_as_always(machine, name):
    alone = machine.alone(*COMMANDS[name])
    before = sorted(machine.root.rglob("*"))
    shimmed = machine.shimmed(*COMMANDS[name], CLSHIM_TRACE="host", CLSHIM_POOL="not a switch", wait=False)
    assert alone.stdout and (shimmed.stdout, shimmed.stderr) == (alone.stdout, alone.stderr)
    assert sorted(machine.root.rglob("*")) == before


def test_no_thread_descriptor_library_or_signal_handler(machine):
    def state(run):
        said = (run("cat", "/proc/self/maps", "/proc/self/status", CLSHIM_TRACE="host").stdout +
                run("ls", "/proc/self/fd", CLSHIM_TRACE="host").stdout)
        return set(re.findall(r" (/\S+)$", said, re.M)) | set(
            re.findall(r"^(?:Threads|SigIgn|SigCgt):.*|^\d+$", said, re.M))

    assert state(machine.shimmed) ^ state(machine.alone) == {str(SHIM.resolve())}


def test_no_file_is_touched(machine):
    def touched(*preload):
        said = machine.alone("strace", "-f", "-e", "trace=%file,%network,%process", *preload, "true",
                             CLSHIM_TRACE="host").stderr
        return set(re.findall(r'^\w+\([^"]*"([^"]+)"', said, re.M)) | set(
            re.findall(r"^(socket|clone3?|v?fork)\(", said, re.M))

    extra = touched("-E", f"LD_PRELOAD={SHIM}") - touched()
    assert str(SHIM) in extra and extra <= {str(path) for path in (SHIM, *SHIM.parents)}


def test_the_environment_gains_only_opencl_layers(machine):
    alone, shimmed = (set(run("env").stdout.splitlines()) for run in (machine.alone, machine.shimmed))
    assert shimmed ^ alone == {f"LD_PRELOAD={SHIM}", f"OPENCL_LAYERS={SHIM}"}


@pytest.mark.parametrize("layers", [None, "another.so"])
def test_the_auxiliary_vector_still_lies_behind_the_environment(machine, layers):
    said = machine.shimmed(DOORS / "dlsym", "vector", "layers", OPENCL_LAYERS=layers).stdout
    assert said.startswith("found 2 in the vector\n") and said.endswith(f"{SHIM}\n")


def test_probes_find_no_opencl_and_rtld_next_means_the_caller(machine):
    alone = machine.alone(DOORS / "probe").stdout
    assert "weak: absent" in alone and "clBuildProgram in default: absent" in alone
    assert alone.endswith("first\nsecond\n")
    assert machine.shimmed(DOORS / "probe").stdout == alone


def test_the_shim_needs_only_libc_and_is_never_unloaded(machine):
    dynamic = machine.alone("readelf", "--dynamic", "--program-headers", "--wide", SHIM).stdout
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic))
    assert {name for name in needed if not name.startswith("ld-linux")} == {"libc.so.6"}
    assert "NODELETE" in dynamic and re.search(r"GNU_STACK.* RW ", dynamic)
    assert "GLIBC_PRIVATE" not in machine.alone("nm", "--dynamic", SHIM).stdout


def test_the_shim_exports_only_what_it_interposes(machine):
    listing = machine.alone("nm", "--dynamic", "--defined-only", "--with-symbol-versions", SHIM).stdout
    symbols = re.findall(r"^\w+ [^A] (\S+)$", listing, re.M)
    # One @ is a version that is not the default, which keeps probes from finding the function.
    opencl = {name for name in symbols if re.fullmatch(r"cl[A-Z]\w+@OPENCL_\d\.\d", name)}
    assert "clBuildProgram@OPENCL_1.0" in opencl
    assert {name.split("@")[0] for name in symbols if name not in opencl} == {
        "clGetLayerInfo", "clInitLayer", "clInitLayerWithProperties", "clDeinitLayer",
        "InitializeInjectionNvtx2",
        "dlsym", "close", "close_range", "closefrom", "chdir", "fchdir", "__asan_default_options"}
