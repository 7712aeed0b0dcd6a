"""Sharing entries through real servers: keys, credentials and entries that must be refused."""
import random

import pytest

from fleet import STEPS, envelope, flip, sign
from servers import Nginx, Redis, make_key_file

PASSWORD = "hunter2@:/ %x"
ENCODED = "hunter2%40%3A%2F%20%25x"


def test_a_second_node_compiles_nothing_and_keeps_what_it_fetched(fleet, server):
    first, second = fleet.node(server.url()), fleet.node(server.url())
    assert fleet.run(first, 1, 2).compiles == 2
    assert len(server.names()) == 2
    assert fleet.run(second, 1, 2).compiles == 0
    assert second.stats()["remote_hits"] == 2
    assert [path.read_bytes() for path in first.entries()] == [path.read_bytes() for path in second.entries()]
    assert fleet.run(second, 1, 2).compiles == second.stats()["remote_hits"] == 0


def test_an_upload_in_the_background_outlives_the_application(fleet, server):
    fleet.fresh(server.url(), 1)
    assert fleet.fresh(server.url(), 1).compiles == 0


def test_with_sync_the_upload_is_complete_when_the_application_has_exited(fleet, server):
    fleet.node(server.url(), CLSHIM_STORE="sync").shimmed(STEPS, 1, wait=False)
    assert fleet.fresh(server.url(), 1).compiles == 0


def test_a_large_entry_travels_compressed(fleet, server):
    prelude = {"TEST_PRELUDE": f"/* {random.Random(1).randbytes(60000).hex()} */"}
    node = fleet.node(server.url(), **prelude)
    fleet.run(node, 1)
    assert 40000 < len(server.get(*server.names())) < node.entries()[0].stat().st_size * 0.7
    assert fleet.fresh(server.url(), 1, **prelude).compiles == 0


@pytest.mark.slow
def test_an_entry_that_is_larger_than_a_sockets_buffers(fleet, server):
    header = fleet.root / "large.h"
    header.write_text(f'constant char large[] = "{random.Random(1).randbytes(6000000).hex()}";\n')
    prelude = {"TEST_PRELUDE": f'#include "{header}"\n'}
    fleet.fresh(server.url(), 1, **prelude)
    assert len(server.get(*server.names())) > 6000000
    assert fleet.fresh(server.url(), 1, **prelude).compiles == 0


def test_a_read_only_node_fetches_and_writes_nothing(fleet, server):
    fleet.fresh(server.url(), 1)
    before = server.names()
    assert fleet.fresh(server.url(), 1, 2, CLSHIM_REMOTE_READONLY="yes").compiles == 1
    assert fleet.doctor(server.url(), CLSHIM_REMOTE_READONLY="yes")[0] == 0
    assert server.names() == before


def test_the_server_cannot_read_an_entry(fleet, server):
    """Were it only compressed, the frame's magic number would show."""
    first = fleet.node(server.url())
    fleet.run(first, 1)
    entry, value = first.entries()[0].read_bytes(), server.get(*server.names())
    assert b"\x28\xb5\x2f\xfd" not in value
    assert not any(entry[at:at + 8] in value[32:] for at in range(len(entry) - 8))
    fleet.fresh(server.url(), 1, CLSHIM_CACHE="refresh")
    assert server.get(*server.names())[32:56] != value[32:56], "each upload has its own nonce"


def test_an_entry_of_version_1_is_fetched_and_never_written(fleet, server):
    source = fleet.node()
    fleet.run(source, 1)
    path, = source.entries()
    name = f"clshim-1-1-{sign(fleet.key_file, 'fingerprint', b'')[:4].hex()}-{path.name}"
    good = envelope(fleet.key_file, path.read_bytes(), version=1)
    server.put(name, good)
    assert fleet.fresh(server.url(), 1).compiles == 0 and server.names() == [name]
    server.put(name, flip(good, 50))
    run = fleet.fresh(server.url(), 1)
    assert run.compiles == 1 and "fails authentication" in run.log
    assert server.names() == [name, name.replace("clshim-1", "clshim-2")]


