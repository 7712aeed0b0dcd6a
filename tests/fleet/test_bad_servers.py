"""A server that is down, slow, full or lying gets one fetch, and the application builds for itself."""
import socket

import pytest

from drivers import DEPS
from fleet import STEPS, impostor, misses_and_stalls_uploads
from servers import HOST, Nginx, Redis, closed_port

PROGRAMS = range(1, 9)


def silent(connection, closing):
    closing.wait()


def hang_up(connection, closing):
    connection.recv(4096)


def says(*replies, then=b"", pause=0):
    """Gives each reply to a request, and then repeats `then` without end."""
    def behave(connection, closing):
        for reply in replies:
            connection.recv(4096)
            connection.sendall(reply)
        while then and not closing.wait(pause):
            connection.sendall(then)
    return behave


def s3_error(status, code, message="No."):
    page = (f'<?xml version="1.0"?>\n<Error><Code>{code}</Code><Message>{message}</Message>'
            f'<Token-0>{"hunter2" * 400}</Token-0></Error>')
    return says(f"HTTP/1.1 {status} No\r\nContent-Length: {len(page)}\r\n\r\n{page}".encode())


CASES = {
    "redis-silent": (silent, "in time"),
    "redis-hangs-up": (hang_up, "closed the connection"),
    "redis-trickles": (says(b":99999\r\n", b"$99999\r\n", then=b"x", pause=0.1), "in time"),
    "redis-cuts-short": (says(b":99999\r\n", b"$99999\r\nxx"), "closed the connection"),
    "redis-floods": (says(b":", then=b"9" * 65536), "as Redis does"),
    "redis-claims-a-huge-array": (says(b"*2000000000\r\n"), "as Redis does"),
    "redis-speaks-http": (says(b"HTTP/1.1 400 Bad Request\r\n\r\n"), "as Redis does"),
    "http-silent": (silent, "in time"),
    "http-hangs-up": (hang_up, "check the scheme"),
    "http-trickles": (says(b"HTTP/1.1 200 OK\r\n\r\n", then=b"x", pause=0.1), "in time"),
    "http-trickles-headers": (says(b"HTTP/1.1 200 OK\r\n", then=b"a: b\r\n", pause=0.1), "in time"),
    "http-cuts-short": (says(b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\nxx"), "partial"),
    "http-fails": (says(b"HTTP/1.1 503 No\r\n\r\n", then=b"x" * 65536), "status 503"),
    "http-redirects": (says(b"HTTP/1.1 301 Moved\r\nLocation: /x\r\nContent-Length: 0\r\n\r\n"), "redirects"),
    "http-throttles": (says(b"HTTP/1.1 429 No\r\nRetry-After: 9\r\nContent-Length: 0\r\n\r\n"), "throttles"),
    "https-silent": (silent, "in time"),
    "rediss-silent": (silent, "in time"),
    "rediss-hangs-up": (hang_up, "check the scheme"),
    "rediss-is-plain": (says(b"-ERR unknown command\r\n"), "check the scheme"),
    "s3-silent": (silent, "in time"),
    "s3-hangs-up": (hang_up, "port in AWS_ENDPOINT_URL"),
    "s3-trickles-an-error": (says(b"HTTP/1.1 403 No\r\n\r\n", then=b"x", pause=0.1), "in time"),
    "s3-floods-an-error": (says(b"HTTP/1.1 500 No\r\n\r\n", then=b"x" * 65536), "status 500"),
    "s3-throttles": (s3_error(503, "SlowDown"), "throttles"),
    "s3-is-elsewhere": (s3_error(301, "PermanentRedirect"), "AWS_REGION"),
    "s3-has-just-moved": (s3_error(307, "TemporaryRedirect"), "AWS_REGION"),
    "s3-wants-another-region": (s3_error(400, "AuthorizationHeaderMalformed"), "AWS_REGION"),
    "s3-has-an-old-token": (s3_error(400, "ExpiredToken"), "have expired"),
    "s3-has-a-bad-token": (s3_error(400, "InvalidToken"), "refuses AWS_SESSION_TOKEN"),
    "s3-is-r2": (s3_error(401, "Unauthorized"), "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
    "s3-has-its-own-error": (s3_error(400, "KMS.DisabledException", "Key &quot;k&quot;\n\tis off"),
                             'status 400 (KMS.DisabledException: Key "k"  is off)'),
    "s3-keeps-its-kms-key": (s3_error(403, "AccessDenied", "not authorized to perform: kms:Decrypt"),
                             "allow kms:GenerateDataKey and kms:Decrypt (AccessDenied: not authorized"),
    "s3-echoes-secrets": (s3_error(400, "hunter2token", "IDWRITER hunter2/+:@%41writer, hunter2token"),
                          "status 400 (***: *** ***, ***)"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_broken_server_is_asked_once(fleet, case):
    behave, reason = CASES[case]
    with impostor(case.split("-")[0], behave) as server:
        run = fleet.fresh(server.url, *PROGRAMS, CLSHIM_REMOTE_READONLY=1, AWS_SESSION_TOKEN="hunter2token",
                          **server.variables)
    assert (run.compiles, server.connections) == (len(PROGRAMS), 1)
    assert reason in run.log and "hunter2" not in run.log


@pytest.mark.needs("dist-x86_64")
@pytest.mark.parametrize("case", ["https-silent", "s3-trickles-an-error"])
def test_the_same_with_the_archives_newer_libcurl(fleet, case):
    fleet.variables = {"LD_LIBRARY_PATH": DEPS / "dist-x86_64/conda/lib"}
    assert (fleet.variables["LD_LIBRARY_PATH"] / "libcurl.so.4").exists()
    test_a_broken_server_is_asked_once(fleet, case)


@pytest.mark.parametrize("scheme", ["redis", "rediss", "http"])
def test_a_server_that_is_down(fleet, scheme):
    with closed_port() as port:
        node = fleet.node(f"{scheme}://{HOST}:{port}")
        assert fleet.run(node, *PROGRAMS).log.count("remote: off") == 1
        assert len(node.entries()) == len(PROGRAMS)
        assert "that the server runs" in node.shimmed(STEPS, 99, CLSHIM_LOG="stderr").stderr
        status, advice = fleet.doctor(f"{scheme}://{HOST}:{port}")
        assert status == 1 and "that the server runs" in advice


def test_delays_below_the_timeout_add_up_to_it(fleet):
    def dawdle(connection, closing):
        connection.recv(4096)
        closing.wait(1.2)
        connection.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")

    with impostor("http", dawdle) as server:
        assert "in time" in fleet.fresh(server.url, *PROGRAMS, CLSHIM_REMOTE_READONLY=1).log
    assert server.connections <= 2


@pytest.mark.parametrize("scheme", ["http", "s3"])
def test_a_server_that_lies_at_full_speed_is_dropped(fleet, scheme):
    with impostor(scheme, says(b"HTTP/1.1 200 OK\r\n\r\n", then=b"x" * 2**20)) as server:
        run = fleet.fresh(server.url, *PROGRAMS, CLSHIM_REMOTE_READONLY=1, **server.variables)
    assert run.loads == 0 and "remote: off" in run.log
    assert server.connections < len(PROGRAMS)


def test_with_sync_a_server_that_never_takes_an_upload_does_not_hold_up_the_exit(fleet):
    with impostor("http", misses_and_stalls_uploads) as server:
        assert fleet.fresh(server.url, *PROGRAMS, CLSHIM_STORE="sync").log.count("in time") == 1


def test_a_throttled_upload_is_not_taken_for_a_lack_of_rights(fleet):
    with Nginx(fleet.root / "nginx", rules="if ($request_method = PUT) { return 429; }") as nginx:
        status, advice = fleet.doctor(nginx.url())
    assert status == 1 and "throttles" in advice and "READONLY" not in advice


@pytest.mark.parametrize("status, code, message, advice", [
    (403, "AccessDenied", "not authorized to perform: kms:GenerateDataKey", "bucket's KMS key"),
    (403, "AccessDenied", "with an explicit deny in a bucket policy", "s3:PutObject"),
    (409, "ObjectLockedByBucketPolicy", "The object is locked", "PUT with status 409"),
])
def test_doctor_quotes_why_s3_refuses_an_upload(fleet, status, code, message, advice):
    def behave(connection, closing):
        is_put = connection.recv(4096, socket.MSG_PEEK).startswith(b"PUT")
        (s3_error(status, code, message) if is_put else s3_error(404, "NoSuchKey"))(connection, closing)
        while is_put and connection.recv(4096):
            pass

    with impostor("s3", behave) as server:
        said = fleet.doctor(server.url, **server.variables)[1]
    assert advice in said and f"({code}: {message})" in said
    assert ("s3:PutObject" in said) == (advice == "s3:PutObject") and "create the folder" not in said


def test_a_read_only_node_doubts_a_server_that_is_not_s3(fleet):
    with impostor("s3", says(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")) as server:
        advice = fleet.doctor(server.url, CLSHIM_REMOTE_READONLY=1, **server.variables)[1]
    assert "does not answer as S3 does" in advice


def test_a_server_that_falls_silent_after_a_hit_is_not_blamed_for_its_access_list(fleet):
    with Redis(fleet.root / "redis") as redis:
        fleet.fresh(redis.url(), 1)
        value = redis.get(*redis.names())
    with impostor("redis", says(b":%d\r\n" % len(value), b"$%d\r\n%s\r\n" % (len(value), value))) as server:
        run = fleet.fresh(server.url, 1)
    assert run.compiles == 0 and "closed the connection" in run.log and "EXPIRE" not in run.log


def test_a_full_redis_still_gives_what_it_has(fleet):
    with Redis(fleet.root / "redis") as redis:
        fleet.fresh(redis.url(), 8)
        redis.cli("CONFIG", "SET", "maxmemory", 1)
        run = fleet.fresh(redis.url(), *PROGRAMS)
        assert run.compiles == 7 and run.log.count("is full") == 1
        assert "maxmemory" in fleet.doctor(redis.url())[1]


@pytest.mark.parametrize("options, fix", [
    ({"writable": False}, "dav_methods"),
    ({"limit": "1"}, "client_max_body_size"),
    ({"rules": "if ($request_method = PUT) { return 507; }"}, "is full"),
])
def test_an_nginx_that_takes_no_uploads_still_gives_what_it_has(fleet, options, fix):
    with Nginx(fleet.root / "open") as first, Nginx(fleet.root / "closed", **options) as nginx:
        fleet.fresh(first.url(), 8)
        nginx.put(*first.names(), first.get(*first.names()))
        run = fleet.fresh(nginx.url(), *PROGRAMS)
        # An entry that is too large says nothing of the next.
        assert run.compiles == 7 and (run.log.count(fix) >= 7) == ("limit" in options) and fix in run.log
        status, advice = fleet.doctor(nginx.url())
        assert status == 1 and fix in advice


def test_doctor_says_that_a_good_server_is_not_used_without_a_worker(fleet, redis):
    assert "CLSHIM_JOBS" not in fleet.doctor(redis.url())[1]
    assert "CLSHIM_JOBS=off" in fleet.doctor(redis.url(), CLSHIM_JOBS="off")[1]


def test_doctor_notices_a_server_that_only_pretends_to_store(fleet):
    with Nginx(fleet.root / "nginx", rules="return 200 welcome;") as nginx:
        status, advice = fleet.doctor(nginx.url())
    assert status == 1 and "does not give it back" in advice
