"""A remote cache on loopback for the benchmarks."""
import contextlib
from collections.abc import Iterator
from pathlib import Path

from servers import Redis, make_key_file


@contextlib.contextmanager
def redis_remote(scratch: Path) -> Iterator[dict[str, str]]:
    """Runs an empty redis-server, and yields the variables that select it."""
    with Redis(scratch) as server:
        yield {"CLSHIM_REMOTE": server.url(), "CLSHIM_REMOTE_KEY_FILE": str(make_key_file(scratch / "key"))}
