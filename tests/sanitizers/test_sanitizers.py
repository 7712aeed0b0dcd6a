"""Builds everything with each sanitizer, and runs other tests on that build.

Reports go to files, so those of a worker count too, whose status and stderr nobody sees.
"""
import os
import re
import shutil
import subprocess
import sys

import pytest

from drivers import BUILD, ROOT
from lttng_daemon import unprivileged_folder

EVERYTHING = os.environ.get("CLSHIM_TEST_SANITIZE") == "all"
# `make sanitize` takes the runs in turn, since two share a build, and spreads each over the processors.
JOBS = os.environ.get("CLSHIM_TEST_JOBS", "0")
SANITIZERS = {"asan": "address,undefined", "tsan": "thread"}

QUICK = ["unit", "search/test_model.py", "program/test_driver_faults.py",
         "program/test_contention.py::test_threads_that_miss_together_compile_once",
         "program/test_contention.py::test_threads_that_share_programs_and_pass_kernels_around",
         "store/test_store_faults.py::test_a_damaged_entry_is_a_miss_and_is_replaced"]
ON_THE_FAKE_DRIVER = ["unit", "program", "store", "fleet", "search/test_model.py", "pools/test_kernels.py",
                      "pools/test_buffer_memory.py", "worker/test_machine_code.py", "worker/test_start_up.py",
                      "scan/test_against_clang.py", "scan/test_macro_names.py"]
# Real drivers leak, and are not instrumented, so the thread sanitizer cannot see how they synchronise.
ON_REAL_DRIVERS = ["api", "doors", "command", "worker", "tracing", "analysis", "scan",
                   "ahead", "backends", "pools/test_buffers.py"]
# Parts of test names.
LEFT_OUT = [
    # A sanitizer has its own allocator, which holds freed memory back.
    "test_memory.py", "goes_back_to_the_system",
    # A child that is forked while another thread allocates finds that allocator locked.
    "forked_children_neither_hang",
    # It calls dlsym before it can serve an instrumented hook.
    "a_hook_on_dlsym_after_us",
    # It has system calls, files and libraries of its own.
    "a_second_build_in_a_process_does_not_touch_the_disk", "a_limit_on_file_size_does_not_kill",
    "test_bystanders.py", "test_system_calls.py",
    # It needs a larger stack, and delivers signals in its own way.
    "on_a_small_stack", "exit_from_a_signal_handler", "a_fiber_without", "a_driver_that_crashes_fails_one",
    # It cannot be loaded late, beside another compiler's, or with RTLD_DEEPBIND.
    "test_real_nodes.py", "python_ctypes", "(address_sanitizer and clang)", "deepbind",
    "test_python_module.py",
    "intel-gpu", "valgrind", "fakeroot", "share_its_buffer_budget",
    # These run real drivers, which leak.
    "leave_no_trace", "(test_uploads.py and on_a_real_driver)",
]
SUPPRESSIONS = {
    # PoCL 7.1 gives strcpy overlapping strings when it unpacks a binary.
    "asan": "interceptor_via_lib:libpocl.so\n",
    # glibc frees an ended thread's storage from another thread, under a lock that the sanitizer cannot see.
    "tsan": "race:_dl_deallocate_tls\n",
}
# The leak check says this of a process that is killed during it, as some tests' are. It is not a finding.
KILLED_IN_LEAK_CHECK = re.compile(r"^==\d+==Unable to get registers from thread \d+\.\n", re.M)

RUNS = {"address-and-undefined": ("asan", ON_THE_FAKE_DRIVER if EVERYTHING else QUICK),
        "thread": ("tsan", ON_THE_FAKE_DRIVER if EVERYTHING else QUICK)}
if EVERYTHING:
    RUNS["address-and-undefined-on-real-drivers"] = ("asan", ON_REAL_DRIVERS)


def run(*command, **variables):
    done = subprocess.run(command, cwd=ROOT, env=os.environ | variables, text=True, errors="replace",
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.stdout[-20_000:] if done.returncode else ""


@pytest.fixture
def reports():
    """Some tests run as another user, who must be able to write here."""
    folder = unprivileged_folder()
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("folder, tests", RUNS.values(), ids=RUNS)
def test_clean_under(tmp_path, reports, folder, tests):
    build = BUILD / folder
    target = "test-programs" if EVERYTHING else "sanitize-quick-programs"
    # Exact counts of call sites need the doors to jump to each other.
    failure = run("make", "-s", f"-j{os.cpu_count()}", f"BUILD={build}", f"SANITIZE={SANITIZERS[folder]}",
                  "CFLAGS=-O1 -g -fno-omit-frame-pointer -foptimize-sibling-calls", target, MAKEFLAGS="")
    assert not failure, failure
    (reports / "suppressions").write_text(SUPPRESSIONS[folder])
    log = f"log_path={reports}/report"
    # GCC 12's runtime misreads a thread-local block that starts 16 bytes into a page, and its leak check
    # then crashes (google/sanitizers issue 1322). Without that interceptor it still finds the blocks, as the
    # loader's allocations.
    address = f"{log}:verify_asan_link_order=0:detect_stack_use_after_return=1:intercept_tls_get_addr=0"
    if tests is ON_REAL_DRIVERS:
        address += f":detect_leaks=0:suppressions={reports}/suppressions"
    failure = run(sys.executable, "-B", "-m", "pytest", f"--basetemp={tmp_path}/t", "--tb=short",
                  "-n", JOBS, "--dist", "loadgroup",
                  *(f"tests/{name}" for name in tests), "-k", f"not ({' or '.join(LEFT_OUT)})",
                  CLSHIM_BUILD=str(build), CLSHIM_TEST_SEEDS="30" if EVERYTHING else "6",
                  ASAN_OPTIONS=address, UBSAN_OPTIONS=f"{log}:print_stacktrace=1",
                  TSAN_OPTIONS=f"{log}:atexit_sleep_ms=0:suppressions={reports}/suppressions")
    texts = [KILLED_IN_LEAK_CHECK.sub("", path.read_text(errors="replace"))
             for path in sorted(reports.glob("report.*"))]
    found = "".join([text for text in texts if text][:5])
    if found or failure:
        pytest.fail(found + failure, pytrace=False)
