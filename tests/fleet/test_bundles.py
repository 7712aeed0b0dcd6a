"""`clshim export` and `import`, and caches named in CLSHIM_SHARED_DIRS."""
import hashlib
import os
import random
import struct

import pytest

from fleet import flip, sign, zstd_frame
from machine import CLSHIM
from servers import make_key_file


@pytest.fixture
def source(fleet):
    node = fleet.node()
    fleet.run(node, 1, 2, 3)
    return node


@pytest.fixture
def bundle(fleet, source):
    source.clshim("export", fleet.root / "bundle")
    return fleet.root / "bundle"


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def blake2b(data):
    return hashlib.blake2b(data, digest_size=32).digest()


def forge(entries, key_file=None, content=None, totals=None, frame=None, version=1):
    """A bundle as docs/format.md describes it, with checksums that hold whatever is inside."""
    content = content or b"".join(struct.pack("<I", len(entry)) + entry for entry in entries)
    body = (b"clshim\0B" + struct.pack("<II", version, bool(key_file)) + (frame or zstd_frame(content)) +
            struct.pack("<QQ", *(totals or (len(entries), sum(map(len, entries))))))
    proof = blake2b(body) + (sign(key_file, "bundle", blake2b(body)) if key_file else bytes(32))
    return body + proof + blake2b(proof)


def refusal(node, data, **variables):
    (node.work / "bad").write_bytes(data)
    before = files(node.root)
    message = node.clshim("import", "bad", status=1, **variables).stderr
    free = {path.relative_to(node.root): b"" for path in (node.log, node.cache / "CACHEDIR.TAG")}
    assert files(node.root) | free == before | free
    assert message.count("\n") == 1
    return message


def test_a_cache_moves_as_one_file(fleet, source):
    target = fleet.node()
    fleet.run(target, 4)
    used = [path.stat().st_mtime_ns for path in source.entries()]
    exported = source.json("export", fleet.root / "a b")
    imported = target.json("import", fleet.root / "a b")
    size = sum(path.stat().st_size for path in source.entries())
    assert exported == {"entries": 3, "bytes": size, "file_bytes": (fleet.root / "a b").stat().st_size,
                        "skipped": 0, "authenticated": False}
    assert imported == {"entries": 3, "bytes": size, "entries_removed": 0, "authenticated": False}
    assert exported["file_bytes"] < size
    assert used == [path.stat().st_mtime_ns for path in source.entries()]
    assert fleet.run(target, 1, 2, 3, 4).compiles == 0


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_a_cache_moves_through_a_pipe(fleet, source, output):
    target = fleet.node()
    done = source.alone("sh", "-c", '"$0" export "$1" | CLSHIM_CACHE_DIR=$2 "$0" import -', CLSHIM, output,
                        target.cache)
    assert "Exported 3 entries" in done.stderr and "Imported 3 entries" in done.stdout
    assert files(target.cache / "entries") == files(source.cache / "entries")
    assert target.cache.stat().st_mode & 0o077 == 0


def test_an_empty_cache_and_a_damaged_entry(fleet, source):
    empty = fleet.node()
    assert empty.json("export", "nothing")["entries"] == empty.json("import", "nothing")["entries"] == 0
    source.entries()[0].write_bytes(b"damaged")
    assert source.json("export", "rest")["skipped"] == 1
    assert empty.json("import", source.work / "rest")["entries"] == 2


def test_any_changed_or_missing_byte_is_noticed(fleet, bundle):
    good, node, chance = bundle.read_bytes(), fleet.node(), random.Random(1)
    places = [*range(0, 20, 2), *range(len(good) - 112, len(good), 8), *chance.sample(range(len(good)), 10)]
    for data in [*(flip(good, at) for at in places), *(good[:at] for at in places[::3]), good[:-1],
                 good + b"\0",
                 good + good]:
        assert "nothing imported" in refusal(node, data)


