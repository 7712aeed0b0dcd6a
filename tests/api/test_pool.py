"""A recycled kernel looks new."""
from transcripts import EVERY_DRIVER, MOST_DRIVERS, assert_all_hits, cases, compare


@cases((EVERY_DRIVER, "unset_arguments"), (MOST_DRIVERS, "retains"), (MOST_DRIVERS, "all_kernels"),
       (MOST_DRIVERS, "clones"), (MOST_DRIVERS, "many_arguments"), ("pocl intel nvidia", "many_kernels"),
       (MOST_DRIVERS, "kernels_in_threads"), (EVERY_DRIVER, "local_arguments"))
def test_recycled(machine, driver, words):
    stats = compare(machine.use(driver), words)
    assert_all_hits(machine, stats)
    assert stats["kernels_recycled"] > 0


@cases((EVERY_DRIVER, "launches_in_flight"))
def test_released_while_its_launch_waits(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words))


@cases(("pocl intel nvidia", "unset_arguments"), ("intel nvidia", "all_kernels"), ("intel nvidia", "clones"))
def test_the_pool_without_the_cache(machine, driver, words):
    stats = compare(machine.use(driver), words, CLSHIM_CACHE="off")
    assert stats["kernels_recycled"] > 0 and stats["hits"] == 0


@cases(("pocl intel nvidia", "kernel_outlives_program"), ("intel nvidia", "clones"))
def test_the_cache_without_the_pool(machine, driver, words):
    stats = compare(machine.use(driver), words, CLSHIM_POOL="off")
    assert_all_hits(machine, stats)
    assert stats["kernels_recycled"] == 0
