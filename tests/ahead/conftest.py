import pytest

import fake
from ahead.series import edit


@pytest.fixture
def slow(machine):
    """A machine whose compiler is slow enough for helpers to pay, with the header of build_series."""
    edit(machine, 100)
    return machine.use(fake.driver(compile_us=80000))
