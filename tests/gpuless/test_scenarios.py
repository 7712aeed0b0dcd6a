"""The scenarios of tests/api on the drivers that GPUs have today, compared alone, cold and warm.

Only on Mesa 25 do kernels run. AMD's offline device has no queue, and Intel's leaves buffers as they were.
"""
from api.transcripts import assert_all_hits, cases, compare

ALL = "rusticl25 intel-gpu amd"
WITH_QUEUES = "rusticl25 intel-gpu"


@cases((ALL, "queries", "-cl-kernel-arg-info"), (ALL, "references"), (ALL, "warnings"),
       (ALL, "objects_reused"), (ALL, "save_binary", "binary"), (ALL, "retains"),
       (ALL, "header_edited_while_running"), (WITH_QUEUES, "compile_and_link"), (WITH_QUEUES, "all_kernels"),
       (WITH_QUEUES, "unset_arguments"), (WITH_QUEUES, "buffers_freed_on_time"),
       ("rusticl25 amd", "embedded_headers"), ("rusticl25 amd", "link_callbacks"),
       ("rusticl25 amd", "kernel_outlives_program"), ("amd", "rebuild"),
       ("rusticl25", "local_arguments"), ("rusticl25", "contexts_freed_on_time"), ("rusticl25", "il"),
       ("rusticl25", "checksums", "", "math"))
def test_every_build_hits(machine, driver, words):
    assert_all_hits(machine, compare(machine.use(driver), words))


@cases((ALL, "callbacks"), (ALL, "rebuild_that_fails"), (ALL, "rebuild_with_kernel_attached"),
       (WITH_QUEUES, "rebuild"), ("rusticl25", "invalid_calls"), ("amd", "library"),
       ("intel-gpu", "specialisation_constants"))
def test_failures_and_bypasses_among_hits(machine, driver, words):
    assert compare(machine.use(driver), words)["hits"] > 0


@cases(("rusticl25", "specialisation_constants"))
def test_a_binary_that_would_lose_its_constants(machine, driver, words):
    assert "binary-incomplete" in compare(machine.use(driver), words)["bypass_reasons"]
