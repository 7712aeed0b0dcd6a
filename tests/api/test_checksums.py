"""Cached code computes the same bits, also on a machine whose driver has never compiled it."""
from transcripts import API, EVERY_DRIVER, assert_all_hits, cases, compare

FLOATING_POINT = ["-cl-fast-relaxed-math", "-cl-mad-enable", "-cl-denorms-are-zero"]
PTX_COMPILER = ["-cl-opt-disable", "-cl-nv-maxrregcount=24", "-cl-nv-opt-level=1", "-cl-nv-verbose",
                "-cl-fp32-correctly-rounded-divide-sqrt", "-cl-std=CL3.0"]


@cases((EVERY_DRIVER, "checksums"),
       *(("pocl rusticl", "checksums", option, "math", "denormals") for option in FLOATING_POINT),
       *(("intel nvidia", "checksums", option) for option in FLOATING_POINT))
def test_bit_for_bit(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words, fresh_driver=driver != "pocl7"))


@cases(*(("nvidia", "checksums", option) for option in PTX_COMPILER),
       ("intel", "checksums", "-cl-opt-disable"))
def test_options_for_the_last_stage_of_the_compiler(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words, fresh_driver=True))


@cases(("nvidia", "checksums"),
       *(("nvidia", "checksums", "", *features.split()) for features in (
           "math denormals registers doubles offsets", "atomics memories", "images", "printing")))
def test_as_machine_code(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words))
    assert "loaded as machine code" in machine.log.read_text(), machine.log.read_text()


@cases(("nvidia", "checksums"))
def test_kept_as_ptx(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words, fresh_driver=True, CLSHIM_NATIVE="off"))


@cases(("intel nvidia", "checksums"))
def test_the_checksums_show_what_an_option_changes(machine, driver, words):
    said = [machine.use(driver).shimmed(API, *words, option).stdout
            for option in ("", "-cl-fast-relaxed-math", "-cl-denorms-are-zero")]
    assert len(set(said)) == 3 and "from the kernel: 3 text" in said[0]
