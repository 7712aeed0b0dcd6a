"""Other preloads, layers and sanitizers in the process."""
import pytest

from doorway import DOORS, counts, expected, handled_once
from drivers import ROOT
from machine import SHIM, on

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
