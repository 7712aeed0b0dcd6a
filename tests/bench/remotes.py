"""What each kind of remote on loopback adds to a hit."""
import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from builds import KERNELS, require_same_results
from rig import Figures, Rig, program
from rows import Row, at_most
from s3_server import S3, Prefix
from servers import Nginx, Redis, make_key_file


@contextlib.contextmanager
def bucket(folder: Path, tls: bool = False) -> Iterator[Prefix]:
    with S3(folder) as server:
        yield Prefix(server, "bench", tls)


KINDS: dict[str, Callable[[Path], Any]] = {
    "redis": Redis, "rediss": partial(Redis, tls=True), "http": Nginx, "https": partial(Nginx, tls=True),
    "s3": bucket, "s3-https": partial(bucket, tls=True)}


def hit(kind: str, rig: Rig) -> list[Row]:
    """a hit from a server on loopback against a local one"""
    command = program("build", KERNELS)
    # The user's own account, authorities and proxy must have no part in this.
    rig.env = {name: value for name, value in rig.env.items()
               if not name.startswith(("AWS_", "CURL_", "SSL_")) and not name.lower().endswith("_proxy")}
    with KINDS[kind](rig.empty("server")) as server:
        remote = server.variables | {"CLSHIM_REMOTE": server.url(),
                                     "CLSHIM_REMOTE_KEY_FILE": make_key_file(rig.scratch / "key")}

        def without_the_entry() -> Figures:
            for entry in rig.cache.glob("entries/*/*"):
                entry.unlink()
            return rig.hit(command, remote)

        rig.shimmed(command, remote)
        rig.hit(command, remote)
        samples = rig.interleave({
            "no remote": lambda: rig.hit(command),
            "local": lambda: rig.hit(command, remote),
            "new node": lambda: rig.hit(command, {**remote, **rig.cold_shim()}),
            "used node": without_the_entry,
        })
    require_same_results(samples)

    def added(name: str, variant: str, figure: str, limit: float | None) -> Row:
        local = samples.median("no remote", figure)
        return Row(name, samples.median(variant, figure) - local, "ms", {"local": local},
                   target=at_most(limit) if limit else None)

    return [*(added(f"added by a remote hit, {node}", node, "total_ms", 10)
              for node in ("new node", "used node")),
            added("added to the whole process, used node", "used node", "process_ms", None),
            added("added to the whole process by a remote that is not asked", "local", "process_ms", None)]
