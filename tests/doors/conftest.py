import pytest


@pytest.fixture
def machine(machine, tmp_path_factory):
    """All these tests build one program, so they share PoCL's own cache."""
    machine.env["POCL_CACHE_DIR"] = tmp_path_factory.getbasetemp() / "doors-pocl"
    return machine
