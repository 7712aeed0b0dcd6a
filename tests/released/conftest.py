import copy

import pytest

from drivers import BUILD


def with_release(machine, target):
    build = BUILD / target / "build"
    assert (build / "clshim").exists(), f"run `make {target}` first"
    released = copy.copy(machine)
    released.shim, released.command = build / "libclshim.so", build / "clshim"
    yield released
    released.wait()


@pytest.fixture
def old(machine):
    """The same machine, with the last release's library and command."""
    yield from with_release(machine, "released")


@pytest.fixture(params=["released", "released-first"])
def each_old(machine, request):
    """The same for each release."""
    yield from with_release(machine, request.param)
