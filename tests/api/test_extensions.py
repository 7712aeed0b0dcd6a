"""Shared memory, exec info and command buffers, which reach kernels past clSetKernelArg."""
from transcripts import EVERY_DRIVER, assert_all_hits, cases, compare


@cases(("pocl pocl7 intel", "svm"), ("pocl intel nvidia", "exec_info"), ("pocl7 intel", "usm"),
       ("pocl", "command_buffers"), ("pocl7 intel", "command_buffers", "harsh"),
       ("intel", "suggested_local_size"))
def test_recycled(machine, driver, words):
    stats = compare(machine.use(driver), words)
    assert_all_hits(machine, stats)
    assert stats["kernels_recycled"] > 0


@cases(("nvidia", "svm"))
def test_not_recycled_where_a_pointer_cannot_be_taken_back(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words))


@cases((EVERY_DRIVER, "extension_addresses"))
def test_no_extension_appears_or_disappears(machine, driver, words):
    compare(machine.use(driver), words)
