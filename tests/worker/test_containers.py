"""As process 1 of a new container, with default settings and one mounted folder."""
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from common.builds import APP, SOURCE, build, compiles_at_launch, in_container, outcomes, paused
from machine import Machine, on
from servers import Redis, make_key_file

UNLAUNCHED = "".join(f"kernel void spare{number}(global int *out) {{ out[0] = {number}; }}\n"
                     for number in range(20))
HEADER_SOURCE = '#include "v.h"\n' + SOURCE
# PoCL's, and Mesa's.
CODE_FILES = ("pocl/**/program.bc", "pocl/**/*.so", "mesa/*/??/*")


def written_by_the_driver(machine):
    """A witness that does not depend on our counters: what clshim puts back is dated an hour ago.

    The files of rusticl's front end are never carried, and a hit writes one for its binary."""
    return [path for pattern in CODE_FILES for path in machine.driver_caches.glob(pattern)
            if path.stat().st_mtime > time.time() - 1200 and b"rusticl" not in path.read_bytes()[:32]]


def run(machine, *steps, source=SOURCE, options="-DVALUE=1", **more):
    """What the kernel stored, and whether the driver compiled."""
    done = in_container(machine, APP, source, options, *(steps or [4, "settle"]), **more)
    return done.stdout.split()[0], bool(written_by_the_driver(machine))


def forms(machine):
    return [entry["form"] for entry in machine.json("list")["entries"]]


@on("pocl", "pocl7", "rusticl")
def test_the_second_run_compiles_nothing(machine, driver):
    machine.use(driver)
    assert [run(machine, source=SOURCE + UNLAUNCHED) for _ in range(2)] == [("1", True), ("1", False)]
    stats = machine.stats()
    assert (stats["misses"], stats["hits"], stats["compiled"]) == (1, 1, 1)


@on("pocl", "pocl7")
@pytest.mark.parametrize("ending", ["_exit", "exec", "trap"])
def test_what_was_compiled_is_kept_however_the_application_ends(machine, driver, ending):
    machine.use(driver)
    assert run(machine, 4, ending, status=None) == ("1", True)
    assert run(machine) == ("1", False)


@on("pocl", "pocl7", "rusticl")
def test_the_default_folder_of_a_driver_in_a_new_home(machine, driver):
    machine.use(driver)
    variables = {"POCL_CACHE_DIR": None, "MESA_SHADER_CACHE_DIR": None,
                 "XDG_CACHE_HOME": machine.driver_caches}
    for _ in range(2):
        run(machine, **variables)
    assert machine.json("show", machine.entries()[0].name)["carried_files"] > 0
    assert outcomes(machine) == {"misses": 1, "hits": 1}


@on("pocl", "pocl7")
def test_what_a_request_for_the_binary_compiled_is_kept(machine, driver):
    machine.use(driver)
    assert [run(machine, "binary", "_exit") for _ in range(2)] == [("1", True), ("1", False)]


@on("pocl", "pocl7")
def test_a_new_shape_is_added(machine, driver):
    machine.use(driver)
    assert [run(machine, *sizes)[1] for sizes in ([4], [8], [8, 4])] == [True, True, False]


@on("pocl", "rusticl")
@pytest.mark.parametrize("change", ["source", "options", "header", "shadowing header"])
def test_carried_files_never_answer_for_another_build(machine, driver, change):
    machine.use(driver)
    (machine.work / "near").mkdir()
    (machine.work / "far").mkdir()
    (machine.work / "far/v.h").write_text("#define VALUE (1 + MORE)\n")
    first = {"source": HEADER_SOURCE, "options": "-Inear -Ifar -DMORE=0"}
    second = dict(first)
    assert [run(machine, **first) for _ in range(2)] == [("1", True), ("1", False)]
    if change == "source":
        second["source"] = HEADER_SOURCE.replace("= VALUE", "= VALUE + 1")
    elif change == "options":
        second["options"] = "-Inear -Ifar -DMORE=1"
    else:
        (machine.work / ("far" if change == "header" else "near") / "v.h").write_text("#define VALUE 2\n")
    # The driver's cache still holds what the last run put back.
    assert machine.shimmed(APP, second["source"], second["options"], 4).stdout == "2\n"
    assert run(machine, **second)[0] == "2"


@on("rusticl")
def test_a_setting_that_mesas_names_leave_out(machine, driver):
    machine.use(driver)
    assert [run(machine, LP_NATIVE_VECTOR_WIDTH=width) for width in (256, 128, 128)] == [
        ("1", True), ("1", True), ("1", False)]