def test_content_is_checked_whole_even_under_good_checksums(fleet, source):
    first, second, third = (path.read_bytes() for path in source.entries())
    size, node = len(first), fleet.node()
    framed = zstd_frame(struct.pack("<I", size) + first)
    for data, reason in [
        (forge([first, flip(second, -1)]), "damaged entry"),
        (forge([first, second[:16] + third[16:32] + second[32:]]), "damaged entry"),
        (forge([first, second[:-1]]), "damaged entry"),
        (forge([first, second[:8] + b"\x7f" + second[9:]]), "newer"),
        (forge([first], version=2), "newer"),
        (forge([first], content=struct.pack("<I", 2**29 + 1) + first), "larger than 512 MiB"),
        (forge([first], totals=(1, 2**40)), "more than 64 GiB"),
        (forge([first], totals=(2**40, size)), "10 million entries"),
        (forge([first], totals=(2, size * 2)), "malformed"),
        (forge([first], totals=(1, size - 1)), "malformed"),
        (forge([first, second], totals=(1, size)), "malformed"),
        (forge([first], frame=framed[:-1]), "malformed"),
        (forge([first], frame=framed + framed), "malformed"),
        (b"", "empty"),
        (first, "not a bundle"),
    ]:
        assert reason in refusal(node, data)
    (node.work / "good").write_bytes(forge([first, second], fleet.key_file))
    assert node.json("import", "good", CLSHIM_REMOTE_KEY_FILE=fleet.key_file)["entries"] == 2


def test_an_oversized_or_endless_file_is_refused_unread(fleet, bundle):
    node = fleet.node()
    os.truncate(bundle, 2**34 + 1)
    assert "larger than 16 GiB" in node.clshim("import", bundle, status=1).stderr
    assert "not a bundle" in node.clshim("import", "/dev/zero", status=1).stderr
    assert not node.cache.exists()
    bundle.unlink()


def test_with_a_key_only_bundles_of_that_key_are_taken(fleet, source, bundle):
    keyed, node = {"CLSHIM_REMOTE_KEY_FILE": fleet.key_file}, fleet.node()
    entries = [path.read_bytes() for path in source.entries()]
    assert "not authenticated" in refusal(node, bundle.read_bytes(), **keyed)
    assert "another key" in refusal(node, forge(entries, make_key_file(fleet.root / "other")), **keyed)
    assert source.json("export", bundle, **keyed)["authenticated"]
    altered = forge(entries[:1], fleet.key_file)
    proof = altered[-96:-64] + bundle.read_bytes()[-64:-32]
    assert "altered" in refusal(node, altered[:-96] + proof + blake2b(proof), **keyed)
    assert "cannot read the key" in refusal(node, bundle.read_bytes(), CLSHIM_REMOTE_KEY_FILE="missing")
    assert node.json("import", bundle, **keyed)["authenticated"]
    assert not fleet.node().json("import", bundle)["authenticated"]


def test_an_import_stays_within_the_size_limit(fleet, source, bundle):
    limit = -(-source.entries()[0].stat().st_size // 4096) * 4096 * 5 // 2
    node = fleet.node(CLSHIM_CACHE_MAX_SIZE=limit)
    assert node.json("import", bundle)["entries_removed"] == 1
    assert len(node.entries()) == 2


def test_both_refuse_a_folder_that_others_can_write_to(source, bundle):
    source.cache.chmod(0o777)
    assert "other users" in refusal(source, bundle.read_bytes())
    assert "other users" in source.clshim("export", "new", status=1).stderr
    assert not (source.work / "new").exists()


def test_a_failed_export_leaves_the_old_file(source):
    (source.work / "old").write_text("precious")
    done = source.alone("sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$0" export old', CLSHIM, status=1)
    assert "cannot write old" in done.stderr
    assert [(path.name, path.read_text()) for path in source.work.iterdir()] == [("old", "precious")]
    assert "No space" in source.clshim("export", "/dev/full", status=1).stderr
    assert "No such file" in source.clshim("export", "missing/file", status=1).stderr


def test_wrong_usage(source):
    for arguments in (["export"], ["import"], ["export", "a", "b"], ["export", "--json", "-"]):
        assert source.clshim(*arguments, status=2).stdout == ""
    assert "No such file" in source.clshim("import", "missing", status=1).stderr
    assert "Is a directory" in source.clshim("import", ".", status=1).stderr


def test_shared_folders_are_searched_in_order_and_never_written(fleet, source):
    damaged = fleet.node()
    fleet.run(damaged, 1)
    damaged.entries()[0].write_bytes(b"damaged")
    before = {path: path.stat().st_mtime_ns for node in (source, damaged) for path in node.cache.rglob("*")}
    node = fleet.node(CLSHIM_SHARED_DIRS=f"{fleet.root}/missing:{damaged.cache}:{source.cache}")
    assert fleet.run(node, 1, 2, 3, 4).compiles == 1
    assert len(node.entries()) == 1
    assert before == {path: path.stat().st_mtime_ns
                      for node in (source, damaged) for path in node.cache.rglob("*")}


def test_a_shared_folder_serves_a_node_without_a_home(fleet, source):
    run = fleet.fresh(None, 1, HOME=None, CLSHIM_CACHE_DIR=None, CLSHIM_SHARED_DIRS=source.cache)
    assert run.compiles == 0
