"""Memory stays flat however long an application runs."""
import pytest

import fake
from machine import program


def growth(machine, what, count):
    """Bytes gained over the last four fifths of a run: on the heap, and resident."""
    done = machine.shimmed(program("fault_memory"), what, count, CLSHIM_LOG=None)
    heap, resident, last_heap, last_resident = map(int, done.stdout.split())
    assert fake.counts(machine)["live_objects"] == 0
    return last_heap - heap, last_resident - resident


# The smallest allocation, leaked in each of 8,000 rounds, would be 256 KiB.
@pytest.mark.parametrize("what, count, counter", [
    ("kernels", 1_000_000, "kernels_recycled"), ("programs", 10_000, "hits"), ("contexts", 10_000, "hits")])
@pytest.mark.slow
def test_memory_is_flat(machine, what, count, counter):
    fake.pose(machine, "intel-gpu")
    for _ in ("cold", "warm"):
        heap, resident = growth(machine, what, count)
        assert heap < 64 << 10 and resident < 1 << 20
        stats = machine.stats()
    assert stats[counter] >= count - 1