@on("pocl", "pocl7", "rusticl")
def test_pyopencls_random_name(machine, driver):
    machine.use(driver)
    sources = [f"{SOURCE}\n\n__constant int pyopencl_defeat_cache_{digit * 32} = 0;" for digit in "abcd"]
    assert [run(machine, size, "settle", source=source) for size, source in zip((4, 4, 8, 8), sources)] == [
        ("1", True), ("1", False), ("1", driver != "rusticl"), ("1", False)]
    assert outcomes(machine) == {"misses": 1, "hits": 3}


def test_a_damaged_file_of_the_drivers_is_not_passed_on(machine):
    machine.alone(APP, SOURCE, "-DVALUE=1", 8)
    [library] = machine.driver_caches.glob("pocl/**/*.so")
    library.write_bytes(library.read_bytes()[:-100])
    build(machine, 1, 4)
    assert forms(machine) == ["binary"]
    assert [compiles_at_launch(machine, size) for size in (4, 8)] == [0, 1]


@on("rusticl")
def test_nothing_is_put_into_a_cache_that_is_off(machine, driver):
    run(machine.use(driver))
    machine.empty_driver_caches()
    (machine.driver_caches / "mesa/mesa_shader_cache").mkdir(parents=True)
    build(machine, 1, 4, MESA_SHADER_CACHE_DISABLE="true")
    assert not list(machine.driver_caches.glob("mesa/*/*"))


@pytest.mark.parametrize("readonly, uploads", [("off", 1), ("on", 0)])
def test_wait_uploads_only_what_the_application_would_have(machine, readonly, uploads):
    with Redis(machine.root / "redis") as server:
        machine.env |= {"CLSHIM_REMOTE": server.url(),
                        "CLSHIM_REMOTE_KEY_FILE": make_key_file(machine.root / "key")}
        run(machine, 4, "_exit", CLSHIM_REMOTE_READONLY=readonly)
        machine.wait()
        assert forms(machine) == ["binary"] and len(server.names()) == uploads


def test_wait_without_the_remote_leaves_the_upload(machine):
    with Redis(machine.root / "redis") as server:
        machine.env |= {"CLSHIM_REMOTE": server.url(),
                        "CLSHIM_REMOTE_KEY_FILE": make_key_file(machine.root / "key")}
        run(machine, 4, "_exit")
        for lack in {"CLSHIM_REMOTE": None}, {"CLSHIM_REMOTE_READONLY": "on"}:
            machine.clshim("wait", **lack)
            assert forms(machine) == ["binary"] and not server.names()
        assert machine.clshim("wait").stderr == ""
        assert len(server.names()) == 1 and not list(machine.cache.glob("pending/*"))


def test_a_file_of_the_drivers_own_is_never_replaced(machine):
    def files():
        return {path: path.stat().st_ino
                for pattern in CODE_FILES for path in machine.driver_caches.glob(pattern)}

    run(machine)
    before = files()
    assert build(machine, 1, 4, wait=False, CLSHIM_CACHE="readonly") == ["1"]
    assert before and files() == before


