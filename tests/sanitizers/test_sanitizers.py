"""Builds everything with each sanitizer, and runs other tests on that build.

Reports go to files, so those of a worker count too, whose status and stderr nobody sees.
"""
import os
import subprocess
import sys

import pytest

from drivers import BUILD, ROOT

EVERYTHING = os.environ.get("CLSHIM_TEST_SANITIZE") == "all"

QUICK = ["unit", "faults/test_model.py", "faults/test_driver_faults.py",
         "faults/test_contention.py::test_threads_that_miss_together_compile_once",
         "faults/test_contention.py::test_threads_that_share_programs_and_pass_kernels_around",
         "faults/test_store_faults.py::test_a_damaged_entry_is_a_miss_and_is_replaced"]
ALL = ["unit", "faults", "scan", "fleet", "analysis", "api", "e2e"]
LEFT_OUT = [
    # A sanitizer has its own allocator, which holds freed memory back.
    "faults/test_memory.py",
    # And it makes system calls and files of its own.
    "faults/test_store_faults.py::test_a_second_build_in_a_process_does_not_touch_the_disk",
    "faults/test_store_faults.py::test_a_limit_on_file_size_does_not_kill_the_application",
]


def run(*command, **variables):
    done = subprocess.run(command, cwd=ROOT, env=os.environ | variables, text=True, errors="replace",
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.stdout[-20_000:] if done.returncode else ""


@pytest.mark.parametrize("folder, sanitizers", [("asan", "address,undefined"), ("tsan", "thread")],
                         ids=["address-and-undefined", "thread"])
def test_clean_under(tmp_path, folder, sanitizers):
    build, reports = BUILD / folder, tmp_path / "reports"
    reports.mkdir()
    target = "test-programs" if EVERYTHING else "sanitize-quick-programs"
    failure = run("make", "-s", f"-j{os.cpu_count()}", f"BUILD={build}", f"SANITIZE={sanitizers}",
                  "CFLAGS=-O1 -g -fno-omit-frame-pointer", target, MAKEFLAGS="")
    assert not failure, failure
    log = f"log_path={reports}/report"
    failure = run(sys.executable, "-B", "-m", "pytest", f"--basetemp={tmp_path}/t", "--tb=short",
                  *(f"tests/{name}" for name in (ALL if EVERYTHING else QUICK)),
                  *(f"--deselect={name}" for name in LEFT_OUT),
                  CLSHIM_BUILD=str(build), CLSHIM_TEST_SEEDS="30" if EVERYTHING else "6",
                  ASAN_OPTIONS=f"{log}:verify_asan_link_order=0:detect_stack_use_after_return=1",
                  UBSAN_OPTIONS=f"{log}:print_stacktrace=1", TSAN_OPTIONS=f"{log}:atexit_sleep_ms=0")
    found = "".join(path.read_text(errors="replace") for path in sorted(reports.iterdir())[:5])
    if found or failure:
        pytest.fail(found + failure, pytrace=False)
