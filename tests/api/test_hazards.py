"""Where a driver's binary, its own cache or one of its queries goes wrong, the shim does not."""
from transcripts import API, assert_all_hits, cases, compare


@cases(("intel rusticl25 nvidia", "long_kernel_names"), ("pocl intel rusticl rusticl25", "no_kernels"),
       ("intel rusticl25 nvidia", "uneven_groups_after_a_link", "-cl-std=CL3.0"),
       ("intel-gpu", "uneven_groups_after_a_link", "-cl-std=CL1.2"))
def test_hits_all_the_same(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words))


@cases(("intel-gpu", "uneven_groups_after_a_link", "-cl-std=CL2.0"))
def test_a_link_whose_binary_forgets_the_language_is_left_to_the_driver(machine, driver, words):
    stats = compare(machine.use(driver), words)
    assert (stats["hits"], stats["bypass_reasons"]) == (1, {"binary-incomplete": 1})


@cases(("rusticl rusticl25 nvidia", "header_without_a_folder"))
def test_the_drivers_own_cache_does_not_put_old_code_into_a_new_entry(machine, driver, words):
    header = machine.work / "value.h"
    command = (API, *words, header, "-DUNUSED=1")
    header.write_text("#define VALUE 1\n")
    expected = machine.use(driver).alone(*command, CUDA_CACHE_DISABLE=None).stdout
    assert expected.startswith("1 [")
    assert machine.shimmed(*command, CUDA_CACHE_DISABLE=None).stdout == expected
    header.write_text("#define VALUE 2\n")
    assert machine.shimmed(*command, CUDA_CACHE_DISABLE=None).stdout == "2" + expected[1:]
    machine.empty_driver_caches()
    machine.stats()
    assert machine.shimmed(*command, CUDA_CACHE_DISABLE=None).stdout == "2" + expected[1:]
    assert_all_hits(machine, machine.stats())