@on("pocl", "rusticl")
def test_a_damaged_entry_puts_nothing_back(machine, driver):
    machine.use(driver)
    run(machine)
    [entry] = machine.entries()
    data = bytearray(entry.read_bytes())
    data[-len(data) // 8] ^= 1
    entry.write_bytes(data)
    assert [run(machine) for _ in range(2)] == [("1", True), ("1", False)]


@pytest.mark.slow
@pytest.mark.parametrize("call", ["pwrite64", "linkat"])
def test_killed_at_each_step_of_putting_files_back(machine, call):
    run(machine)
    for nth in range(1, 100):
        machine.empty_driver_caches()
        done = machine.alone("strace", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL:when={nth}",
                             "-E", f"LD_PRELOAD={machine.shim}", APP, SOURCE, "-DVALUE=1", 4,
                             status=None, CLSHIM_CACHE="readonly")
        if done.returncode == 0:
            break
        assert not list(machine.driver_caches.rglob("*.tmp"))
        assert build(machine, 1, 4, wait=False, CLSHIM_CACHE="readonly") == ["1"]
    assert nth > 2 and done.returncode == 0


def carried_files(machine):
    return machine.json("show", machine.entries()[0].name)["carried_files"]


def without_worker(machine):
    """A copy of the library that has no command beside it."""
    return shutil.copy(machine.shim, machine.home)


def copy_over(source, folder):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(source, folder)


@pytest.mark.slow
@on("pocl", "rusticl")
def test_killed_at_each_step_of_saving_files(machine, driver):
    in_container(machine.use(driver), APP, SOURCE, "-DVALUE=1", "_exit")
    copy_over(machine.cache, machine.root / "start")
    library = without_worker(machine)
    before, after_kills = carried_files(machine), set()
    for nth in range(1, 100):
        copy_over(machine.root / "start", machine.cache)
        machine.empty_driver_caches()
        done = machine.alone("strace", "-o", "/dev/null", "-E", f"LD_PRELOAD={library}",
                             "-P", machine.entries()[0], "-e", f"inject=close:signal=KILL:when={nth}",
                             APP, SOURCE, "-DVALUE=1", 4, "settle", status=None, CLSHIM_LOG=None)
        if done.returncode == 0:
            break
        machine.clshim("verify")
        after_kills.add(carried_files(machine))
    assert before in after_kills and carried_files(machine) > before
    assert run(machine) == ("1", False)


@pytest.mark.slow
def test_killed_at_random_while_shapes_are_saved(machine):
    """Two applications at a time add to one entry, and each is killed soon after one of its launches."""
    chance, sizes = random.Random(1), range(1, 5)
    in_container(machine, APP, SOURCE, "-DVALUE=1", "_exit")

    def killed(order, launches, delay):
        with paused(machine, APP, SOURCE, "-DVALUE=1", *order, "pause", wait_for_pause=False,
                    LD_PRELOAD=library) as application:
            assert [application.stdout.readline() for _ in range(launches)] == ["1\n"] * launches
            time.sleep(delay)
            application.kill()

    library = without_worker(machine)
    copy_over(machine.cache, machine.root / "start")
    for _ in range(5):
        copy_over(machine.root / "start", machine.cache)
        machine.empty_driver_caches()
        plans = [(chance.sample(sizes, len(sizes)), chance.randrange(1, 4), chance.random() / 1000)
                 for _ in range(2)]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda plan: killed(*plan), plans))
        assert len(machine.entries()) == 1
    run(machine, *sizes)
    assert run(machine, *sizes) == ("1", False)


@on("pocl", "rusticl")
@pytest.mark.parametrize("way", ["bundle", "remote"])
def test_carried_files_travel(machine, driver, way):
    nodes = [machine.use(driver), Machine(machine.root / "other").use(driver)]
    with Redis(machine.root / "redis") as server:
        for node in nodes if way == "remote" else []:
            node.env |= {"CLSHIM_REMOTE": server.url(), "CLSHIM_REMOTE_KEY_FILE": machine.root / "key"}
        make_key_file(machine.root / "key")
        run(nodes[0], source=SOURCE + UNLAUNCHED)
        if way == "bundle":
            nodes[0].clshim("export", machine.root / "bundle")
            nodes[1].clshim("import", machine.root / "bundle")
        assert run(nodes[1], source=SOURCE + UNLAUNCHED) == ("1", False)


@pytest.mark.parametrize("finisher", ["wait", "next run"])
def test_work_that_was_left_is_taken_up(machine, finisher):
    run(machine)
    assert forms(machine) == ["carried"]
    machine.empty_driver_caches()
    if finisher == "wait":
        machine.wait()
    else:
        build(machine, 1, 4, CLSHIM_STORE="sync", wait=False)
    assert forms(machine) == ["binary"] and not list(machine.cache.glob("pending/*"))
    assert compiles_at_launch(machine, 4) == 0


@pytest.mark.parametrize("fate", ["removed", "rewritten"])
@pytest.mark.parametrize("folder", ["", "-I{}"])
def test_a_job_holds_the_headers_that_it_needs(machine, fate, folder):
    header, options = machine.work / "v.h", folder.format(machine.work)
    header.write_text("#define VALUE 1\n")
    run(machine, source=HEADER_SOURCE, options=options)
    header.unlink()
    if fate == "rewritten":
        header.write_text("#define VALUE 2\n")
    machine.wait()
    assert forms(machine) == ["binary"]
    header.write_text("#define VALUE 1\n")
    assert run(machine, source=HEADER_SOURCE, options=options)[0] == "1"
    assert outcomes(machine) == {"misses": 1, "hits": 1}
