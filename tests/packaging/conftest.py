import os

import pytest

from distribution import Distribution, MachineIn


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """A folder that all processes of this run have in common."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session")
def x86_64(shared):
    return Distribution("x86_64", shared)


@pytest.fixture(scope="session")
def aarch64(shared):
    return Distribution("aarch64", shared)


@pytest.fixture
def machine_in(tmp_path):
    """Makes a MachineIn(system, *shares)."""
    made = []

    def make(*arguments):
        made.append(MachineIn(tmp_path / f"machine-{len(made)}", *arguments))
        return made[-1]

    yield make
    for machine in made:
        machine.wait()
