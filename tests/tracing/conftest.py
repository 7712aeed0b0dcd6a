import pytest


@pytest.fixture
def machine(machine, tmp_path_factory):
    """These tests build the same few programs, so they share PoCL's own cache."""
    machine.env["POCL_CACHE_DIR"] = tmp_path_factory.getbasetemp() / "tracing-pocl"
    return machine
