"""Several devices, some of them, and parts of one."""
from transcripts import assert_all_hits, cases, compare

UNLIKE = {"pocl": "basic pthread", "pocl7": "cpu-minimal cpu"}


@cases(("pocl pocl7", "two_devices"), ("pocl", "one_device_of_two"))
def test_unlike_devices(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words, POCL_DEVICES=UNLIKE[driver]))


@cases(("pocl", "two_devices"), ("pocl", "one_device_of_two"))
def test_equal_devices(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words, POCL_DEVICES="pthread pthread"))


@cases(("pocl", "one_device_after_the_other"))
def test_a_second_build_for_another_device(machine, driver, words):
    assert compare(machine.use(driver), words, POCL_DEVICES=UNLIKE[driver])["hits"] > 0


@cases(("pocl pocl7 intel", "sub_devices"))
def test_sub_devices(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words))
