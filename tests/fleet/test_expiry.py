"""Entries in Redis expire, unless hits renew them."""
import pytest

from servers import Redis

DAY = 86400
# A test may stall for this long.
SLACK = 600


def life(redis):
    return int(redis.cli("TTL", *redis.names()))


def is_about(seconds, expected):
    return expected - SLACK < seconds <= expected


@pytest.mark.parametrize("readonly", ["off", "on"])
def test_a_hit_renews_an_entry(fleet, redis, readonly):
    fleet.fresh(redis.url(), 1)
    assert is_about(life(redis), 30 * DAY)
    redis.cli("EXPIRE", *redis.names(), SLACK)
    assert fleet.fresh(redis.url(), 1, CLSHIM_REMOTE_READONLY=readonly).compiles == 0
    assert is_about(life(redis), 30 * DAY)


def test_a_hit_never_shortens_a_life(fleet, redis):
    fleet.fresh(redis.url(), 1, CLSHIM_REMOTE_EXPIRY="2 days")
    for expiry in "1h", "off":
        assert fleet.fresh(redis.url(), 1, CLSHIM_REMOTE_EXPIRY=expiry).compiles == 0
        assert is_about(life(redis), 2 * DAY)
    redis.cli("FLUSHALL")
    fleet.fresh(redis.url(), 1, CLSHIM_REMOTE_EXPIRY="off")
    assert fleet.fresh(redis.url(), 1).compiles == 0
    assert life(redis) == -1


def test_a_bad_entry_is_not_renewed(fleet, redis):
    fleet.fresh(redis.url(), 1)
    redis.cli("SET", *redis.names(), "rubbish", "EX", SLACK)
    assert fleet.fresh(redis.url(), 1, CLSHIM_REMOTE_READONLY=1).compiles == 1
    assert life(redis) <= SLACK


@pytest.mark.parametrize("options", [["--user", "default", "on", "nopass", "~*", "+@all", "-expire"],
                                     ["--rename-command", "TTL", ""]], ids=["denied", "unknown"])
def test_a_server_that_does_not_renew_still_serves(fleet, options):
    with Redis(fleet.root / "redis", *options) as redis:
        fleet.fresh(redis.url(), 1, 2, 3)
        run = fleet.fresh(redis.url(), 1, 2, 3)
        assert run.compiles == 0 and run.log.count("do not renew") == 1
        status, advice = fleet.doctor(redis.url())
        assert status == 0 and "allow TTL and EXPIRE" in advice
        assert "EXPIRE" not in fleet.doctor(redis.url(), CLSHIM_REMOTE_EXPIRY="off")[1]


def test_times_as_people_write_them(fleet):
    def value(text, status):
        return node.json("config", status=status, CLSHIM_REMOTE_EXPIRY=text)["CLSHIM_REMOTE_EXPIRY"]["value"]

    node = fleet.node()
    for text, shown in {"1": "1s", "3600": "1h", "90 Min": "90m", "1.5d": "36h", " 14 DAYS\r": "2w",
                        "0": "off", "No": "off", "never": "off"}.items():
        assert value(text, 0) == shown
    for text in "soon", "-1d", "0.1s", "5ms", "1 month", "9999w", "d":
        assert value(text, 1) == "30d"
