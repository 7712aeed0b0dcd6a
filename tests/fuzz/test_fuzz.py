"""A short run of each fuzz target, from a fixed seed. `make fuzz` searches for longer."""
import re
from pathlib import Path

import pytest

from drivers import BUILD

RUNS = 20000


@pytest.mark.parametrize("name, edges", [("scan", 500), ("entry", 250)])
def test_fuzz_target(machine, name, edges):
    words = Path(__file__).with_name(f"{name}.dict")
    log = machine.alone(BUILD / "fuzz" / name, "-seed=1", f"-runs={RUNS}", "-len_control=0", "-max_len=512",
                        f"-dict={words}").stderr
    assert int(re.search(rf"#{RUNS}\s+DONE\s+cov: (\d+)", log)[1]) > edges, "the fuzzer did not get inside"
