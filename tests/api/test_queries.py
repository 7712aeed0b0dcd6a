"""Queries answer as the driver alone would, although a binary forgets much."""
from transcripts import API, EVERY_DRIVER, MOST_DRIVERS, assert_all_hits, cases, compare


@cases(("pocl pocl7 intel rusticl", "queries", "-cl-kernel-arg-info"), (MOST_DRIVERS, "queries"),
       ("pocl intel nvidia", "queries", "-DA=1  -w"), (MOST_DRIVERS, "warnings"))
def test_with_the_drivers_own_cache_gone(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words, fresh_driver=True))


@cases((EVERY_DRIVER, "references"))
def test_reference_counts(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words))


@cases(("pocl pocl7 nvidia", "invalid_calls"), ("intel rusticl", "invalid_calls", "harsh"))
def test_invalid_calls(machine, driver, words):
    assert compare(machine.use(driver), words)["hits"] > 0


@cases((EVERY_DRIVER, "save_binary", "binary"))
def test_the_binary_of_a_hit_loads_on_the_driver_alone(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words))
    machine.empty_driver_caches()
    assert machine.alone(API, "load_binary", "binary").stdout == "step_run(program) = 4\n" * 2
    if driver == "nvidia":
        assert b".entry k" in (machine.work / "binary").read_bytes(), "applications expect PTX"


@cases(("nvidia", "load_binary", "binary"))
def test_the_applications_own_ptx_hits(machine, driver, words):
    machine.use(driver).alone(API, "save_binary", "binary")
    assert_all_hits(machine, compare(machine, words))
    assert "loaded as machine code" in machine.log.read_text()


@cases(("pocl intel rusticl", "load_binary", "binary"))
def test_the_applications_own_binary_is_left_alone(machine, driver, words):
    machine.use(driver).alone(API, "save_binary", "binary")
    stats = compare(machine, words)
    assert stats["entries"] == 0 and stats["kernels_recycled"] == 1
