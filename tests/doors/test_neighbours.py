"""Other preloads, layers and sanitizers in the process."""
import shutil

import pytest

from doorway import DOORS, counts, expected, handled_once
from drivers import ROOT
from machine import CLSHIM, SHIM, on

INTERPOSER, LAYER = DOORS / "interposer.so", DOORS / "layer.so"
EVERY_CALL = ["build"] + ["create", "launch"] * 3


def calls_seen(machine, *command, **variables):
    """What the neighbour reports in a cold and a warm run, and the warm run's output."""
    seen = []
    for wanted in (expected(misses=1), expected(hits=1)):
        done = machine.shimmed(*command, **variables)
        assert "2\n4\n6\n" in done.stdout and counts(machine) == wanted
        seen.append(done.stderr.split())
    return seen, done.stdout


def test_an_interposer_before_us_sees_just_the_applications_calls(machine):
    seen, _ = calls_seen(machine, DOORS / "linked", LD_PRELOAD=f"{INTERPOSER}:{SHIM}")
    assert seen == [EVERY_CALL, EVERY_CALL]


@pytest.mark.parametrize("program", ["linked-without-versions", "sealed-without-versions"])
def test_it_does_so_on_a_boards_library_too(machine, program):
    seen, _ = calls_seen(machine, DOORS / program, LD_PRELOAD=f"{INTERPOSER}:{SHIM}",
                         LD_LIBRARY_PATH=DOORS / "unversioned")
    assert seen == [EVERY_CALL, EVERY_CALL]


@pytest.mark.parametrize("disable", ["on", "off"])
def test_a_hook_on_dlsym_after_us_keeps_its_look_ups(machine, disable):
    both = {"LD_PRELOAD": f"{SHIM}:{DOORS}/hook.so", "CLSHIM_DISABLE": disable}
    assert machine.shimmed(DOORS / "host", DOORS / "plugin.so", **both).stdout == "the hook's job\n"
    assert machine.shimmed(DOORS / "dlsym", **both).stderr == "finish\n" * 3
    assert counts(machine) == (expected(misses=1) if disable == "off" else expected(recycled=0))


@pytest.fixture
def other(machine):
    """The shim of a second installation."""
    shutil.copy(CLSHIM, machine.home)
    return shutil.copy(SHIM, machine.home)


@pytest.mark.parametrize("way", ["linked", "dlsym"])
@pytest.mark.parametrize("preloads, layers", [("{0}:{1}", ""), ("{0}", "{1}"), ("", "{0}:{1}")])
def test_of_two_installations_one_does_the_work(machine, other, way, preloads, layers):
    handled_once(machine, DOORS / way, shim={"LD_PRELOAD": preloads.format(SHIM, other),
                                             "OPENCL_LAYERS": layers.format(SHIM, other)})


def test_run_takes_the_place_of_another_installation(machine, other):
    said = machine.clshim("run", "printenv", "LD_PRELOAD", "OPENCL_LAYERS",
                          LD_PRELOAD=f"{other} {INTERPOSER}", OPENCL_LAYERS=f"{other}:{LAYER}").stdout
    assert said.split() == [f"{SHIM}:{INTERPOSER}", f"{LAYER}:{SHIM}"]


def test_an_interposer_after_us_is_not_skipped(machine):
    seen, _ = calls_seen(machine, DOORS / "linked", LD_PRELOAD=f"{SHIM}:{INTERPOSER}")
    for calls in seen:
        assert calls.count("launch") == 3 and "build" in calls and "create" in calls


@on("pocl", "intel")
@pytest.mark.parametrize("way", [[DOORS / "linked"], [DOORS / "host", "deepbind", DOORS / "plugin.so"]],
                         ids=["linked", "deepbind"])
def test_the_users_layer_still_sees_each_launch_once(machine, driver, way):
    seen, _ = calls_seen(machine.use(driver), *way, OPENCL_LAYERS=LAYER)
    for calls in seen:
        assert calls.count("launch") == 3 and "build" in calls


@pytest.mark.parametrize("layers", [f"{LAYER}:{SHIM}", f"{SHIM}:{LAYER}"], ids=["last", "first"])
def test_as_one_of_two_layers(machine, layers):
    seen, _ = calls_seen(machine, DOORS / "linked", LD_PRELOAD=None, OPENCL_LAYERS=layers)
    assert [calls.count("launch") for calls in seen] == [3, 3]


@on("pocl", "intel")
@pytest.mark.parametrize("way", ["linked", "dlsym"])
def test_opencl_layers_is_whole_afterwards_and_does_not_grow(machine, driver, way):
    """ocl-icd cuts the variable at its first colon, which would take a layer from every child process."""
    _, said = calls_seen(machine.use(driver), "env", "env", DOORS / way, "layers", "job", "layers",
                         OPENCL_LAYERS=LAYER)
    assert [line for line in said.splitlines() if "=" in line] == [f"OPENCL_LAYERS={LAYER}:{SHIM}"] * 2


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("way", ["-lOpenCL", "-DVIA_DLSYM"])
@pytest.mark.slow
def test_an_application_built_with_address_sanitizer(machine, compiler, way):
    sources = [ROOT / "tests/doors/fixtures" / name for name in ("main.c", "job.c")]
    machine.alone(compiler, "-fsanitize=address", "-D_GNU_SOURCE", f"-I{ROOT}", *sources, way,
                  "-ldl", "-o", "app")
    # PoCL's compiler leaks.
    handled_once(machine, "./app", ASAN_OPTIONS="detect_leaks=0")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.slow
def test_address_sanitizer_still_finds_faults(machine, compiler):
    source = "#include <stdlib.h>\nint main(void) { char *p = malloc(1); free(p); return *p; }"
    machine.alone(compiler, "-fsanitize=address", "-w", "-xc", "-", "-o", "faulty", input=source)
    assert "heap-use-after-free" in machine.shimmed("./faulty", status=1, ASAN_OPTIONS=None).stderr


@pytest.mark.slow
def test_address_sanitizer_with_the_applications_own_defaults(machine):
    source = 'const char *__asan_default_options(void) { return "exitcode=9"; } int main(void) { return 7; }'
    machine.alone("gcc", "-fsanitize=address", "-xc", "-", "-o", "app", input=source)
    for options in None, "detect_leaks=0":
        machine.clshim("run", "./app", status=7, ASAN_OPTIONS=options)
