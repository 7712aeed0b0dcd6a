import itertools

import pytest

from fleet import Fleet
from s3_server import S3, Prefix
from servers import Nginx, Redis

PREFIXES = (f"fleet-{number}" for number in itertools.count())


@pytest.fixture
def fleet(tmp_path):
    made = Fleet(tmp_path)
    yield made
    made.wait()


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path / "redis") as running:
        yield running


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3(tmp_path_factory.mktemp("s3")) as running:
        yield running


@pytest.fixture
def bucket(s3, fleet):
    """An empty prefix, which the fleet has the variables for."""
    return fleet.use(Prefix(s3, next(PREFIXES)))


@pytest.fixture(params=["redis", "http", pytest.param("rediss", marks=pytest.mark.slow),
                        pytest.param("s3", marks=pytest.mark.needs("s3"))])
def server(request, fleet):
    """Each kind, which the fleet has the variables for."""
    if request.param == "s3":
        yield request.getfixturevalue("bucket")
        return
    kind = Nginx if request.param == "http" else Redis
    with kind(fleet.root / "server", tls=request.param == "rediss") as running:
        yield fleet.use(running)
