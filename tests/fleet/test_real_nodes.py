"""Real programs on real drivers, on nodes that have nothing in common but a server or a file."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from apps.applications import APPLICATIONS
from drivers import BUILD
from fleet import start
from lttng_daemon import NOBODY, UNPRIVILEGED, unprivileged_folder
from machine import Machine, on


@pytest.fixture
def stranger():
    """A machine that another user, if we are root, can use: it has its own copy of the build."""
    root = unprivileged_folder()
    for name in ("clshim", "libclshim.so"):
        shutil.copy(BUILD / name, root)
    yield Machine(root)
    shutil.rmtree(root)


def run_as_stranger(stranger, command, **variables):
    command = [*command[:-1], shutil.copy(command[-1], stranger.work)]
    if UNPRIVILEGED:
        for path in stranger.root.rglob("*"):
            os.chown(path, NOBODY, NOBODY)

    def run(words, **more):
        return subprocess.run(words, env=stranger.environment(**variables, **more), cwd=stranger.work,
                              check=True, stdout=subprocess.PIPE, text=True, timeout=600, **UNPRIVILEGED)
    done = run(command, LD_PRELOAD=stranger.root / "libclshim.so")
    run([stranger.root / "clshim", "wait"])
    return done.stdout


def counters(machine):
    return machine.json("stats", CLSHIM_SHARED_DIRS=machine.cache)


@pytest.mark.parametrize("driver, application, server", [
    pytest.param("intel", "clblast", "http", marks=pytest.mark.needs("intel")),
    pytest.param("intel", "pyopencl", "redis", marks=pytest.mark.needs("intel")),
    pytest.param("pocl", "clblast", "s3", marks=pytest.mark.needs("s3")),
    ("pocl", "clblast", "rediss"),
    ("pocl", "pyopencl", "http"),
], indirect=["server"])
def test_a_second_node_compiles_no_source(fleet, stranger, driver, application, server):
    command, variables = APPLICATIONS[application]
    first = fleet.node(server.url()).use(driver)
    expected = first.shimmed(*command, timeout=600, **variables).stdout
    remote = {name: shutil.copy(value, stranger.home) if isinstance(value, Path) else value
              for name, value in (server.variables | {"CLSHIM_REMOTE_KEY_FILE": fleet.key_file}).items()}
    output = run_as_stranger(stranger.use(driver), command, CLSHIM_REMOTE=server.url(), **variables, **remote)
    built, fetched = counters(first), counters(stranger)
    assert output == expected
    assert fetched["compiled"] == fetched["misses"] == fetched["bypasses"] == 0, stranger.log.read_text()
    assert fetched["remote_hits"] == built["misses"] > 0


@on("intel")
def test_another_user_runs_from_an_imported_cache_that_is_shared(fleet, stranger, driver):
    command, _ = APPLICATIONS["clblast"]
    first, image = fleet.node().use(driver), stranger.root / "image"
    expected = first.shimmed(*command).stdout
    first.clshim("export", "bundle")
    first.clshim("import", "bundle", CLSHIM_CACHE_DIR=image)
    assert run_as_stranger(stranger.use(driver), command, CLSHIM_SHARED_DIRS=image) == expected
    assert (counters(stranger)["misses"], counters(stranger)["hits"]) == (0, 1)


@on("intel")
def test_16_nodes_starting_together_compile_each_program_once(fleet, redis, driver):
    command, variables = APPLICATIONS["pyopencl"]
    nodes = [fleet.node(redis.url(), **variables).use(driver) for _ in range(16)]
    applications = [start(node, *command) for node in nodes]
    outputs = [application.communicate(timeout=900)[0] for application in applications]
    assert [application.returncode for application in applications] == [0] * 16
    assert outputs == [nodes[0].alone(*command).stdout] * 16
    fleet.wait()
    totals, programs = [node.stats() for node in nodes], len(nodes[0].entries())
    assert sum(total["misses"] for total in totals) == programs == len(redis.names()) > 1
    assert sum(total["remote_hits"] for total in totals) == 15 * programs
