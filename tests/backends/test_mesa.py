"""Every program that uses Mesa shares its cache. An entry gets only what its own process made."""
import pytest

from common.builds import APP, SEVERAL, SOURCE, in_container, outcomes, paused, storing
from fake import pose
from machine import on


def shown(machine):
    return [machine.json("show", path.name) for path in machine.entries()]


@on("rusticl")
def test_files_that_another_process_writes_meanwhile_are_not_carried(machine, driver):
    with paused(machine.use(driver), APP, SOURCE, "-DVALUE=1", "pause", 4, "settle"):
        machine.alone(APP, SOURCE, "-DVALUE=2", 4, "settle")
    assert [entry["carried_files"] for entry in shown(machine)] == [0]


@on("rusticl")
def test_what_several_programs_made_is_in_no_entry_of_one(machine, driver):
    def names():
        return {path.name.encode() for path in machine.driver_caches.glob("mesa/*/??/*")}

    machine.use(driver).alone(SEVERAL, "apart", "", storing(1))
    of_the_first = names()
    command = SEVERAL, "apart", "", storing(1), storing(2), storing(3)
    assert in_container(machine, *command).stdout.split() == list("123") * 2
    assert {entry["step"] for entry, path in zip(shown(machine), machine.entries())
            if any(name in path.read_bytes() for name in names() - of_the_first)} == {"shared"}
    # A file that Mesa wrote late is put back too late for its launch, and then goes to the right entry.
    in_container(machine, *command)
    machine.log.unlink()
    assert in_container(machine, *command).stdout.split() == list("123") * 2
    assert "carries" not in machine.log.read_text()
    made = [path for path in machine.driver_caches.glob("mesa/*/??/*")
            if b"rusticl" not in path.read_bytes()[:32]]
    assert made and all(path.stat().st_mtime < path.stat().st_ctime - 1800 for path in made)


@on("rusticl25")
def test_the_records_of_a_database_are_carried(machine, driver):
    def run(*launches):
        machine.empty_driver_caches()
        assert machine.shimmed(APP, SOURCE, "-DVALUE=1", *launches, "settle").stdout == "1\n" * len(launches)
        index, = machine.driver_caches.glob("mesa/*/part0/mesa_cache.idx")
        rows = index.read_bytes()[20:]
        return [rows[at:at + 8] for at in range(0, len(rows), 28)]

    machine.use(driver)
    first = run(4)
    carried = {key for key in first if key[::-1].hex().encode() in machine.entries()[0].read_bytes()}
    assert first[-1] in carried and len(carried) == shown(machine)[0]["carried_files"]
    assert carried <= set(run())
    # Mesa would add a record a second time if it could not read ours.
    last = run(4)
    assert len(set(last)) == len(last) and outcomes(machine) == {"misses": 1, "hits": 2}


@pytest.mark.parametrize("length", [38, 62])
def test_the_names_of_each_version(machine, length):
    """The fake driver writes no file, so a thread of the application's stands in for Mesa's."""
    name = "ab/" + "c" * length
    folder = pose(machine, "rusticl25").driver_caches / "mesa/mesa_shader_cache"
    for step in f"cache-file={folder}/{name}", 1:
        machine.empty_driver_caches()
        (folder / "ab").mkdir(parents=True)
        machine.shimmed(APP, SOURCE, "-DVALUE=1", step)
    assert (folder / name).read_text() == "machine code"
