"""Back ends and notes write at times of their own, and must keep out of an unsafe cache folder too."""
import shutil

import fake
from common.builds import MANY, SEVERAL, build, storing
from machine import on


@on("pocl", "rusticl")
def test_nothing_is_written_to_a_cache_that_is_refused(machine, driver):
    def contents():
        return {path: path.read_bytes() for path in machine.cache.rglob("*") if path.is_file()}

    build(fake.use(machine))
    for folder in "drivers", *(f"entries/{number:02x}" for number in range(256)):
        (machine.cache / folder).mkdir(exist_ok=True)
    shutil.rmtree(machine.cache / "locks")
    machine.cache.chmod(0o777)
    before = contents()
    machine.use(driver).shimmed(SEVERAL, "apart", "", storing(1), storing(2), wait=False)
    machine.shimmed(MANY, 1, "link", wait=False)
    machine.cache.chmod(0o700)
    assert [path for path, content in contents().items() if before.get(path) != content] == []
