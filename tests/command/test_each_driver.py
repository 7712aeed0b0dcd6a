"""Every subcommand that reads the cache, as text and as JSON, on entries from each real driver."""
import shutil

from common.builds import MANY
from drivers import DRIVERS
from machine import on

# A header, and a warning for the build log, with text that must stay text.
PRELUDE = '#include "v.h"\n#warning "careful <b> é"\n'


def check_stats(machine, keys):
    stats = machine.json("stats")
    assert (stats["hits"], stats["compiled"], stats["entries"]) == (0, 3, len(keys))
    assert stats["misses"] + stats["bypasses"] == 3
    assert "Compiled          3\n" in machine.clshim("stats").stdout


def check_list_and_show(machine, keys, logs_warnings):
    rows = machine.clshim("list").stdout.splitlines()[1:]
    listed = machine.json("list")["entries"]
    assert [row.split()[0] for row in rows] == [entry["key"] for entry in listed]
    assert sorted(entry["key"] for entry in listed) == keys
    for row, entry in zip(rows, listed):
        shown, text = machine.json("show", entry["key"]), machine.clshim("show", entry["key"]).stdout
        assert entry.items() <= shown.items() and entry["state"] == "valid" and entry["device"] in row
        assert all(shown[name] in text for name in ("key", "step", "device", "driver", "driver_digest"))
        assert all(line.strip() in text for line in shown["log"].splitlines() if line.isprintable())
        has_source = entry["step"] in ("build", "compile")
        source = machine.clshim("show", "--source", entry["key"], status=int(not has_source)).stdout
        assert source == shown["source"]
        if entry["step"] == "build":
            assert shown["kernels"] == ["k"] and row.endswith(": k") and source.startswith(PRELUDE)
            assert "careful <b>" in text or not logs_warnings
            assert any(name.endswith("v.h") for name in shown["headers"])


def check_explain(machine):
    builds = machine.json("explain")["builds"]
    assert len(builds) == 3 and builds[0]["causes"] == ["first build of this source"]
    text = machine.clshim("explain").stdout
    assert all(cause in text for build in builds for cause in build["causes"])


def check_bundles(machine, keys):
    assert machine.json("export", "all.bundle")["entries"] == len(keys)
    assert f"Exported {len(keys)} " in machine.clshim("export", "all.bundle").stdout
    assert machine.json("clear")["entries_removed"] == len(keys)
    assert f"Imported {len(keys)} " in machine.clshim("import", "all.bundle").stdout
    assert f"Entries removed: {len(keys)} " in machine.clshim("clear").stdout
    assert machine.json("import", "all.bundle")["entries"] == len(keys)
    assert [path.name for path in machine.entries()] == keys


def check_removal(machine, keys):
    shutil.copytree(machine.cache, machine.root / "copy")
    assert machine.json("remove", keys[0])["entries"] == len(keys) - 1
    assert machine.json("prune", "--max-size", 0)["entries_removed"] == len(keys) - 1
    copy = {"CLSHIM_CACHE_DIR": machine.root / "copy"}
    assert f"Left: {len(keys)} " in machine.clshim("prune", **copy).stdout
    assert "Left: 0 " in machine.clshim("remove", *keys, **copy).stdout


@on(*DRIVERS)
def test_every_subcommand_on_a_drivers_entries(machine, driver):
    (machine.work / "v.h").write_text("// a header\n")
    run = machine.use(driver).clshim("run", "--stats", MANY, 1, "link", TEST_PRELUDE=PRELUDE)
    assert "clshim: 0 hits, " in run.stderr and " 3 compiled" in run.stderr
    keys = [path.name for path in machine.entries()]
    assert keys
    check_stats(machine, keys)
    check_list_and_show(machine, keys, logs_warnings=not driver.startswith("rusticl"))
    check_explain(machine)
    assert machine.json("verify")["valid"] == len(keys)
    assert machine.clshim("verify").stdout.startswith(f"{len(keys)} valid, 0 damaged")
    check_bundles(machine, keys)
    assert "clshim: 1 hit, " in machine.clshim("run", "--stats", MANY, 1, TEST_PRELUDE=PRELUDE).stderr
    # AMD's driver lists no device without a GPU, which `warm` has to say.
    status = int(driver == "amd")
    # Files that Mesa's thread writes late go into an entry that several programs share, which has no recipe.
    recipes = sum(entry["step"] != "shared" for entry in machine.json("list")["entries"])
    assert machine.json("warm", status=status)["up_to_date"] == (0 if status else recipes)
    assert f"Recipes: {recipes}. Built: 0." in machine.clshim("warm", status=status).stdout
    check_removal(machine, keys)
