"""Each kind of thing that a compiler reads changes the key, or is a bypass that names it."""
import shutil
import subprocess
from pathlib import Path

import pytest

import fake
from machine import SHIM, on, program

API = program("api")
STEPS = program("fault_steps")
KERNEL = "#ifndef VALUE\n#define VALUE 0\n#endif\nkernel void k(global int *out) { out[0] = VALUE; }\n"


def last_build(machine):
    """The outcome of the last build in the log, with its reason and detail."""
    line = [line for line in machine.log.read_text().splitlines() if " build: " in line][-1]
    return line.split(" build: ")[1].split(", key ")[0].rsplit(" in ", 1)[0]


def outcome(machine, **variables):
    machine.shimmed(STEPS, 1, **variables)
    return last_build(machine)


def result(machine, **variables):
    """What a real kernel stored, and the outcome of its build."""
    (machine.work / "k.cl").write_text(KERNEL)
    return int(machine.shimmed(API, "file", "k.cl", **variables).stdout), last_build(machine)


MISS, HIT = "miss, absent", "hit"


@pytest.mark.parametrize("pose, name", [
    ("intel-gpu", "ONEAPI_PVC_SEND_WAR_WA"), ("intel-gpu", "EnableLEO"),
    ("intel-gpu", "IGC_ForceOCLSIMDWidth"), ("intel-gpu", "NEO_OCL_EnableLEO"),
    ("amd", "AMD_GPU_FORCE_SINGLE_FP_DENORM"), ("intel", "CL_CONFIG_LTO_PM"),
    ("rusticl25", "AMD_DEBUG"), ("rusticl25", "ACO_DEBUG"), ("rusticl22", "INTEL_SIMD_DEBUG"),
    ("unknown", "POCL_WORK_GROUP_METHOD")])
def test_a_variable_is_in_the_key(machine, pose, name):
    fake.pose(machine, pose)
    assert [outcome(machine, **{name: value}) for value in (0, 1, 0, None)] == [MISS, MISS, HIT, MISS]


@pytest.mark.parametrize("pose, name, reason", [
    ("intel", "CL_CONFIG_DUMP_IR_AFTER_OPTIMIZER", "side-effect"),
    ("intel-gpu", "IGC_ShaderDumpEnable", "side-effect"),
    ("amd", "AMD_COMGR_SAVE_TEMPS", "side-effect"),
    ("pocl", "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES", "side-effect"),
    ("rusticl25", "CLC_DEBUG", "side-effect"),
    ("amd", "OCL_STUB_PROGRAMS", "driver-variable"),
    ("intel-gpu", "NEOReadDebugKeys", "driver-variable")])
def test_a_variable_is_a_bypass_unless_it_is_off(machine, pose, name, reason):
    fake.pose(machine, pose)
    assert [outcome(machine, **{name: 0}) for _ in range(2)] == [MISS, HIT]
    assert outcome(machine, **{name: 1}) == f"bypass, {reason}: {name}"


@pytest.mark.parametrize("pose, name", [("intel", "cl.cfg"), ("rusticl22", "opencl-c-base.h")])
def test_a_file_that_replaces_the_drivers_own_is_a_bypass(machine, pose, name):
    assert outcome(fake.pose(machine, pose)) == MISS
    (machine.work / name).touch()
    assert outcome(machine) == f"bypass, driver-variable: {name}"


@pytest.mark.parametrize("pose", ["intel-gpu", "unknown"])
def test_no_value_is_stored_for_its_prefix_alone(machine, pose):
    fake.pose(machine, pose)
    secrets = dict.fromkeys(["NEO4J_PASSWORD", "NEO_API_KEY", "IGC_TOKEN"], "open sesame")
    assert outcome(machine, **secrets) == MISS
    assert outcome(machine, **secrets | {"NEO4J_PASSWORD": "other"}) == HIT
    assert outcome(machine, **secrets | {"IGC_TOKEN": "other"}) == MISS
    assert "variable IGC_TOKEN changed" in machine.clshim("explain").stdout
    assert not any(b"sesame" in path.read_bytes() for path in machine.cache.rglob("*") if path.is_file())


def library(path, revision, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", "-shared", "-nostdlib", "-fPIC", "-Wl,--no-as-needed", f"-Wl,-soname,{path.name}",
                    "-o", path, *flags, "-x", "c", "-"],
                   input=f"int revision = {revision};", text=True, check=True)
    return path


def install_bare(machine, pose):
    """The fake driver, in a folder without the stand-ins for other drivers' files."""
    folder = machine.root / "driver"
    folder.mkdir()
    for name in ("libfake.so", "libfakecc.so"):
        shutil.copy(fake.LIBRARY.parent / name, folder)
    fake.pose(machine, pose, library=folder / "libfake.so")
    return folder


@pytest.mark.parametrize("pose, missing", [
    ("amd", "libamd_comgr.so.2"), ("nvidia", "libnvidia-nvvm.so.4"), ("pocl", "include/*.h"),
    ("intel", "cl.cfg")])
def test_a_missing_companion_is_a_bypass(machine, pose, missing):
    install_bare(machine, pose)
    assert outcome(machine).startswith(f"bypass, companion-missing: {missing}")


