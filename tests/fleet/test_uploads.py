"""Every entry that a node builds or uses reaches the server in the end, whatever befell its first upload."""
import http.client
import math
import os
import signal
import threading
import time
from collections import Counter

import pytest

import fake
from ahead.series import SERIES, counts, edit, remember, run_with_guesses
from fleet import STEPS, impostor, misses_and_stalls_uploads, start
from lttng_daemon import wait_until
from machine import on, program
from servers import HOST, ONE_WRITE_A_SECOND, Nginx, make_key_file

DAY = 86400
# nginx gives this status to every request while root/fault exists, or to a PUT while root/faultPUT does.
FAILS = "if (-f $document_root/fault) {{ return {}; }}"
FAILS_PUT = "if (-f $document_root/fault$request_method) {{ return {}; }}"


def outbox(node):
    return list(node.cache.glob("uploads/*-*"))


def puts(nginx):
    return [request for request in nginx.requests() if request[1] == "PUT"]


def step(application):
    """Lets a paused application go on."""
    application.stdin.write("\n")
    application.stdin.flush()


def await_pause(application):
    assert "paused\n" in iter(application.stdout.readline, "")


@pytest.mark.parametrize("then", ["a hit", "another program", "wait"])
def test_entries_that_were_built_while_the_server_was_down(fleet, redis, then):
    node = fleet.node(redis.url())
    redis.stop()
    fleet.run(node, 1, 2)
    assert "2 left to upload" in node.clshim("wait").stderr
    assert "wait for upload: 2" in node.clshim("doctor", status=1).stdout
    assert redis.start()
    if then == "wait":
        assert node.clshim("wait").stderr == ""
    else:
        fleet.run(node, 1 if then == "a hit" else 3)
    assert fleet.fresh(redis.url(), 1, 2).compiles == 0 and outbox(node) == []


@on("pocl", "intel")
def test_the_same_on_a_real_driver(fleet, redis, driver):
    command = program("launch_source"), "kernel void k(global int *out) { out[0] = VALUE; }", "-DVALUE=7", 4
    first, second = (fleet.node(redis.url()).use(driver) for _ in range(2))
    redis.stop()
    first.shimmed(*command)
    assert redis.start()
    first.shimmed(*command, wait=False)
    first.wait(CLSHIM_REMOTE=None)
    assert second.shimmed(*command).stdout == "7\n"
    stats = second.stats()
    assert (stats["remote_hits"], stats["compiled"]) == (1, 0)


def test_an_entry_that_was_built_before_there_was_a_remote_goes_up_when_it_is_used(fleet, server):
    node = fleet.node(server.url())
    node.shimmed(STEPS, 1, 2, CLSHIM_REMOTE=None)
    fake.counts(node)
    assert fleet.run(node, 1).compiles == 0
    assert len(server.names()) == 1, "the other program is none of this fleet's business"
    assert fleet.fresh(server.url(), 1).compiles == 0


def test_a_new_secret_or_server_gets_the_entries_again(fleet, redis):
    node = fleet.node(redis.url())
    fleet.run(node, 1)
    make_key_file(fleet.key_file)
    fleet.run(node, 1)
    node.shimmed(STEPS, 1, CLSHIM_REMOTE=redis.url(path="/1"))
    assert (len(redis.names()), len(redis.names(["-n", "1"]))) == (2, 1)


def test_a_hit_asks_the_server_once_a_day_and_replaces_what_it_lost(fleet):
    with Nginx(fleet.root / "nginx") as nginx:
        nodes = [fleet.node(nginx.url()) for _ in range(2)]
        for node in nodes:
            fleet.run(node, 1, 2)
        (nginx.files / nginx.names()[0]).unlink()
        before = len(nginx.requests())
        for node in nodes:
            fleet.run(node, 1, 2)
        assert len(nginx.requests()) == before
        for note in nodes[1].cache.glob("uploaded/*"):
            os.utime(note, (time.time() - DAY - 1,) * 2)
        fleet.run(nodes[1], 1, 2)
        assert len(nginx.names()) == 2
        assert Counter(request[1] for request in nginx.requests()[before:]) == {"GET": 2, "PUT": 1}


