"""All that the last release offered is still there. The lists come from its own binaries."""
import json
import re
import shutil

import fake
from documents import changed_values, keys
from machine import program

KERNEL = "kernel void k(global int *out) { out[0] = VALUE; }\n"
# These two measure anew, so a figure may be null and there may be no findings. `report` covers the findings.
BY_CHANCE = {"calibrate": ": number", "trace": r"^\.findings\[|: number"}


def subcommands(machine):
    return set(re.findall(r"^  (\w+) ", machine.clshim("--help").stdout, re.M))


def flags(machine, subcommand):
    """Such as `-m`, `--mode=` and `--csv[=`, so that it shows whether a flag takes a value."""
    told = machine.clshim(subcommand, "--help").stdout
    lines = re.findall(r"^ {2,6}(?:(-\S), )?(--[\w-]+(?:\[?=)?)", told, re.M)
    return {long for _, long in lines} | {f"{short} {long}" for short, long in lines if short}


def test_subcommands_and_flags(machine, old):
    assert "report" in subcommands(old) and {"-m --mode=", "--lossless"} <= flags(old, "trace")
    assert subcommands(old) - subcommands(machine) == set()
    for name in subcommands(old):
        assert flags(old, name) - flags(machine, name) == set(), name
    assert machine.clshim("--version").stdout.startswith("clshim ")


def test_settings_keep_their_defaults_and_their_values(machine, old):
    before, after = old.json("config"), machine.json("config")
    assert "CLSHIM_POOL" in before
    for name, setting in before.items():
        assert (after[name]["default"], after[name]["value"]) == (setting["default"], setting["value"]), name
        taken = 0
        for word in {*re.findall(r"\w+", setting["takes"]), "1", "no", "500M", "~/a", "redis://127.0.0.1:1"}:
            done = old.clshim("config", "--json", status=None, **{name: word})
            if done.returncode == 0:
                taken += 1
                value = json.loads(done.stdout)[name]["value"]
                assert machine.json("config", **{name: word})[name]["value"] == value, (name, word)
        assert taken, name


def test_exported_symbols_and_their_versions(machine, old):
    def exported(one):
        listing = one.alone("nm", "--dynamic", "--defined-only", "--with-symbol-versions", one.shim).stdout
        return {line.split()[-1] for line in listing.splitlines()}

    assert "clBuildProgram@OPENCL_1.0" in exported(old)
    assert exported(old) - exported(machine) == set()


def test_events_and_their_fields(machine, old, lttng):
    def declared(one):
        """A trace declares every event, with each field's type, whether or not it happened."""
        with lttng.session() as session:
            fake.use(one).shimmed(program("fault_steps"), 1, **lttng.variables())
        metadata, = session.folder.rglob("metadata")
        text = one.alone("babeltrace2", "--output-format=ctf-metadata", metadata.parent).stdout
        events = re.findall(r'name = "(clshim:\w+)";.*?fields := struct {\n(.*?)\n\t};', text, re.S)
        return {(event, field.strip()) for event, fields in events for field in fields.splitlines()}

    before = declared(old)
    assert any(event == "clshim:launch" and field.endswith(" _global[3];") for event, field in before)
    assert before - declared(machine) == set()


def json_commands(machine, lttng):
    """Gives the cache and two traces something of every kind, and returns each subcommand's arguments."""
    (machine.work / "value.h").write_text("#define VALUE 1\n")
    with lttng.session() as first:
        for options in "-I.", "-I.", "-I. -DOTHER", "-I. -DWHEN=__TIME__":
            machine.shimmed(program("launch_source"), '#include "value.h"\n' + KERNEL, options, 4, 4,
                            **lttng.variables("device"))
    with lttng.session() as second:
        for command in [program("trace_commands")], [program("habits"), "sync-after-every-launch"]:
            machine.shimmed(*command, **lttng.variables("device"))
    machine.clshim("export", "bundle")
    victim, shown = machine.entries()[0], machine.json("list")["entries"]
    victim.write_bytes(b"damaged")
    key = next(entry["key"] for entry in shown if "-I." in entry["options"] and entry["key"] != victim.name)
    return {"show": [key], "remove": [key], "export": ["exported"], "import": ["bundle"],
            "report": [second.folder],
            "diff": [first.folder, second.folder], "warm": ["--device=pthread"],
            "trace": ["--", "sh", "-c", 'exec "$0" k 5 >&2', program("trace_launches")]}


def test_json_keys(machine, old, lttng):
    arguments = json_commands(old, lttng)
    saved = shutil.copytree(machine.cache, machine.root / "saved")

    def printed(one, name):
        shutil.rmtree(machine.cache)
        shutil.copytree(saved, machine.cache)
        done = one.clshim(name, "--json", *arguments.get(name, []), status=None, LTTNG_HOME=lttng.home)
        assert done.stdout, done.stderr
        return keys(json.loads(done.stdout))

    names = [name for name in sorted(subcommands(old)) if "--json" in flags(old, name)]
    assert {"stats", "calibrate", *arguments} <= set(names)
    lost = {}
    for name in names:
        before, after = printed(old, name), printed(machine, name)
        lost[name] = {key for key in before - after if not re.search(BY_CHANCE.get(name, "(?!)"), key)}
    assert {name: paths for name, paths in lost.items() if paths} == {}


def test_the_comparisons_notice_what_is_lost_and_allow_what_is_added():
    before = {"a": [{"b": 1, "c": "x"}], "notes": ["one wording"]}
    more = {"a": [{"b": 1, "c": "x", "d": 2}], "notes": ["another"], "e": None}
    less = {"a": [{"b": "1"}], "notes": ["one wording"]}
    assert changed_values(before, more) == {} and keys(before) <= keys(more)
    assert changed_values(before, less) == {("a", 0, "b"): (1, "1"), ("a", 0, "c"): ("x", "gone")}
    assert keys(before) - keys(less) == {".a[].b: number", ".a[].c", ".a[].c: str"}
