"""PoCL's own cache may hold anything. An entry gets only what clshim saw being made for it."""
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from common.builds import (APP, SEVERAL, SOURCE, build, compiles_at_launch, in_container, outcomes, paused,
                           storing)
from machine import on, program


def damage(path):
    with path.open("r+b") as file:
        file.seek(4096)
        file.write(bytes(4096))


def shown(machine):
    return [machine.json("show", path.name) for path in machine.entries()]


def test_a_source_that_pocl_cannot_tell_from_another(machine):
    sources = [blank + storing("__builtin_LINE()") for blank in ("", "\n\n\n")]
    machine.alone(APP, sources[0], "", 1)
    assert machine.alone(APP, sources[1], "", 1).stdout == "1\n", "PoCL no longer confuses them"
    assert machine.shimmed(APP, sources[1], "", 1).stdout == "4\n"
    assert in_container(machine, APP, sources[1], "", 1).stdout == "4\n"
    assert outcomes(machine) == {"misses": 1, "hits": 1}


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_damaged_kernel_in_the_entrys_own_folder_is_not_carried(machine, when):
    in_container(machine, APP, SOURCE, "-DVALUE=1")
    if when == "before":
        build(machine, 1, 8, wait=False, CLSHIM_CACHE="readonly")
        damage(*machine.driver_caches.glob("pocl/**/k.so"))
    with paused(machine, APP, SOURCE, "-DVALUE=1", "pause", 4, CLSHIM_JOBS="off"):
        if when == "during":
            build(machine, 1, 8, wait=False, CLSHIM_CACHE="readonly")
            damage(*machine.driver_caches.glob("pocl/**/k.so"))
    machine.wait()
    assert [compiles_at_launch(machine, size) for size in (4, 8)] == [0, 1]


@pytest.mark.parametrize("form", ["carried", "binary"])
def test_another_programs_bitcode_in_the_entrys_folder_is_replaced(machine, form):
    machine.env["CLSHIM_JOBS"] = "off"
    build(machine, 1, 4, wait=form == "binary")
    [ours] = machine.driver_caches.glob("pocl/**/program.bc")
    machine.alone(APP, SOURCE, "-DVALUE=2")
    [other] = set(machine.driver_caches.glob("pocl/**/program.bc")) - {ours}
    shutil.copy(other, ours)
    assert build(machine, 1, 8, wait=False) == ["1"]
    assert [entry["form"] for entry in shown(machine)] == [form] and outcomes(machine)["hits"] == 1


def test_programs_with_one_kernel_name_that_are_built_at_the_same_time(machine):
    marks = [0x5eed1100 + number for number in range(3)]
    runs = [machine.alone, machine.alone, partial(machine.shimmed, CLSHIM_JOBS="off", wait=False)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda run, mark: run(APP, storing(mark), "", 1), runs, marks))
    machine.wait()
    [entry] = machine.entries()
    assert [mark.to_bytes(4, "little") in entry.read_bytes() for mark in marks] == [False, False, True]


@on("pocl", "pocl7")
def test_threads_that_build_at_once_all_hit_in_the_next_container(machine, driver):
    command = SEVERAL, "together", "", *map(storing, range(4))
    for _ in range(2):
        assert in_container(machine.use(driver), *command).stdout.split() == list("0123") * 2
    assert outcomes(machine) == {"misses": 4, "hits": 4}


@pytest.mark.parametrize("form", ["carried", "binary"])
def test_twins_have_variables_of_their_own(machine, form):
    counter = "global int n = 0;\n" + storing("++n")
    for digits in "ab", "cd":
        twins = [f"{counter}\n\n__constant int pyopencl_defeat_cache_{digit * 32} = 0;" for digit in digits]
        assert in_container(machine, SEVERAL, "apart", "-cl-std=CL2.0", *twins).stdout.split() == list("1122")
        if form == "binary":
            machine.wait()
    assert outcomes(machine) == {"misses": 3, "hits": 1}


@pytest.mark.parametrize("form", ["carried", "binary"])
def test_a_small_driver_cache_is_left_to_the_driver(machine, form):
    source = "constant int table[60000] = {5, [59999] = 1};\n" + storing("table[get_global_size(0) / 100]")
    in_container(machine, APP, source, "", *range(1, 8))
    if form == "binary":
        machine.wait()
    machine.stats()
    script = 'mount -t tmpfs -o size=2000k small "$POCL_CACHE_DIR"; LD_PRELOAD=$0 exec "$@"'
    done = machine.alone("unshare", "--map-root-user", "--mount", "sh", "-ec", script, machine.shim,
                         APP, source, "", 9)
    assert done.stdout == "5\n" and machine.stats()["bypass_reasons"] == {"driver-cache-full": 1}


def test_file_times_in_whole_seconds(machine):
    coarse = {"TEST_SECONDS": "own", "LD_PRELOAD": f"{machine.shim} {program('libmeddle.so')}"}
    for _ in range(2):
        machine.empty_driver_caches()
        done = machine.alone(APP, SOURCE, "-DVALUE=1", 4, POCL_DEBUG="general", CLSHIM_JOBS="off", **coarse)
    assert outcomes(machine) == {"misses": 1, "hits": 1} and "Built a specialized" not in done.stderr


def test_a_new_shape_does_not_rewrite_the_entry(machine):
    build(machine, 1, 1)
    [path] = machine.entries()
    before, inode = path.read_bytes(), path.stat().st_ino
    build(machine, 1, 2, 3)
    assert path.stat().st_ino == inode and path.read_bytes().startswith(before)
    assert [(entry["shapes"], entry["carried_files"]) for entry in shown(machine)] == [(3, 2)]
    machine.clshim("export", "bundle")
    machine.clshim("clear")
    machine.clshim("import", "bundle")
    assert compiles_at_launch(machine, 1, 2, 3) == 0


@pytest.mark.slow
@pytest.mark.parametrize("written", [5, 100], ids=["in the header", "in the body"])
def test_a_kill_while_a_shape_is_added_costs_only_that_shape(machine, written):
    build(machine, 1, 1)
    [path] = machine.entries()
    size = path.stat().st_size
    build(machine, 1, 2)
    os.truncate(path, size + written)
    assert [compiles_at_launch(machine, *sizes) for sizes in ([1], [2], [1, 2])] == [0, 1, 0]
    assert outcomes(machine) == {"misses": 1, "hits": 4}
    machine.clshim("verify")


def test_a_build_that_always_fails_does_not_fill_pocls_cache(machine):
    counts = []
    for _ in range(3):
        machine.shimmed(APP, storing("undeclared"), "", status=None, wait=False)
        counts.append(len(list(machine.driver_caches.glob("pocl/??/*"))))
    assert counts == [1, 2, 2] and machine.stats()["errors"] == 3


def test_a_source_whose_folder_differs_at_each_compile(machine):
    """PoCL gives the source a temporary name, so only a binary can serve it."""
    source = "constant char name[] = __FILE__;\n" + storing("name[0]")
    for _ in range(2):
        machine.shimmed(APP, source, "", 1, wait=False, CLSHIM_JOBS="off")
        assert len(machine.entries()) == 1
    machine.wait()
    assert machine.shimmed(APP, source, "", 1).stdout == f"{ord('/')}\n"
    assert outcomes(machine) == {"misses": 2, "hits": 1}
