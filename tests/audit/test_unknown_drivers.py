"""What an unknown driver might use is in the key, or nothing is stored."""
import pytest

import fake
from drivers import BUILD
from machine import SHIM, program
from test_toolchains import HIT, MISS, last_build, library, outcome

SOURCE = '#include "v.h"\nkernel void k(global int *out) { out[0] = VALUE; }\n'


def meddled(machine, source=SOURCE, **variables):
    (machine.work / "v.h").write_text("#define VALUE 1\n")
    machine.shimmed(program("build_text"), source, "", LD_PRELOAD=f"{SHIM} {BUILD}/tests/libmeddle.so",
                    **variables)
    return last_build(machine)


@pytest.mark.parametrize("name", ["Board", "Intel(R) OpenCL NPU", "rusticl-next"])
def test_any_variable_is_in_the_key(machine, name):
    fake.use(machine, platform_name=name).driver["CLSHIM_KEY_ENV"] = None
    assert [outcome(machine, board_mode=value) for value in ("sesame", "b", "sesame", None)] == [
        MISS, MISS, HIT, MISS]
    assert "variable (any other) changed" in machine.clshim("explain").stdout
    assert not any(word in path.read_bytes() for path in machine.entries()
                   for word in (b"sesame", b"board_mode"))


def test_a_new_session_or_job_still_hits(machine):
    fake.use(machine).driver["CLSHIM_KEY_ENV"] = "-RUN_*"
    assert outcome(machine) == MISS
    assert outcome(machine, SLURM_JOB_ID=7, SSH_TTY="/dev/pts/3", HOSTNAME="b", SHLVL=2, RUN_NUMBER=2) == HIT


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_library_that_it_has_opened_is_in_the_key(machine, build_id):
    fake.use(machine)
    outcomes = []
    for revision in (1, 2):
        compiler = library(machine.root / "libcompiler.so", revision, f"-Wl,--build-id={build_id}")
        outcomes += [meddled(machine, TEST_OPEN_EARLY=compiler) for _ in range(2)]
    assert outcomes == [MISS, HIT, MISS, HIT]


@pytest.mark.parametrize("way", ["runs", "opens", "opens and closes"])
def test_a_compiler_that_appears_during_the_build_is_a_bypass(machine, way):
    compiler = library(machine.root / "libcompiler.so", 1)
    variables = {"runs": {"TEST_RUN": "true"}, "opens": {"TEST_OPEN": compiler},
                 "opens and closes": {"TEST_OPEN": compiler, "TEST_CLOSE": 1}}[way]
    assert meddled(fake.use(machine), **variables) == "bypass, unknown-compiler"
    assert not machine.entries()
    assert [meddled(fake.pose(machine, "intel"), **variables) for _ in range(2)] == [MISS, HIT]


def test_a_header_that_is_found_nowhere_may_be_in_a_folder_of_its_own(machine):
    source = "#ifdef BOARD\n#include <board.h>\n#endif\n" + SOURCE
    assert meddled(fake.use(machine), source) == "bypass, header-not-found: board.h"
    assert meddled(machine, source.replace("BOARD", "__cplusplus")) == MISS
    assert meddled(fake.pose(machine, "intel"), source) == MISS