def test_companions_and_their_own_libraries_are_found_as_the_dynamic_linker_would(machine):
    install_bare(machine, "amd")
    first, second, foreign = (machine.root / name for name in ("first", "second", "foreign"))
    inner = library(second / "private/libinner.so", 1)
    library(second / "libamd_comgr.so.3", 1, inner, "-Wl,-rpath,$ORIGIN/private")
    for_another_processor = bytearray(library(foreign / "libamd_comgr.so.3", 3).read_bytes())
    for_another_processor[18] ^= 1
    (foreign / "libamd_comgr.so.3").write_bytes(for_another_processor)
    assert outcome(machine, LD_LIBRARY_PATH=second) == MISS
    machine.driver["LD_LIBRARY_PATH"] = f"{foreign}:{first}:{second}"
    assert outcome(machine) == HIT
    library(inner, 2)
    assert outcome(machine) == MISS
    inner.unlink()
    assert outcome(machine) == "bypass, companion-missing: libinner.so"
    library(first / "libamd_comgr.so.3", 2)
    assert outcome(machine) == MISS


def test_a_companion_that_only_ldconfig_knows_is_in_the_key(machine):
    install_bare(machine, "amd")
    local, index = machine.root / "local", machine.root / "ld.so.cache"

    def with_index(**variables):
        machine.waited("unshare", "--mount", "--map-root-user", "sh", "-ec",
                       'mount --bind "$0" /etc/ld.so.cache; exec env "$@"', index,
                       f"LD_PRELOAD={SHIM}", STEPS, 1, **variables)
        return last_build(machine)

    library(local / "libamd_comgr.so.3", 1)
    machine.alone("/sbin/ldconfig", "-X", "-i", "-C", index, local)
    assert [with_index(), with_index()] == [MISS, HIT]
    other = library(machine.root / "other/libamd_comgr.so.3", 2)
    assert with_index(LD_LIBRARY_PATH=other.parent) == MISS
    library(local / "libamd_comgr.so.3", 2)
    assert with_index() == HIT


def test_a_dump_that_the_drivers_own_settings_ask_for_is_a_bypass(machine):
    folder = install_bare(machine, "intel")
    for bundled in fake.LIBRARY.parent.glob("cl*.rtl"):
        shutil.copy(bundled, folder)
    (folder / "cl.cfg").write_text("# CL_CONFIG_DUMP_ASM = True\r\nCL_CONFIG_DUMP_BIN = False\r\n")
    assert outcome(machine) == MISS
    (folder / "cl.cfg").write_text("CL_CONFIG_USE_VTUNE = True\r\n  CL_CONFIG_DUMP_BIN=True\r\n")
    assert outcome(machine) == "bypass, side-effect: CL_CONFIG_DUMP_BIN in the driver's settings"


@pytest.mark.parametrize("pose, name", [("intel", "clbltfnz0.rtl"), ("pocl", "share/pocl/kernel-fake.bc")])
def test_built_in_functions_are_in_the_key(machine, pose, name):
    folder = install_bare(machine, pose)
    shutil.copytree(fake.LIBRARY.parent / "share", folder / "share")
    for bundled in fake.LIBRARY.parent.glob("cl*.[cr][ft][gl]"):
        shutil.copy(bundled, folder)
    outcomes = []
    # Large enough for its digest to be remembered.
    for filling in b"aba":
        (folder / name).write_bytes(bytes([filling]) * (2 << 20))
        outcomes.append(outcome(machine))
    assert outcomes == [MISS, MISS, HIT]


@on("pocl")
def test_a_patch_to_pocls_own_header_is_noticed(machine, driver):
    original = next(Path("/usr/lib").glob("*/libpocl.so.2"))
    lib, share = machine.root / "lib", machine.root / "share/pocl"
    folder = lib / original.parent.name
    shutil.copytree(original.parent / "pocl", folder / "pocl")
    shutil.copytree("/usr/share/pocl/include", share / "include")
    for functions in Path("/usr/share/pocl").glob("*.bc"):
        (share / functions.name).symlink_to(functions)
    copy = {"OCL_ICD_VENDORS": shutil.copy(original, folder)}
    assert result(machine.use(driver)) == (0, MISS)
    assert result(machine, **copy) == (0, HIT)
    with open(share / "include/_kernel.h", "a") as header:
        header.write("#define VALUE 7\n")
    assert result(machine, **copy) == (7, MISS)


@on("intel")
def test_intels_options_from_a_variable(machine, driver):
    machine.use(driver)
    runs = [result(machine, OPENCL_PROGRAM_COMPILE_OPTIONS=f"-DVALUE={value}") for value in (1, 2, 1)]
    assert runs == [(1, MISS), (2, MISS), (1, HIT)]


@on("intel")
def test_intels_dump_is_written_by_each_run(machine, driver):
    for _ in range(2):
        _, build = result(machine.use(driver), CL_CONFIG_DUMP_ASM="True")
        assert build == "bypass, side-effect: CL_CONFIG_DUMP_ASM"
        dump, = machine.work.glob("*.s")
        dump.unlink()


@on("intel")
def test_processes_that_fill_an_empty_cache_while_the_driver_is_read_compile_once(machine, driver):
    (machine.work / "k.cl").write_text(KERNEL)
    machine.use(driver).shimmed("sh", "-c", 'for i in 1 2 3; do "$0" file k.cl & done; wait', API)
    stats = machine.stats()
    assert (stats["misses"], stats["hits"], stats["entries"]) == (1, 2, 1)
    shutil.rmtree(machine.cache / "drivers")
    assert result(machine) == (0, HIT)
