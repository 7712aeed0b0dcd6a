"""clCompileProgram, clLinkProgram and SPIR-V."""
import pytest

from transcripts import API, EVERY_DRIVER, MOST_DRIVERS, assert_all_hits, assert_same, cases, compare


@cases((EVERY_DRIVER, "compile_and_link"), (MOST_DRIVERS, "embedded_headers"),
       (MOST_DRIVERS, "objects_reused"),
       ("pocl nvidia", "compile_then_build"), (MOST_DRIVERS, "link_callbacks"),
       ("pocl7 intel", "il"), ("pocl7", "specialisation_constants"))
def test_every_step_hits(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words))


@pytest.mark.needs("intel")
@pytest.mark.parametrize("scenario, witness", [
    ("compile_then_build", "pocl"),
    pytest.param("specialisation_constants", "pocl7", marks=pytest.mark.needs("pocl7"))])
def test_the_right_code_wins_where_intels_runtime_does_not_compile_again(machine, scenario, witness):
    def results(done):
        return [line for line in done.stdout.splitlines() if line.startswith("step_run")]

    right = results(machine.use(witness).alone(API, scenario))
    assert results(machine.use("intel").alone(API, scenario)) != right
    for _ in range(2):
        assert results(machine.shimmed(API, scenario)) == right
        stats = machine.stats()
    assert_all_hits(machine, stats)


@cases(("pocl intel nvidia", "library"))
def test_only_the_making_of_a_library_is_left_to_the_driver(machine, driver, words):
    stats = compare(machine.use(driver), words)
    assert stats["hits"] > 0 and stats["misses"] == 0
    assert list(stats["bypass_reasons"]) == ["library"]


@cases(("pocl", "links_that_fail"), ("intel rusticl", "links_that_fail", "harsh"),
       ("pocl intel rusticl", "wrong_step"), ("rusticl", "compile_then_build"),
       ("pocl intel", "failed_link_calls_back"))
def test_links_that_fail_among_hits(machine, driver, words):
    assert compare(machine.use(driver), words)["hits"] > 0


@cases(("pocl7 intel", "il_by_extension"))
def test_a_program_from_an_extension_function_can_be_rebuilt(machine, driver, words):
    compare(machine.use(driver), words)


@cases((MOST_DRIVERS, "compile_and_link"))
def test_a_cached_object_links_with_a_new_one(machine, driver, words):
    machine.use(driver).shimmed(API, *words, 1)
    machine.empty_driver_caches()
    shimmed = machine.shimmed(API, *words, 2)
    assert "step_run(program) = 2" in shimmed.stdout
    assert_same(machine.alone(API, *words, 2), shimmed, "half warm")
