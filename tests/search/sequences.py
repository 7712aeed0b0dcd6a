"""Makes the random sequence of a seed. player.py says what each step does.

Single random calls would seldom meet, so a sequence is a few short stories about the same few programs.
"""
import random
from typing import NamedTuple

from recipes import Source

STORIES = 4
SIZES = (2, 4)
SIGNALS = ("SIGKILL", "SIGSTOP", "SIGSEGV")


class Abilities(NamedTuple):
    il: bool = False
    counters: bool = False  # program-scope variables
    language: str = "CL2.0"  # in which it has them
    two_devices: str = ""  # a value of POCL_DEVICES
    line_number: str = "__builtin_LINE()"

    @property
    def pocl(self):
        return bool(self.two_devices)


ABILITIES = {
    "pocl": Abilities(counters=True, two_devices="pthread pthread"),
    "pocl7": Abilities(il=True, counters=True, language="CL3.0", two_devices="cpu cpu"),
    "intel": Abilities(il=True, counters=True),
    "rusticl": Abilities(),
    "rusticl25": Abilities(il=True),
    "nvidia": Abilities(counters=True, line_number="__LINE__"),
}


class Sequence(NamedTuple):
    devices: int
    steps: list
    ahead: bool = False  # its applications find idle processors, so helpers compile ahead


class Author:
    def __init__(self, driver, seed):
        self.random = random.Random(seed)
        self.pick, self.abilities = self.random.choice, ABILITIES[driver]
        self.devices = 2 if self.chance(0.4) and self.abilities.two_devices else 1
        self.steps, self.programs = [], 0
        self.earlier = []  # each build's source, devices and option
        self.live = []  # the number and the build of each program of the running application

    def chance(self, share):
        return self.random.random() < share

    def new_program(self):
        self.programs += 1
        return self.programs

    def some_devices(self):
        return self.pick([3, 3, 2, 1]) if self.devices == 2 else 1

    def a_build(self, kinds=None):
        """Often one that was made before, so that it can hit."""
        kinds = kinds or ["plain", "headers", "headers"] + ["il"] * self.abilities.il
        earlier = [build for build in self.earlier if build[0].kind in kinds]
        if earlier and self.chance(0.5):
            return self.pick(earlier)
        kind = self.pick(kinds)
        number = {"plain": 1, "headers": 2, "il": 4, "caller": 5, "part": 6}[kind]
        self.earlier.append((Source(kind, number + (kind == "headers" and self.chance(0.3))),
                             self.some_devices(), self.pick([1, 2])))
        return self.earlier[-1]

    def calls(self, build, size=None, step="build"):
        """Those that make a new program, build it and launch it."""
        program, (source, devices, option) = self.new_program(), build
        return [("create", program, source), (step, program, devices, option),
                ("run", program, size or self.pick(SIZES))]

    def say(self, who, *calls):
        self.steps += [("calls", (who, call)) for call in calls]

    def built(self, build=None, size=None):
        build = build or self.a_build()
        calls = self.calls(build, size)
        self.say("app", *calls[:3 if size or self.chance(0.8) else 2])
        self.live.append((calls[0][1], build))
        return self.live[-1]

    def a_live_program(self):
        """One from before, a new one, or one that is likely to be a hit."""
        if self.live and self.chance(0.4):
            return self.pick(self.live)
        program, build = self.built()
        if self.chance(0.5):
            self.restart(wait=0.8)
            return self.built(build)
        return program, build

    def edit(self):
        self.steps.append(("edit", self.pick(["outer", "inner", "inner", "shadow"])))

    def restart(self, wait=0.4):
        self.live = []
        self.steps.append(("end", self.pick(["exit", "exit", "exit", "kill"])))
        self.steps += [("wait",)] * self.chance(wait) + [("empty",)] * self.chance(0.3)

    def rebuild(self):
        program, (source, devices, option) = self.a_live_program()
        if source.kind == "il":
            self.say("app", ("constant", program, self.pick([7, 8])))
        elif source.kind == "headers" and self.chance(0.7):
            self.edit()
        else:
            option = 3 - option
        self.say("app", ("build", program, devices, option), ("run", program, self.pick(SIZES)))

    def compile_then_build(self):
        source, devices, option = build = self.a_build(["plain", "headers"])
        create, compile_, run = self.calls(build, step="compile")
        self.say("app", create, compile_, ("build", create[1], devices, 3 - option), run)

    def link(self):
        builds = [self.a_build([kind]) for kind in self.pick([["caller", "part"], ["headers"]])]
        devices = builds[0][1]
        for last in [False] * self.chance(0.5) + [True]:
            objects = []
            for source, _, option in builds:
                self.say("app", *self.calls((source, devices, option), step="compile")[:2])
                objects.append(self.programs)
            if self.chance(0.4):
                self.edit()
            program = self.new_program()
            self.say("app", ("link", program, devices, *objects), ("run", program, self.pick(SIZES)))
            if not last:
                self.restart()
                builds[-1] = (*builds[-1][:2], self.pick([1, 2]))

    def binary(self):
        original, _ = self.a_live_program()
        if self.chance(0.7):
            self.edit()
        program = self.new_program()
        self.say("app", ("reload", program, original), ("run", program, self.pick(SIZES)))

    def threads(self):
        self.steps.append(("calls", *(("app", *self.calls(self.a_build())) for _ in range(2))))

    def neighbour(self):
        """The other process builds a program of its own, during the application's build or launch."""
        create, build, run = self.calls(self.a_build())
        foreign = self.calls((Source("plain", self.pick([90, 91, 92])), 1, 1))
        self.say("app", create)
        if self.chance(0.5):
            self.steps.append(("calls", ("app", build, run), ("other", *foreign)))
        else:
            self.say("app", build)
            self.say("other", *foreign)
            self.say("app", run)

    def inheritance(self):
        """The driver's cache already has something bad for the program that the application builds."""
        flaw = self.pick(["damage", "damage", "lines", "disturbed", "stale"])
        source, devices, option = build = self.a_build(["headers"])
        who = self.pick(["other", "other", "app"])
        create, first, run = self.calls(build, SIZES[1])
        if flaw == "disturbed" and who == "other" and self.abilities.pocl:
            self.steps.append(("rewritten", create, first, run))
        elif flaw == "disturbed":
            self.say(who, create)
            self.steps.append(("disturbed", who, first, self.pick([1, 2, 3]) if who == "app" else 1))
            self.say(who, run)
        else:
            self.say(who, create, first, run)
        if flaw == "damage":
            if who == "app":
                self.restart()
                self.steps += [("clear",)] * self.chance(0.5)
            self.steps.append(("damage", self.pick(["alter", "alter", "cut", "remove"])))
        elif flaw == "stale":
            self.edit()
        self.built((source._replace(blank_lines=3 * (flaw == "lines")), devices, option), SIZES[0])

    def twins(self):
        """Programs with one key and a variable each. On PoCL 3.1 each size has its own, so there is one."""
        if self.chance(0.5):
            self.say("app", *self.calls((Source("counter", 7), 1, 1), 1))
            self.restart(wait=0.8)
        twins = [self.calls((Source("counter", 7), 1, 1), 1) for _ in range(2)]
        self.say("app", *twins[0], *twins[1], *(self.pick(twins)[2] for _ in range(2)))

    def crowding(self):
        """An entry with many large files meets a driver's cache that has room for few."""
        build = Source("large", 8), 1, 1
        create, first, _ = self.calls(build)
        self.say("app", create, first, *(("run", create[1], size) for size in range(1, 9)))
        self.restart(wait=0.7)
        self.steps.append(("cramped",))
        self.say("app", *self.calls(build, 9))
        self.restart()

    def rerun(self):
        """The same programs after an edit or with another option, while the worker gets signals."""
        sources = [Source("headers", number) for number in range(10, 14)]
        option, devices = 1, self.some_devices()
        for again in (False, True):
            self.restart()
            if again and self.chance(0.7):
                self.edit()
            elif again:
                option = 2
            for source in sources:
                self.say("app", *self.calls((source, devices, option), SIZES[0]))
                if again and self.chance(0.4):
                    self.steps.append(("signal", self.pick(SIGNALS), "all"))
                if again and self.chance(0.15):
                    self.edit()
            if self.chance(0.3):
                self.random.shuffle(sources)

    def release(self):
        self.say("app", ("release", self.live.pop(self.random.randrange(len(self.live)))[0]))

    def write(self):
        stories = {self.rebuild: 4, self.compile_then_build: 1, self.link: 3, self.binary: 2, self.threads: 2,
                   self.neighbour: 3, self.inheritance: 5, self.twins: self.abilities.counters,
                   self.crowding: 0.5 * self.abilities.pocl, self.rerun: 1}
        for story in self.random.choices(list(stories), list(stories.values()), k=STORIES):
            story()
            if self.live and self.chance(0.2):
                self.release()
            if self.chance(0.2):
                self.restart()
        return Sequence(self.devices, self.steps)


