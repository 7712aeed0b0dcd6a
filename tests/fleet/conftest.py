import pytest

from fleet import Fleet
from servers import Nginx, Redis


@pytest.fixture
def fleet(tmp_path):
    made = Fleet(tmp_path)
    yield made
    made.wait()


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path / "redis") as running:
        yield running


@pytest.fixture(params=[Redis, Nginx])
def server(request, tmp_path):
    with request.param(tmp_path / "server") as running:
        yield running
