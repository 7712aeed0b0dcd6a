"""With Redis, nodes that miss together compile once, and no holder keeps the others waiting for long."""
import contextlib
import signal
import time
from pathlib import Path

import pytest

import fake
from fleet import STEPS, start
from lttng_daemon import wait_until

LIFETIME = 5


@contextlib.contextmanager
def stuck_holder(fleet, redis):
    """An application that has stopped in its compile of program 1, and the name of its lease."""
    node = fleet.node(redis.url(), FAKE_STOP_IN_COMPILE=1)
    with start(node, STEPS, 1) as holder:
        status = Path(f"/proc/{holder.pid}/stat")
        try:
            wait_until(lambda: ") T " in status.read_text(), "the holder compiles")
            lease, = redis.names()
            yield holder, lease
        finally:
            holder.kill()


def test_nodes_that_start_together_compile_each_program_once(fleet, redis):
    nodes = [fleet.node(redis.url(), FAKE_COMPILE_US=200000) for _ in range(8)]
    orders = [(1, 2, 3), (3, 2, 1)] * 4
    applications = [start(node, STEPS, *order) for node, order in zip(nodes, orders)]
    outputs = [sorted(application.communicate(timeout=120)[0].splitlines()) for application in applications]
    assert outputs == [nodes[0].alone(STEPS, 1, 2, 3, FAKE_REPORT=None).stdout.splitlines()] * 8
    fleet.wait()
    assert sum(fake.counts(node)["compiles"] for node in nodes) == 3
    assert len(redis.names()) == 3


def test_a_lease_is_renewed_through_a_long_build(fleet, redis):
    nodes = [fleet.node(redis.url()), fleet.node(redis.url(), CLSHIM_REMOTE_READONLY=1)]
    with stuck_holder(fleet, redis) as (holder, lease):
        waiters = [start(node, STEPS, 1) for node in nodes]
        time.sleep(LIFETIME + 1.5)
        assert 0 < int(redis.cli("PTTL", lease)) <= LIFETIME * 1000
        holder.send_signal(signal.SIGCONT)
        expected = holder.communicate(timeout=60)[0]
    assert [waiter.communicate(timeout=60)[0] for waiter in waiters] == [expected] * 2
    assert [fake.counts(node)["compiles"] for node in nodes] == [0, 0]


def test_the_lease_of_a_crashed_holder_passes_to_another(fleet, redis):
    with stuck_holder(fleet, redis) as (holder, lease):
        holder.kill()
        run = fleet.fresh(redis.url(), 1)
    assert run.compiles == 1 and "building it for the fleet" in run.log
    assert lease not in redis.names()


def test_a_failed_build_gives_its_lease_back(fleet, redis):
    node = fleet.node(redis.url(), TEST_PRELUDE="#error no\n")
    node.shimmed(STEPS, 1, status=1)
    assert "building it for the fleet" in node.log.read_text()
    assert redis.names() == []


@pytest.mark.parametrize("kind", ["invented", "replayed"])
def test_a_lease_that_never_expires_is_not_believed(fleet, redis, kind):
    with stuck_holder(fleet, redis) as (holder, lease):
        genuine = redis.get(lease)
    redis.put(lease, genuine if kind == "replayed" else b"x" * len(genuine))
    run = fleet.fresh(redis.url(), 1)
    assert run.compiles == 1 and "stale, forged" in run.log


def test_a_server_that_dies_during_the_wait(fleet, redis):
    node = fleet.node(redis.url())
    with stuck_holder(fleet, redis), start(node, STEPS, 1) as waiter:
        wait_until(lambda: b"connected_clients:3" in redis.cli("INFO", "clients"), "the waiter has connected")
        redis.stop()
        assert waiter.communicate(timeout=60)[0] == node.alone(STEPS, 1).stdout
    assert "remote: off" in node.log.read_text()
