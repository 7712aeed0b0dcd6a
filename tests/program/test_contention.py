"""Threads and processes that share one cache."""
import os
import random
import select
import signal
import time
from contextlib import ExitStack, suppress

import pytest

import fake
from machine import program
from common.scenario import (STEPS, compiles, expect, rest_of, running, same_as_alone, until_pause,
                             until_stopped)


def test_threads_that_miss_together_compile_once(machine):
    fake.use(machine, compile_us=200_000)
    assert same_as_alone(machine, program("fault_threads"), "together")["compiles"] == 1


@pytest.mark.parametrize("knobs", [{}, {"pin_buffers": 1}, {"in_flight": 1}], ids=str)
def test_threads_that_share_programs_and_pass_kernels_around(machine, knobs):
    fake.pose(machine, "intel-gpu", **knobs)
    for _ in ("cold", "warm"):
        same_as_alone(machine, program("fault_threads"), "churn")
        stats = machine.stats()
        assert stats["hits"] > 0 and stats["kernels_recycled"] > 0


def test_processes_that_miss_together_compile_once(machine):
    expected = expect(fake.use(machine), STEPS, 1)
    with ExitStack() as stack:
        processes = [stack.enter_context(running(machine, STEPS, "pause", 1, FAKE_COMPILE_US=300_000))
                     for _ in range(8)]
        for process in processes:
            until_pause(process)
        for process in processes:
            os.write(process.stdin.fileno(), b"\n")
        assert [rest_of(process) for process in processes] == [expected] * 8
    assert fake.counts(machine)["compiles"] == 1


@pytest.mark.slow
def test_a_stopped_process_does_not_hold_up_others_for_ever(machine):
    expected = expect(fake.use(machine), STEPS, 1)
    with running(machine, STEPS, 1, FAKE_STOP_IN_COMPILE=1) as holder:
        until_stopped(holder)
        assert compiles(machine, 1, timeout=120) == 1
        assert compiles(machine, 1) == 0
        holder.send_signal(signal.SIGCONT)
        assert rest_of(holder) == expected
    machine.clshim("verify")


def test_a_waiting_process_takes_over_from_one_that_is_killed(machine):
    expected = expect(fake.use(machine), STEPS, 1)
    with running(machine, STEPS, 1, FAKE_STOP_IN_COMPILE=1) as holder:
        until_stopped(holder)
        with running(machine, STEPS, "pause", 1) as waiter:
            until_pause(waiter)
            os.write(waiter.stdin.fileno(), b"\n")
            time.sleep(0.2)
            holder.kill()
            assert rest_of(waiter) == expected
    assert fake.counts(machine)["compiles"] == 1
    assert compiles(machine, 1) == 0


def corrupt(machine, choose):
    """Damages some file of the cache, mostly an entry. False if there was none."""
    with suppress(FileNotFoundError):
        files = machine.entries() if choose.random() < 0.7 else [
            os.path.join(folder, name) for folder, _, names in os.walk(machine.cache) for name in names]
        if not files:
            return False
        path, how = choose.choice(files), choose.randrange(3)
        with open(path, "r+b") as file:
            offset = choose.randrange(os.fstat(file.fileno()).st_size + 1)
            if how == 0:
                file.truncate(offset)
            elif how == 1:
                os.pwrite(file.fileno(), choose.randbytes(8), offset)
            else:
                os.unlink(path)
        return True
    return False


@pytest.mark.slow
def test_32_processes_on_a_small_cache_with_200_kills_and_200_corruptions(machine):
    fake.use(machine, compile_us=2000)
    machine.env |= {"CLSHIM_CACHE_MAX_SIZE": "32K", "CLSHIM_LOG": ""}
    lines = expect(machine, STEPS, *range(60)).splitlines(keepends=True)
    choose = random.Random(1)
    kills = corruptions = 0
    with ExitStack() as stack:
        def another():
            numbers = choose.choices(range(len(lines)), k=30)
            process = stack.enter_context(running(machine, STEPS, *numbers))
            return process, "".join(lines[number] for number in numbers)

        crowd = [another() for _ in range(32)]
        while kills < 200 or corruptions < 200:
            place = choose.randrange(len(crowd))
            process, expected = crowd[place]
            # A victim that has printed something is past its start-up.
            select.select([process.stdout], [], [], 120)
            process.kill()
            output, errors = process.communicate()
            assert process.returncode in (0, -signal.SIGKILL) and errors == ""
            assert output == expected if process.returncode == 0 else expected.startswith(output)
            kills += process.returncode != 0
            corruptions += corrupt(machine, choose)
            crowd[place] = another()
        for process, expected in crowd:
            assert rest_of(process) == expected
    fake.counts(machine)
    machine.clshim("wait")
    machine.clshim("prune")
    assert 0 < machine.stats()["bytes"] <= 32 << 10
    compiles(machine, *range(60), CLSHIM_CACHE_MAX_SIZE=None)
    assert compiles(machine, *range(60), CLSHIM_CACHE_MAX_SIZE=None) == 0
    machine.clshim("verify")
