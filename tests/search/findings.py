"""Plays a sequence, and finds what went wrong in it or in what it stored."""
import ctypes
import re
import struct
from contextlib import nullcontext
from typing import NamedTuple

import recipes
from machine import Machine, workers_at_normal_priority
from player import Player
from recipes import Link

# See docs/format.md.
KEY, ENTRY_HEADER = slice(16, 32), 48
MANIFEST, RECIPE, MANIFEST_INPUTS = 1, 2, 7
ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_findFrameCompressedSize.restype = ZSTD.ZSTD_decompress.restype = ctypes.c_ssize_t


class Findings(NamedTuple):
    faults: list  # sentences, each of which starts with its kind and a colon
    hits: int  # of the builds that had only a bundle
    excused: int  # wrong answers where the driver alone is wrong too
    built_ahead: int


def unpacked(data):
    """The data, and each zstd frame in it. Mesa compresses its files."""
    room = ctypes.create_string_buffer(1 << 22)
    parts = [data]
    for frame in re.finditer(rb"\x28\xb5\x2f\xfd", data):
        rest = data[frame.start():]
        packed = ZSTD.ZSTD_findFrameCompressedSize(rest, ctypes.c_size_t(len(rest)))
        size = ZSTD.ZSTD_decompress(room, ctypes.c_size_t(len(room)), rest, ctypes.c_size_t(max(packed, 0)))
        parts.append(room[:max(size, 0)])
    return b"\0".join(parts)


def field(fields, wanted):
    at = 0
    while at + 8 <= len(fields):
        tag, size = struct.unpack_from("<II", fields, at)
        if tag == wanted:
            return fields[at + 8:at + 8 + size]
        at += 8 + size
    return b""


def foreign_content(entries, ours):
    """By key, the markers of other programs that an entry holds, and the sign of a damaged file.

    An entry without a recipe stands for the entries that its manifest names. If one of those is missing,
    it could have been any of the application's programs, whose markers are `ours`.
    """
    bodies = {entry[KEY]: entry[ENTRY_HEADER:] for entry in entries}

    def own(key):
        if key not in bodies:
            return ours
        if recipe := field(bodies[key], RECIPE):
            return set(re.findall(recipes.MARKER, recipe))
        inputs = field(field(bodies[key], MANIFEST), MANIFEST_INPUTS)
        return {marker for at in range(0, len(inputs), len(key)) for marker in own(inputs[at:at + len(key)])}

    signs = recipes.MARKER + b"|" + recipes.DAMAGED_TEXT
    found = {key: set(re.findall(signs, unpacked(body))) - own(key) for key, body in bodies.items()}
    return {key.hex(): sorted(sign.decode() for sign in found[key]) for key in found if found[key]}


def contents(machine):
    return [entry.read_bytes() for entry in machine.entries()]


def steps_to_build(recipe, number, sizes):
    """Builds a recipe in new program objects, whose numbers start at `number`, and launches it."""
    def calls(*each):
        return [("calls", ("app", call)) for call in each]

    linked, steps = isinstance(recipe, Link), []
    inputs = list(enumerate(recipe.objects, number + 1)) if linked else [(number, recipe)]
    for program, (source, devices, option, headers, constant) in inputs:
        steps += [("headers", headers), *calls(("create", program, source))]
        steps += calls(("constant", program, constant)) if constant else []
        steps += calls(("compile" if linked else "build", program, devices, option))
    if linked:
        steps += calls(("link", number, recipe.devices, *(program for program, _ in inputs)))
    return steps + calls(*(("run", number, size) for size in sorted(sizes)))


class Trial:
    """One sequence on one driver. `build` is a folder with another clshim to try."""

    def __init__(self, folder, driver, sequence, build=None):
        self.folder, self.driver, self.sequence, self.build = folder, driver, sequence, build
        self.faults, self.machines = [], []
        self.hits = self.excused = 0

    def player(self, name, shimmed=True, ahead=False):
        machine = Machine(self.folder / f"{len(self.machines)}-{name}")
        if self.build:
            machine.shim, machine.command = self.build / "libclshim.so", self.build / "clshim"
        self.machines.append(machine)
        return Player(machine, self.driver, self.sequence.devices, shimmed, ahead)

    def wrong_alone(self, steps):
        return {wrong.place for wrong in self.player("alone", shimmed=False).play(steps).wrong}

    def check_the_run(self, player):
        """The driver may itself run stale code. So a wrong answer counts only where it is right alone."""
        if player.wrong:
            excused = self.wrong_alone(self.sequence.steps)
            self.faults += [f"run: at step {wrong.place[0]}, {wrong.text}"
                            for wrong in player.wrong if wrong.place not in excused][:3]
            self.excused = sum(wrong.place in excused for wrong in player.wrong)

    def with_only(self, bundle):
        new = self.player(bundle.stem)
        new.machine.clshim("import", bundle)
        return new

    def check_the_bundle(self, player, name):
        """A new process with only the bundle builds every recipe."""
        bundle = self.folder / f"{name}.bundle"
        player.machine.clshim("export", bundle)
        new = self.with_only(bundle)
        for key, foreign in foreign_content(contents(new.machine), player.markers).items():
            self.faults.append(f"entry: {key} of the {name} bundle holds {', '.join(foreign)}")
        builds = [steps_to_build(recipe, 3 * index, player.sizes.get(recipes.first_source(recipe), {1}))
                  for index, recipe in enumerate(player.built)]
        steps, build_of = sum(builds, []), [build for build in builds for _ in build]
        found = new.play(steps).wrong
        self.hits += new.machine.stats()["hits"]
        # The driver may mix up two recipes that the shim bypasses. It cannot mix up one by itself.
        alone = self.wrong_alone(steps) if found else set()
        found = [wrong for wrong in found
                 if wrong.place not in alone or self.with_only(bundle).play(build_of[wrong.place[0]]).wrong]
        self.faults += [f"bundle: with the {name} one, {wrong.text}" for wrong in found[:3]]

    def run(self):
        try:
            player = self.player("first", ahead=self.sequence.ahead)
            with workers_at_normal_priority(player.machine.home) if player.ahead else nullcontext():
                player.play(self.sequence.steps)
            early = contents(player.machine)
            self.check_the_bundle(player, "early")
            player.machine.wait()
            if contents(player.machine) != early:
                self.check_the_bundle(player, "finished")
            self.check_the_run(player)
        finally:
            for machine in self.machines:
                machine.end_workers()
        return Findings(self.faults, self.hits, self.excused, player.machine.stats()["built_ahead"])


def described(sequence):
    return "\n".join([f"devices: {sequence.devices}",
                      *(f"{index:3} {step}" for index, step in enumerate(sequence.steps))])
