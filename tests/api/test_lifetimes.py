"""Neither a stand-in nor a parked kernel keeps anything alive, and neither dies early."""
from transcripts import EVERY_DRIVER, MOST_DRIVERS, assert_all_hits, cases, compare


@cases((MOST_DRIVERS, "buffers_freed_on_time"), (EVERY_DRIVER, "contexts_freed_on_time"),
       (MOST_DRIVERS, "handles_reused"), (MOST_DRIVERS, "nothing_released"))
def test_with_recycled_kernels(machine, driver, words):
    stats = compare(machine.use(driver), words)
    assert_all_hits(machine, stats)
    assert stats["kernels_recycled"] > 0


@cases((MOST_DRIVERS, "images_freed_on_time"), ("intel", "kernel_outlives_program"),
       ("pocl pocl7 rusticl nvidia", "kernel_outlives_program", "harsh"))
def test_where_a_kernel_may_be_unfit_to_recycle(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words))