def test_a_bad_entry_never_reaches_the_driver_and_is_replaced(fleet, server):
    source = fleet.node(server.url())
    fleet.run(source, 1)
    (name,), entry = server.names(), source.entries()[0].read_bytes()
    fleet.fresh(server.url(), 2)
    good, other = server.get(name), server.get(*set(server.names()) - {name})

    server.put(name, envelope(fleet.key_file, entry))
    assert fleet.fresh(server.url(), 1).compiles == 0, "the documented format is the real one"

    for value, reason in [
        *((flip(good, at), "fails authentication") for at in (12, 16, 40, len(good) // 2, -1)),
        (good[:-1], "fails authentication"),
        (good + b"\0", "fails authentication"),
        (good[:8] + b"\1" + good[9:], "fails authentication"),
        (good[:20], "not an entry"),
        (entry, "not an entry"),
        (other, "belongs to another key"),
        (good[:32] + other[32:], "fails authentication"),
        (envelope(fleet.key_file, entry, version=3), "another format version"),
        (envelope(fleet.key_file, entry, size=2**32 - 1), "too large"),
        (envelope(fleet.key_file, entry, size=10), "content is damaged"),
        (envelope(fleet.key_file, flip(entry, -1)), "content is damaged"),
        (None, "too large"),
    ]:
        if value:
            server.put(name, value)
        else:
            server.inflate(name, 2**27 + 1)
        run = fleet.fresh(server.url(), 1, 2)
        assert (run.compiles, run.loads) == (1, 1) and reason in run.log, run.log
        assert fleet.fresh(server.url(), 1).compiles == 0


def test_a_value_of_another_type_is_replaced(fleet, redis):
    fleet.fresh(redis.url(), 1)
    name, = redis.names()
    redis.cli("DEL", name)
    redis.cli("LPUSH", name, "item")
    assert [fleet.fresh(redis.url(), 1).compiles for _ in range(2)] == [1, 0]


def test_fleets_with_different_keys_share_a_server_and_nothing_else(fleet, server):
    stranger = {"CLSHIM_REMOTE_KEY_FILE": make_key_file(fleet.root / "other-key")}
    fleet.fresh(server.url(), 1)
    ours, = server.names()
    assert fleet.fresh(server.url(), 1, **stranger).compiles == 1
    assert fleet.fresh(server.url(), 1).compiles == 0
    server.put(ours, server.get(*set(server.names()) - {ours}))
    assert fleet.fresh(server.url(), 1).loads == 0


@pytest.mark.parametrize("written, copied", [
    (b"k" * 32, b"k" * 32 + b"\n"),
    (b"k" * 32 + b"\n", b"\xef\xbb\xbf" + b"k" * 32 + b" \r\n"),
    (b"k" * 20 + b"\n" + b"l" * 20 + b"\n", b"k" * 20 + b"\r\n" + b"l" * 20 + b"\r\n"),
    (b"\xff\0" * 15 + b" \n", b"\xff\0" * 15 + b" \n"),
], ids=["newline", "bom-crlf", "lines", "binary"])
def test_copies_of_a_key_agree_however_they_were_saved(fleet, redis, written, copied):
    fleet.key_file.write_bytes(written)
    fleet.fresh(redis.url(), 1)
    fleet.key_file.write_bytes(copied)
    assert fleet.fresh(redis.url(), 1).compiles == 0


def test_without_a_usable_key_the_remote_is_off_and_doctor_says_why(fleet, redis):
    (fleet.root / "short").write_text("s" * 31 + "\n")
    (fleet.root / "huge").write_text("h" * (2**20 + 1))
    for key_file, reason in [(None, "is not set"), (fleet.root / "short", "too short"),
                             (fleet.root / "missing", "No such file"), (fleet.root, "not a regular file"),
                             (fleet.root / "huge", "larger than")]:
        run = fleet.fresh(redis.url(), 1, CLSHIM_REMOTE_KEY_FILE=key_file)
        status, advice = fleet.doctor(redis.url(), CLSHIM_REMOTE_KEY_FILE=key_file)
        assert run.compiles == 1 and reason in run.log
        assert status == 1 and reason in advice
    assert b"cmdstat_strlen" not in redis.cli("INFO", "commandstats") and redis.names() == []


def test_redis_users_passwords_and_databases(fleet):
    narrow = ["--user", "node", "on", ">hunter2@x", "~clshim-*", "+strlen", "+get", "+set", "+del"]
    reader = ["--user", "reader", "on", ">hunter2", "~clshim-*", "+strlen", "+get"]
    with Redis(fleet.root / "redis", "--requirepass", PASSWORD, *narrow, *reader) as redis:
        assert fleet.shares(redis.url(f":{ENCODED}@"), 1)
        assert fleet.shares(redis.url(f"default:{PASSWORD}@", "/"), 2)
        assert fleet.shares(redis.url("node:hunter2@x@").replace("redis", "REDIS"), 3)
        assert fleet.shares(redis.url(f"{ENCODED}@", "/5"), 1)
        assert len(redis.names(["-n", "5", "--no-auth-warning", "-a", PASSWORD])) == 2
        assert fleet.fresh(redis.url("reader:hunter2@"), 98, 1).compiles == 1
        assert fleet.refuses(redis.url("reader:hunter2@"), "denies this user")
        assert fleet.refuses(redis.url(), "wants a password")
        assert fleet.refuses(redis.url(":hunter2@"), "refuses the user or password")
        assert fleet.refuses(redis.url(f":{ENCODED}@", "/16"), "no database")
        assert fleet.refuses(redis.url(f":{ENCODED}@", "/five"), "malformed")


def test_a_server_that_echoes_the_password_does_not_get_it_logged(fleet):
    with Redis(fleet.root / "redis", "--rename-command", "AUTH", "") as redis:
        assert fleet.refuses(redis.url(":hunter2@"), "answers with an error")


def test_http_passwords(fleet):
    users = fleet.root / "users"
    users.write_text("node:{PLAIN}hunter2@/ x\n")
    with Nginx(fleet.root / "nginx", rules=f"auth_basic cache; auth_basic_user_file {users};") as nginx:
        assert fleet.shares(nginx.url("node:hunter2@%2F%20x@", "/clshim/"), 1)
        assert fleet.refuses(nginx.url("node:hunter2@"), "status 401")
        assert fleet.refuses(nginx.url("node:hunter2/x@"), "percent-encode")


def test_http_keeps_a_token_in_the_query(fleet):
    with Nginx(fleet.root / "nginx", rules='if ($args != "a=b&token=hunter2%2F@") { return 403; }') as nginx:
        assert fleet.shares(nginx.url(path="/clshim?a=b&token=hunter2%2F@"), 1)
        assert fleet.refuses(nginx.url(path="/clshim?token=hunter2"), "status 403")


def test_http_takes_a_bearer_token(fleet):
    rules = 'if ($http_authorization != "Bearer hunter2.a-b_c/d+e=") { return 401; }'
    with Nginx(fleet.root / "nginx", rules=rules) as nginx:
        assert fleet.shares(nginx.url(), 1, CLSHIM_REMOTE_TOKEN="hunter2.a-b_c/d+e=")
        assert fleet.shares(nginx.url("me:x@"), 2, CLSHIM_REMOTE_TOKEN='"bearer  hunter2.a-b_c/d+e="\r\n')
        assert fleet.refuses(nginx.url(), "status 401", CLSHIM_REMOTE_TOKEN="hunter2")
        assert fleet.refuses(nginx.url(), "status 401")


@pytest.mark.parametrize("token", ["hunter2\r\nHost: other", "hunter2 x", "hunter2\u200b", "Bearer"])
def test_a_token_that_cannot_be_sent_is_refused_and_not_shown(fleet, token):
    done = fleet.node().clshim("config", status=1, CLSHIM_REMOTE_TOKEN=token)
    assert "ignoring CLSHIM_REMOTE_TOKEN=***" in done.stderr and "hunter2" not in done.stdout + done.stderr


@pytest.mark.slow
def test_passwords_and_tokens_leave_no_trace(fleet):
    with Redis(fleet.root / "redis", "--requirepass", "hunter2") as redis:
        assert fleet.traces_of_secrets(redis.url(":hunter2@"), "hunter2") == []
    with Nginx(fleet.root / "nginx") as nginx:
        assert fleet.traces_of_secrets(nginx.url(), "hunter2", CLSHIM_REMOTE_TOKEN="hunter2",
                                       CLSHIM_KEY_ENV="CLSHIM_REMOTE*") == []
