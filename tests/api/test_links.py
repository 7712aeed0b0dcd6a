"""clCompileProgram, clLinkProgram and SPIR-V."""
from transcripts import API, EVERY_DRIVER, MOST_DRIVERS, assert_all_hits, assert_same, cases, compare


@cases((EVERY_DRIVER, "compile_and_link"), (MOST_DRIVERS, "embedded_headers"),
       (MOST_DRIVERS, "objects_reused"),
       ("pocl intel nvidia", "compile_then_build"), (MOST_DRIVERS, "link_callbacks"),
       ("pocl7 intel", "il"), ("pocl7 intel", "specialisation_constants"))
def test_every_step_hits(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words))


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
