"""clBuildProgram: a hit cannot be told from a compile."""
from transcripts import EVERY_DRIVER, MOST_DRIVERS, assert_all_hits, cases, compare


@cases((MOST_DRIVERS, "source_in_pieces"), ("pocl intel nvidia", "rebuild"), (MOST_DRIVERS, "two_contexts"),
       (MOST_DRIVERS, "callback_uses_the_program"), (MOST_DRIVERS, "builds_in_threads"),
       (MOST_DRIVERS, "twin_programs"), ("pocl7 intel", "program_scope_variables"),
       ("nvidia", "program_scope_variables", "-cl-std=CL2.0"))
def test_every_build_hits(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words))


@cases((EVERY_DRIVER, "rebuild_with_kernel_attached"), (MOST_DRIVERS, "rebuild_that_fails"),
       (MOST_DRIVERS, "callbacks"), ("pocl", "rebuild_as_a_launch_ends"))
def test_builds_that_fail_among_hits(machine, driver, words):
    assert compare(machine.use(driver), words)["hits"] > 0


@cases(("rusticl", "rebuild"))
def test_a_driver_that_adds_each_builds_kernels_to_the_last(machine, driver, words):
    stats = compare(machine.use(driver), words)
    assert (stats["hits"], stats["bypass_reasons"]) == (1, {"rebuilt": 3})


@cases(("pocl pocl7", "twin_programs"))
def test_without_pocls_own_cache(machine, driver, words):
    """PoCL then deletes a program's folder with the program, and two from one binary would share it."""
    assert compare(machine.use(driver), words, POCL_KERNEL_CACHE=0)["hits"] > 0
