"""Plays a sequence on a machine, and works out what each call should have given.

The application ("app") runs under the shim. The other process ("other") never does, and shares the driver's
cache. Each starts when it is first needed. The steps are the methods of Player whose names start with `do_`.
A call on a program that does not exist is left out, so any part of a sequence is a sequence too.
"""
import contextlib
import dataclasses
import os
import select
import signal
import subprocess
import time
from typing import NamedTuple

import recipes
from ahead.guessing import guesses, helpers, on_idle_machine
from drivers import BUILD, invocation
from machine import processes_with, program
from recipes import Headers, Link, Output, Recipe
from sequences import ABILITIES

PATIENCE = 600
SMALL_CACHE = ("unshare", "--map-root-user", "--mount", "sh", "-ec",
               'mount -t tmpfs -o size=2000k small "$0"; exec env "$@"')


class Wrong(NamedTuple):
    place: tuple  # the numbers of the step, the lane and the call
    text: str


@dataclasses.dataclass
class Program:
    source: recipes.Source = None
    constant: int = 0
    recipe: Recipe | Link = None
    executable: bool = False
    disturbed: bool = False  # a header changed while it was built
    launches: int = 0


class Process:
    """A run of programs/sequence.c."""

    def __init__(self, machine, launcher=(), **variables):
        self.programs = {}
        with open(machine.root / "stderr", "a") as errors:
            self.child = subprocess.Popen(
                **invocation([*launcher, program("sequence")], machine.environment(**variables)),
                cwd=machine.work, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, bufsize=0)
        self.started = self.receive() is not None

    def send(self, lanes):
        with contextlib.suppress(BrokenPipeError):
            self.child.stdin.write("|".join(";".join(lane) for lane in lanes).encode() + b"\n")

    def receive(self):
        """The next line, or None if the process has ended or hangs."""
        if not select.select([self.child.stdout], [], [], PATIENCE)[0]:
            self.child.kill()
        return self.child.stdout.readline().decode() or None

    def end(self, kill=False):
        if kill:
            self.child.kill()
        try:
            self.child.communicate(timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            return self.end(kill=True)
        return self.child.returncode


class Player:
    def __init__(self, machine, driver, devices, shimmed=True, ahead=False):
        self.machine, self.driver, self.shimmed = machine.use(driver), driver, shimmed
        self.ahead = ahead and shimmed
        # The other tests switch NVIDIA's own cache off.
        machine.driver = machine.driver | {"CUDA_CACHE_DISABLE": None}
        if devices == 2:
            machine.driver["POCL_DEVICES"] = ABILITIES[driver].two_devices
        if self.ahead and driver == "nvidia":
            machine.driver["CLSHIM_JOBS"] = 1  # more than two processes on a GPU slow each other tenfold
        self.processes, self.stopped = {}, False
        self.step = self.serial = 0
        self.cramped = False
        self.damage = set()  # what has been done to the driver's cache since it was last emptied
        self.old_guesses = set()  # left by helpers that were killed
        self.wrong = []
        self.built = {}  # the application's recipes, as an ordered set
        self.markers = set()  # of the application's sources
        self.sizes = {}  # for each source, the sizes that either process launched it in
        for folder in ("first", "second", "sources"):
            (machine.work / folder).mkdir()
        self.headers = None
        self.do_headers(Headers())

    def play(self, steps):
        try:
            for self.step, (name, *arguments) in enumerate(steps):
                getattr(self, f"do_{name}")(*arguments)
            self.step += 1
            self.do_end("exit")
        finally:
            for process in self.processes.values():
                process.end(kill=True)
            self.resume()
        return self

    def process(self, who):
        # An earlier run's worker would be a third process on the GPU, which slows all of them tenfold.
        if self.driver == "nvidia" and not self.processes:
            self.do_wait()
        if who not in self.processes:
            preload = {"LD_PRELOAD": self.machine.shim} if who == "app" and self.shimmed else {}
            if who == "app" and self.cramped:
                launcher = [*SMALL_CACHE, self.machine.driver_caches, *map("%s=%s".__mod__, preload.items())]
                self.processes[who] = Process(self.machine, launcher)
            elif who == "app" and self.ahead:
                self.processes[who] = Process(self.machine, self.invite_helpers())
            else:
                self.processes[who] = Process(self.machine, **preload)
            assert self.processes[who].started, (self.machine.root / "stderr").read_text()
        return self.processes[who]

    def invite_helpers(self):
        """Makes each earlier build seem 0.25 s longer. Returns the words that start the application."""
        with contextlib.suppress(FileNotFoundError):
            runs = bytearray((self.machine.cache / "runs").read_bytes())
            runs[5::32] = b"\1" * len(runs[5::32])
            (self.machine.cache / "runs").write_bytes(runs)
        self.old_guesses = set(guesses(self.machine))
        idle = ["env"] if self.driver == "nvidia" else on_idle_machine(self.machine)
        return [*idle, f"LD_PRELOAD={self.machine.shim}"]

    def note(self, place, text):
        # PoCL crashes on a file that was cut short, and on the loss of one that it has seen.
        if not (self.driver.startswith("pocl") and self.damage & {"cut", "remove"}):
            self.wrong.append(Wrong((self.step, *place), text))

    def create(self, programs, number, source):
        self.serial += 1
        path = f"sources/{self.serial}"
        text = recipes.content(source, ABILITIES[self.driver].line_number, self.serial)
        (self.machine.work / path).write_bytes(text)
        programs[number] = Program(source)
        return f"{'il' if source.kind == 'il' else 'source'} {number} {path}"

    def prepare(self, who, name, number, *arguments):
        """A call's words and the output that it should give, or None if it cannot be made."""
        programs = self.process(who).programs
        known = programs.get(number)
        if name == "create":
            self.markers |= {recipes.marker_of(*arguments).encode()} if who == "app" else set()
            return self.create(programs, number, *arguments), None
        if name == "link":
            devices, *inputs = arguments
            objects = tuple(programs.get(each, Program()).recipe for each in inputs)
            if not all(objects):
                return None
            programs[number] = Program(recipe=Link(objects, devices), executable=True)
            self.remember(who, programs[number].recipe)
            return f"link {number} {devices} {' '.join(map(str, inputs))}", None
        if name == "reload":
            original = programs.get(arguments[0], Program())
            if not original.executable:
                return None
            programs[number] = dataclasses.replace(original, launches=0)
            return f"reload {number} {original.recipe.devices} {arguments[0]}", None
        if not known:
            return None
        if name == "run":
            return self.launch(known, number, *arguments) if known.executable else None
        if name in ("build", "compile"):
            devices, option = arguments
            headers = self.headers if recipes.reads_headers(known.source) else Headers()
            known.recipe = Recipe(known.source, devices, option, headers, known.constant)
            known.executable, known.disturbed, known.launches = name == "build", False, 0
            if known.executable:
                self.remember(who, known.recipe)
            options = recipes.options(known.source, option, ABILITIES[self.driver].language)
            return f"{name} {number} {devices} {options}".strip(), None
        if name == "constant":
            known.constant, = arguments
            return f"constant {number} {known.constant}", None
        del programs[number]
        return f"release {number}", None

    def remember(self, who, recipe):
        if who == "app":
            self.built[recipe] = None

    def launch(self, known, number, size):
        known.launches += 1
        self.sizes.setdefault(recipes.first_source(known.recipe), set()).add(size)
        expected = recipes.output(known.recipe, size, known.launches)
        if known.disturbed:
            expected = expected._replace(outer=None)
        if "alter" in self.damage:
            expected = expected._replace(text=None)
        return f"run {number} {known.recipe.devices} {size}", expected

    def judge(self, lanes, line):
        answers = line and [lane.split(";") for lane in line.split("|")]
        for lane, calls in enumerate(lanes):
            for index, (words, expected) in enumerate(calls):
                if not answers:
                    self.note((lane, index), f"`{words}` crashed or hung")
                    continue
                *output, status = map(int, answers[lane][index].split())
                if status:
                    self.note((lane, index), f"`{words}` gave the status {status}")
                elif expected and any(wanted not in (None, got) for wanted, got in zip(expected, output)):
                    self.note((lane, index), f"`{words}` gave {Output(*output)}, not {expected}")

    def exchange(self, lanes_of):
        for who, lanes in lanes_of.items():
            self.process(who).send([[words for words, _ in calls] for calls in lanes])
        for who, lanes in lanes_of.items():
            line = self.process(who).receive()
            if who == "app":
                self.judge(lanes, line)
            # Mesa writes its cache in the background.
            if self.driver.startswith("rusticl") and lanes[0][-1][0].startswith("run"):
                self.process(who).send([["settle"]])
                self.process(who).receive()

    def do_calls(self, *lanes):
        """Each lane is a process and its calls. The lanes run at the same time."""
        lanes_of = {}
        for who, *calls in lanes:
            if prepared := [each for call in calls if (each := self.prepare(who, *call))]:
                lanes_of.setdefault(who, []).append(prepared)
        self.exchange(lanes_of)

    def do_disturbed(self, who, build, reads):
        """A build during which a header changes, once it has been read so often. It is then changed back."""
        if not (prepared := self.prepare(who, *build)):
            return
        known, before = self.process(who).programs[build[1]], self.headers
        self.headers = before._replace(outer=9)
        known.disturbed = True
        self.remember(who, known.recipe._replace(headers=self.headers))
        (self.machine.work / "new.h").write_text(self.headers.files()["second/outer.h"])
        self.exchange({who: [[prepared], [(f"swap {reads} second/outer.h new.h", None)]]})
        self.do_headers(before)

    def do_rewritten(self, *calls):
        """A third process leaves wrong code in PoCL's cache: a header changes once PoCL has hashed it."""
        header = self.machine.work / "second/outer.h"
        self.processes["third"] = Process(self.machine, LD_PRELOAD=BUILD / "tests/librewrite.so",
                                          TEST_REWRITE=header)
        self.do_calls(("third", *calls))
        self.processes.pop("third").end()
        header.write_text(self.headers.files()["second/outer.h"])

    def do_headers(self, headers):
        for name, text in headers.files().items():
            if not text:
                (self.machine.work / name).unlink(missing_ok=True)
            elif not self.headers or self.headers.files()[name] != text:
                (self.machine.work / name).write_text(text)
        self.headers = headers

    def do_edit(self, header):
        """Values go round, so that old ones come back."""
        value = getattr(self.headers, header)
        self.do_headers(self.headers._replace(**{header: 5 - value if header == "shadow" else value % 3 + 1}))

    def do_end(self, how):
        """Ends both processes. With "kill" the application gets no chance to save anything."""
        for who, process in self.processes.items():
            status = process.end(kill=how == "kill")
            if who == "app" and how == "exit" and status:
                self.note((), f"the application ended with {status}")
        self.processes, self.cramped = {}, False
        self.resume()

    def do_wait(self):
        self.resume()
        if self.shimmed:
            self.machine.wait()

    def do_clear(self):
        if self.shimmed:
            self.machine.clshim("clear")

    def do_empty(self):
        self.do_end("exit")
        self.machine.empty_driver_caches()
        self.damage = set()

    def do_cramped(self):
        """The next application has an empty driver cache of 2 MB."""
        self.do_end("exit")
        self.cramped = True

    def do_damage(self, how):
        """Damages the compiled code in the driver's cache. A process keeps the files that it has open."""
        self.damage.add(how)
        for folder, _, names in os.walk(self.machine.driver_caches):
            for path in (self.machine.driver_caches / folder / name for name in names):
                if self.driver.startswith("pocl") and path.suffix != ".so" or "index" in path.name:
                    continue
                with contextlib.suppress(FileNotFoundError):
                    old = path.read_bytes()
                    path.unlink()
                    if how != "remove":
                        path.write_bytes(recipes.altered(old) if how == "alter" else old[:len(old) // 2])

    def do_await(self, count, surely=False):
        """Lets a helper work until `count` guesses are ready. Unless `surely`, it may not come or may end."""
        def until(condition, seconds):
            deadline = time.monotonic() + seconds
            while self.ahead and not condition() and time.monotonic() < deadline:
                time.sleep(0.02)

        def ready():
            return len(set(guesses(self.machine)) - self.old_guesses)

        until(lambda: ready() or helpers(self.machine), 2)
        until(lambda: ready() >= count or not surely and (self.stopped or not helpers(self.machine)), 120)

    def do_signal(self, name, whom):
        """Sends it to this machine's "helpers", or to "all" the processes that the shim has started."""
        everyone = {int(process.name) for process in processes_with(f"HOME={self.machine.home}")}
        own = {process.child.pid for process in self.processes.values()}
        for process in everyone - own if whom == "all" else helpers(self.machine):
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.Signals[name])
                self.stopped |= name == "SIGSTOP"

    def resume(self):
        for process in processes_with(f"HOME={self.machine.home}") if self.stopped else []:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(process.name), signal.SIGCONT)
        self.stopped = False
