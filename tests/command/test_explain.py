"""The words of the table of reasons in each place, and `explain` on caches that are large or unreadable."""
import os
import re
import resource

import pytest

import fake
from common.builds import MANY
from drivers import BUILD, ROOT
from machine import CLSHIM, SHIM

DATED = {"TEST_PRELUDE": "constant char when[] = __DATE__;"}
# Root without its right to read everything.
AS_OWNER = ("setpriv", "--bounding-set=-dac_override,-dac_read_search") if os.geteuid() == 0 else ()


@pytest.fixture(autouse=True)
def quick_driver(machine):
    fake.use(machine)


def documented(reason):
    page = (ROOT / "docs/reasons.md").read_text()
    return re.search(rf"^\| `{reason}` \| (.*) \| (.*) \|$", page, re.M).groups()


def test_the_page_of_reasons_is_current(machine):
    made = machine.alone(BUILD / "obj/reasons-page").stdout
    assert (ROOT / "docs/reasons.md").read_text() == made, "run `make docs`"


def test_explain_and_stats_give_the_explanation_and_the_remedy(machine):
    explanation, remedy = documented("time-macro")
    machine.shimmed(MANY, 1, **DATED)
    for name in "explain", "stats":
        text = machine.clshim(name).stdout
        assert "time-macro" in text and explanation in text and remedy in text
    (build,) = machine.json("explain")["builds"]
    assert build["causes"][0].startswith(explanation) and build["remedy"] == remedy


def test_equal_builds_share_a_line_and_do_not_hide_older_ones(machine):
    machine.shimmed(MANY, 1)
    machine.shimmed(MANY, 30, **DATED)
    first, second, remedy = machine.clshim("explain").stdout.splitlines()
    assert "first build" in first and "time-macro, 30 times" in second and "Remedy" in remedy
    assert len(machine.json("explain")["builds"]) == 20


def test_what_the_user_may_not_read_is_not_called_absent(machine):
    def as_owner(*command, **options):
        return machine.alone(*AS_OWNER, "env", *command, **options)

    machine.shimmed(MANY, 1)
    (entry,) = machine.entries()
    entry.chmod(0)
    assert "unreadable" in as_owner(CLSHIM, "list").stdout
    assert documented("unreadable")[0] in as_owner(CLSHIM, "show", entry.name, status=1).stderr
    assert entry.name in as_owner(CLSHIM, "verify", "--remove", status=1).stderr and entry.exists()
    as_owner(f"LD_PRELOAD={SHIM}", MANY, 1)
    assert machine.json("explain")["builds"][-1]["reason"] == "unreadable"
    (machine.cache / "journal").chmod(0)
    assert "Permission denied" in as_owner(CLSHIM, "explain", status=1).stderr
    machine.cache.chmod(0)
    assert "miss, unreadable" in as_owner(f"LD_PRELOAD={SHIM}", MANY, 1, CLSHIM_LOG="stderr").stderr
    for name in "explain", "stats", "list":
        assert "Permission denied" in as_owner(CLSHIM, name, status=1).stderr
    machine.cache.chmod(0o700)


def explain_within(machine, seconds, *options):
    """Comparing everything with everything takes many times this much processor time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    builds = machine.json("explain", *options)["builds"]
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before < seconds
    return builds


def test_explain_on_entries_with_thousands_of_headers(machine):
    for number in range(4000):
        (machine.work / f"{number}.h").write_text("\n")
    (machine.work / "all.h").write_text("".join(f'#include "{number}.h"\n' for number in range(4000)))
    for number in range(5):
        (machine.work / f"{number}.h").write_text("// changed\n")
        machine.shimmed(MANY, 1, TEST_PRELUDE='#ifdef UNUSED\n#include "all.h"\n#endif')
    assert re.fullmatch(r"header (\./)?4\.h changed", *explain_within(machine, 3)[-1]["causes"])


def test_explain_among_thousands_of_variants(machine):
    machine.shimmed(MANY, 5000, CLSHIM_LOG=None)
    builds = explain_within(machine, 3, "--last", 500)
    assert [build["causes"] for build in builds] == [
        [f'options changed from "-I. -DVALUE={value}" to "-I. -DVALUE={value + 1}"']
        for value in range(4500, 5000)]