@pytest.mark.parametrize("setting", [{"CLSHIM_REMOTE_READONLY": "on"}, {"CLSHIM_CACHE": "readonly"}])
def test_a_read_only_node_sends_nothing_that_waits(fleet, redis, setting):
    node = fleet.node(redis.url())
    redis.stop()
    fleet.run(node, 1)
    assert redis.start()
    node.shimmed(STEPS, 1, **setting)
    assert redis.names() == [] and len(outbox(node)) == 1


def test_an_entry_that_was_removed_waits_no_longer(fleet, redis):
    node = fleet.node(redis.url())
    redis.stop()
    fleet.run(node, 1)
    node.entries()[0].unlink()
    assert node.clshim("wait").stderr == "" and outbox(node) == []


def test_an_entry_that_cannot_be_read_for_a_while_keeps_waiting(fleet, redis):
    node = fleet.node(redis.url())
    redis.stop()
    fleet.run(node, 1)
    assert redis.start()
    (entry,) = node.entries()
    entry.chmod(0)
    as_owner = ("setpriv", "--bounding-set=-dac_override,-dac_read_search") if os.geteuid() == 0 else ()
    assert "1 left to upload" in node.alone(*as_owner, node.command, "wait").stderr
    entry.chmod(0o600)
    assert node.clshim("wait").stderr == "" and len(redis.names()) == 1


@pytest.mark.parametrize("status", [403, 413, 429, 500])
def test_a_failed_upload_stops_no_fetch_and_is_made_again_while_the_application_runs(fleet, status):
    with Nginx(fleet.root / "nginx", rules=FAILS_PUT.format(status)) as nginx:
        fleet.fresh(nginx.url(), 2)
        fault = nginx.folder / "root/faultPUT"
        fault.touch()
        node = fleet.node(nginx.url())
        with start(node, STEPS, 1, "pause", 2, "pause") as application:
            await_pause(application)
            wait_until(lambda: f"status {status}" in node.log.read_text(), "the upload fails")
            step(application)
            await_pause(application)
            fault.unlink()
            wait_until(lambda: len(nginx.names()) == 2, "the upload is made again")
        assert fake.counts(node)["compiles"] == 1


def test_a_server_that_was_silent_during_an_upload_with_sync(fleet, redis):
    node = fleet.node(redis.url(), CLSHIM_STORE="sync", FAKE_STOP_IN_COMPILE=1)
    with start(node, STEPS, 1) as application:
        os.waitpid(application.pid, os.WUNTRACED)
        redis.cli("CLIENT", "PAUSE", 600000, "WRITE")
        application.send_signal(signal.SIGCONT)
        application.communicate(timeout=120)
    assert "in time" in node.log.read_text()
    node.wait(CLSHIM_REMOTE=None)
    redis.stop()
    assert redis.start()
    node.shimmed(STEPS, 1, wait=False)
    assert len(redis.names()) == 1


def test_a_node_that_is_throttled_once_uploads_before_it_exits(fleet):
    with Nginx(fleet.root / "nginx", rules=ONE_WRITE_A_SECOND) as nginx:
        node = fleet.node(nginx.url(), CLSHIM_STORE="sync", FAKE_STOP_IN_COMPILE=1)
        with start(node, STEPS, 1) as application:
            os.waitpid(application.pid, os.WUNTRACED)
            path = nginx.requests()[0][3]
            connection = http.client.HTTPConnection(HOST, nginx.port)
            connection.request("PUT", path, b"rubbish")
            assert connection.getresponse().status == 201
            connection.close()
            application.send_signal(signal.SIGCONT)
            application.communicate(timeout=120)
        assert fleet.fresh(nginx.url(), 1).compiles == 0


