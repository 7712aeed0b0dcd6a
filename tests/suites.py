"""Which tests `make test` runs, in three minutes on two cores. `make test-all` runs all the others."""
from drivers import DRIVERS

# Folders, files and tests, by the start of their name. Of these, `make test` leaves out what is marked `slow`
# or `needs`, and the cases for real drivers other than PoCL.
QUICK = (
    "unit/", "structure/", "program/", "store/", "pools/", "doors/", "search/test_model.py",
    "command/test_command.py", "command/test_cache_commands.py",
    "worker/test_worker.py", "worker/test_machine_code.py", "worker/test_start_up.py",
    "api/test_builds.py::test_every_build_hits[rebuild",
    "api/test_links.py::test_every_step_hits[compile_and_link",
    "api/test_pool.py::test_recycled[unset_arguments", "api/test_queries.py::test_reference_counts",
    "api/test_inputs.py::test_changes_within_one_process",
    "ahead/test_guesses.py::test_after_a_header_edit", "ahead/test_warm.py",
    "fleet/test_bundles.py", "fleet/test_remote.py",
    "tracing/test_events.py", "tracing/test_trace_command.py::test_one_command",
    "analysis/test_findings.py", "analysis/test_report.py", "analysis/test_diff.py", "analysis/test_sites.py",
)


def driver_of(test):
    """The real driver that a test's `driver` parameter names, or None."""
    driver = getattr(getattr(test, "callspec", None), "params", {}).get("driver")
    return driver if driver in (*DRIVERS, "nvidia") else None


def is_quick(test):
    return (test.nodeid.startswith(QUICK) and driver_of(test) in (None, "pocl") and
            not any(marker.name in ("slow", "needs") for marker in test.iter_markers()))
