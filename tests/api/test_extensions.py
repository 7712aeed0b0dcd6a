"""Shared memory, exec info and command buffers, which reach kernels past clSetKernelArg."""
from transcripts import EVERY_DRIVER, assert_all_hits, cases, compare


@cases(("pocl intel nvidia", "exec_info"), ("pocl7 intel", "usm"),
       ("pocl", "command_buffers"), ("pocl7 intel", "command_buffers", "harsh"),
       ("intel", "suggested_local_size"))
def test_recycled(machine, driver, words):
    stats = compare(machine.use(driver), words)
    assert_all_hits(machine, stats)
    assert stats["kernels_recycled"] > 0


@cases(("pocl pocl7 intel nvidia", "svm"))
def test_a_kernel_that_took_a_pointer_is_recycled_only_if_it_can_take_a_buffer_again(machine, driver, words):
    """Six kernels are created in turn, and the first, third and fifth take a pointer. On NVIDIA those cannot
    be used again, so only the third and the fifth come from the pool."""
    stats = compare(machine.use(driver), words)
    assert_all_hits(machine, stats)
    assert stats["kernels_recycled"] == (2 if driver == "nvidia" else 5)


@cases((EVERY_DRIVER, "extension_addresses"))
def test_no_extension_appears_or_disappears(machine, driver, words):
    compare(machine.use(driver), words)