def test_retries_back_off_across_runs(fleet):
    with Nginx(fleet.root / "nginx", rules=FAILS.format(502)) as nginx:
        (nginx.folder / "root/fault").touch()
        node = fleet.node(nginx.url())
        fleet.run(node, 1, 2, 3)
        started, before = time.monotonic(), len(nginx.requests())
        for _ in range(20):
            node.shimmed(STEPS, 1, wait=False)
            node.wait(CLSHIM_REMOTE=None)
        retries = len(nginx.requests()) - before
        assert 1 <= retries <= 3 + math.log2(max(time.monotonic() - started, 1))
        (nginx.folder / "root/fault").unlink()
        node.clshim("wait")
        assert len(nginx.names()) == 3 and not list(node.cache.glob("uploads/*"))


def test_stalled_uploads_hold_up_no_build(fleet):
    """There are more programs than a worker has children, and no upload ends before the last is built."""
    with impostor("http", misses_and_stalls_uploads) as server:
        node = fleet.node(server.url)
        node.shimmed(STEPS, *range(100), wait=False)
    node.wait(CLSHIM_REMOTE=None)
    assert node.log.read_text().count("remote: no entry for") == len(outbox(node)) == 100


def test_an_entry_that_changes_during_its_upload_goes_up_again(fleet):
    uploads, changed = [], threading.Event()

    def holds_the_upload(connection, closing):
        with connection.makefile("rb") as stream:
            is_put = stream.readline().startswith(b"PUT")
            body = stream.read(int(http.client.parse_headers(stream).get("content-length", 0)))
        if is_put:
            uploads.append(body)
            changed.wait(60)
        connection.sendall(b"HTTP/1.1 %d X\r\nConnection: close\r\n\r\n" % (200 if is_put else 404))

    with impostor("http", holds_the_upload) as server:
        node = fleet.node(server.url)
        node.shimmed(STEPS, 1, wait=False)
        wait_until(lambda: uploads, "the upload is under way")
        node.shimmed(STEPS, 1, wait=False, CLSHIM_REMOTE=None, CLSHIM_CACHE="refresh")
        changed.set()
        node.wait()
    assert len(uploads) == 2 and outbox(node) == []


def test_16_nodes_and_one_write_a_second_for_each_object(fleet):
    """Each node has missed program 1 before any compiles it, and is gone for good when it exits."""
    with Nginx(fleet.root / "nginx", rules=ONE_WRITE_A_SECOND) as nginx:
        fleet.fresh(nginx.url(), 2)
        nodes = [fleet.node(nginx.url(), CLSHIM_STORE="sync", FAKE_STOP_IN_COMPILE=1) for _ in range(16)]
        applications = [start(node, STEPS, 1, "pause", 2) for node in nodes]
        for application in applications:
            os.waitpid(application.pid, os.WUNTRACED)
        for application in applications:
            application.send_signal(signal.SIGCONT)
        wait_until(lambda: len(puts(nginx)) >= 17, "all have tried to upload")
        for application in applications:
            application.communicate("\n", timeout=120)
        assert [fake.counts(node)["compiles"] for node in nodes] == [1] * 16, "each still fetched program 2"
        assert not any(outbox(node) for node in nodes)
        statuses = Counter(request[2] for request in puts(nginx)[1:])
        assert statuses[429] > 0 and statuses.total() <= 32
        assert fleet.fresh(nginx.url(), 1, 2).compiles == 0


def test_warm_fills_a_new_server_from_a_whole_cache(fleet, redis):
    node = fleet.node(redis.url())
    node.shimmed(STEPS, 1, 2, CLSHIM_REMOTE=None)
    node.clshim("warm")
    assert fleet.fresh(redis.url(), 1, 2).compiles == 0


def test_a_guess_is_uploaded_only_once_it_is_used(fleet, redis):
    node = fleet.node(redis.url())
    node.driver = node.driver | {"FAKE_COMPILE_US": 80000}
    edit(node, 100)
    remember(node, 1, 2, 3, 4, CLSHIM_REMOTE=None)
    edit(node, 200)
    assert run_with_guesses(node, 3, 1, 2) == {"misses": 2, "built_ahead": 1, "ahead_unused": 2}
    other = fleet.node(redis.url())
    edit(other, 200)
    other.shimmed(SERIES, 1, 2, 3, 4)
    assert counts(other) == {"hits": 2, "misses": 2}
