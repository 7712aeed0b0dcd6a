"""A recycled buffer looks new, on the real drivers.

For a longer search: CLSHIM_TEST_SEEDS=500 pytest tests/pools/test_buffers.py -k random
"""
import os

import pytest

from drivers import BUILD
from machine import on, program

SEEDS = int(os.environ.get("CLSHIM_TEST_SEEDS", 14))
NAIVE = BUILD / "tests/libnaive.so"
EAGER = BUILD / "tests/eager/libclshim.so"
# The drivers whose buffers are recycled, each with a size at which that pays, in KiB.
RECYCLING = {"intel": 256, "nvidia": 2048}
BUFFERS = program("pool_buffers")


def sequences(run, driver, seeds=SEEDS, **variables):
    # Intel's runtime maps new pages for each large buffer, so there even unwritten words are compared.
    zeros = {"TEST_NEW_IS_ZERO": 1} if driver == "intel" else {}
    command = program("pool_random"), 0, seeds, 100, RECYCLING.get(driver, 64)
    return run(*command, **({"timeout": 100 + 10 * seeds} | zeros | variables)).stdout.splitlines()


def same_sequences(machine, driver, **variables):
    """Returns how many buffers were recycled."""
    alone = sequences(machine.use(driver).alone, driver)
    assert not [line for line in alone if "wrong" in line]
    assert sequences(machine.shimmed, driver, **variables) == alone
    return machine.stats()["buffers_recycled"]


@on(*RECYCLING)
def test_random_sequences(machine, driver):
    """A CPU leaves the sizes alone of which a sequence uses little. The eager pool below takes those too."""
    assert same_sequences(machine, driver) > (SEEDS if driver == "intel" else 5 * SEEDS)


@on("pocl", "pocl7", "intel")
def test_random_sequences_with_an_eager_pool(machine, driver):
    assert same_sequences(machine, driver, LD_PRELOAD=EAGER) > 5 * SEEDS


@on("pocl", "rusticl")
def test_nothing_is_recycled_where_it_does_not_pay(machine, driver):
    machine.use(driver).shimmed(BUFFERS, "zeros")
    assert machine.stats()["buffers_recycled"] == 0


@on("intel")
@pytest.mark.parametrize("scenario, recycled", [
    ("used-in-full", 97), ("hardly-used", 0), ("hardly-used-later", 22)])
def test_a_cpu_recycles_only_while_most_pages_are_used(machine, driver, scenario, recycled):
    """The first trial ends at the second release, and holds until the 24th. The next takes one buffer."""
    machine.use(driver).shimmed(BUFFERS, scenario)
    assert machine.stats()["buffers_recycled"] == recycled


@on("intel")
@pytest.mark.parametrize("seed, sign", [
    (24, "further call: 0"), (6, "wrong")], ids=["destructors", "order"])
def test_random_sequences_catch_a_naive_pool(machine, driver, seed, sign):
    machine.use(driver)
    assert sign in machine.alone(program("pool_random"), seed, 1, 200, 64, LD_PRELOAD=NAIVE).stdout


@on(*RECYCLING)
def test_a_recycled_buffer_reads_as_zeros(machine, driver):
    assert machine.use(driver).alone(BUFFERS, "zeros", LD_PRELOAD=NAIVE).stdout.split() != ["0"] * 6
    assert machine.shimmed(BUFFERS, "zeros").stdout.split() == ["0"] * 6
    assert machine.stats()["buffers_recycled"] == 9


@on("intel")
def test_the_driver_refuses_a_kernel_that_names_a_parked_buffer(machine, driver):
    for run in machine.use(driver).alone, machine.shimmed:
        assert run(BUFFERS, "released-argument").stdout == "launch -52\n"
    assert machine.stats()["buffers_recycled"] == 2


@on(*RECYCLING)
@pytest.mark.parametrize("scenario", ["counts", "context-dies", "exit-at-once"])
def test_the_same_as_alone(machine, driver, scenario):
    assert machine.use(driver).shimmed(BUFFERS, scenario).stdout == machine.alone(BUFFERS, scenario).stdout
    assert machine.stats()["buffers_recycled"] > 0


@on("intel")
def test_what_is_freed_before_a_sleep_goes_back_to_the_system(machine, driver):
    def kept_mib(run, **variables):
        before, full, after = map(int, run(BUFFERS, "free-and-sleep", **variables).stdout.split())
        assert full - before > 500
        return after - before

    assert kept_mib(machine.use(driver).shimmed) <= 256 < kept_mib(machine.alone, LD_PRELOAD=NAIVE)


@on("intel")
def test_the_setting_turns_it_off(machine, driver):
    machine.use(driver).shimmed(BUFFERS, "zeros", CLSHIM_BUFFERS="off")
    assert machine.stats()["buffers_recycled"] == 0


@on("intel")
def test_the_trace_marks_recycled_buffers_and_our_clearing(machine, lttng, driver):
    with lttng.session() as session:
        machine.use(driver).shimmed(BUFFERS, "zeros", **lttng.variables())
    made = [event for event in session.events("memory") if not event.released]
    assert [event.recycled for event in made] == [0, 0, 1, 1, 1] * 3
    assert {event.live_bytes - event.bytes for event in made} == {0}
    cleared = sum(event.bytes for event in session.events("transfer") if event.kind == "clear")
    assert cleared == sum(event.bytes for event in made if event.recycled)
