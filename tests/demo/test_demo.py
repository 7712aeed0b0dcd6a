"""What `make demo` runs."""
import re

from drivers import BUILD, ROOT


def test_the_demo_shows_hits_and_a_trace_and_leaves_nothing_behind(machine):
    scratch = machine.root / "tmp"
    scratch.mkdir()
    before = sorted(machine.root.rglob("*"))
    # The user's settings and caches are all in the environment, and must not matter.
    said = machine.alone(ROOT / "tests/demo/run.sh", BUILD, TMPDIR=scratch, CLSHIM_CACHE="off").stdout
    assert sorted(machine.root.rglob("*")) == before
    results = re.findall(r"^  \w+ run.* [\d.]+ ms +result (\w+)$", said, re.M)
    assert len(results) == 5 and len(set(results)) == 1
    assert re.search(r"^hits +2\b", said, re.M | re.I) and re.search(r"^misses +1\b", said, re.M | re.I)
    assert re.search(r'clshim:build: .*"hit"', said) and re.search(r'clshim:launch: .*"ripple"', said)