class AheadAuthor(Author):
    """Runs one application several times. Each time something has changed, so helpers guess its builds."""

    def make(self, sources, devices, option):
        if len(sources) == 1:
            return self.say("app", *self.calls((*sources, devices, option), SIZES[0]))
        for source in sources:
            self.say("app", *self.calls((source, devices, option), step="compile")[:2])
        program = self.new_program()
        self.say("app", ("link", program, devices, program - 2, program - 1), ("run", program, SIZES[0]))

    def trouble(self):
        self.steps.append(("await", self.pick([0, 0, 1, 2])))
        if self.chance(0.7):
            self.steps.append(("signal", self.pick(SIGNALS), self.pick(["helpers", "helpers", "all"])))
        if self.chance(0.4):
            self.edit()

    def write(self):
        devices, option = 2 * self.devices - 1, 1
        programs = [[Source("headers", number)] for number in (10, 11, 12)]
        programs.append(self.pick([[Source("caller", 5), Source("part", 6)], [Source("headers", 10, 3)]]))
        for run in range(3):
            if run and self.chance(0.7):
                self.edit()
            elif run:
                option += 1
            if self.chance(0.4):
                self.random.shuffle(programs)
            for index, sources in enumerate(programs):
                self.make(sources, devices, option)
                if run and (index == 0 or self.chance(0.3)):
                    self.trouble()
            self.restart(wait=0.2)
        # The last run has a new option and is left in peace, so that it takes guesses.
        for index, sources in enumerate(programs):
            self.make(sources, devices, 5)
            self.steps += [("await", 2, True)] * (index == 0)
        return Sequence(self.devices, self.steps, ahead=True)


def sequence(driver, seed, ahead=False):
    return (AheadAuthor if ahead else Author)(driver, seed).write()
