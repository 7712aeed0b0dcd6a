import copy

import pytest

from drivers import BUILD


@pytest.fixture
def old(machine):
    """The same machine, with the last release's library and command."""
    build = BUILD / "released/build"
    assert (build / "clshim").exists(), "run `make released` first"
    released = copy.copy(machine)
    released.shim, released.command = build / "libclshim.so", build / "clshim"
    yield released
    released.wait()
