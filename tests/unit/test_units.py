"""Runs each cmocka program of this folder."""
from pathlib import Path

import pytest

from drivers import BUILD


@pytest.mark.parametrize("name", sorted(source.stem for source in Path(__file__).parent.glob("*.c")))
def test_unit(machine, name):
    assert "PASSED" in machine.alone(BUILD / "tests/unit" / name).stderr
