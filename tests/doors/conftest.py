import pytest

from machine import Machine


@pytest.fixture
def machine(tmp_path, tmp_path_factory):
    """All these tests build one program, so they share PoCL's own cache."""
    machine = Machine(tmp_path)
    machine.env["POCL_CACHE_DIR"] = tmp_path_factory.getbasetemp() / "doors-pocl"
    return machine
