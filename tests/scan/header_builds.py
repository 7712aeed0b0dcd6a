"""Small builds with headers, and what became of them."""
from collections import namedtuple

from machine import program

APP = program("build_text")
KERNEL = "kernel void k(global int *out) { out[0] = VALUE; }\n"
Build = namedtuple("Build", "value options source log outcome")


def write(folder, name, text):
    """Returns the folder."""
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)
    return folder


def outcome(machine):
    """What became of the one build since the last call: "hit", "miss", or the reason for a bypass."""
    stats = machine.stats()
    assert stats["hits"] + stats["misses"] + stats["bypasses"] == 1, machine.log.read_text()
    return "hit" if stats["hits"] else "miss" if stats["misses"] else next(iter(stats["bypass_reasons"]))


def build(machine, source, options="", **variables):
    value, *texts = machine.shimmed(APP, source, options, **variables).stdout.split("\f")[:4]
    return Build(int(value), *texts, outcome(machine))


def result(machine, source, options="", **variables):
    built = build(machine, source, options, **variables)
    return built.value, built.outcome
