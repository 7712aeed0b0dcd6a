"""Include names that macros make: against clang on random trees, and on hashcat's kernels.

SCAN_SEEDS=N searches further."""
import itertools
import os
import random
import re
import shlex
from pathlib import Path

import pytest

from machine import program

CLANG = ["clang", "-x", "cl", "-w", "-nostdinc", "-I."]
TOOLS = {"T(x)": "#x", "Q(x)": "T(x)", "G(x,y)": "x ## y", "J(x,y)": "G(x,y)", "I(x)": "x", "E": "",
         "P(x,y)": "Q(x/y.h)", "ANGLED(x)": "<x.h>", "SECOND(x,y)": "y", "CALL": "I"}
WORDS = ["a", "b", "ab", "ba", "aa", "bb", "a1", "1"]
NAMED = ["A", "B", "AB"]
CASES = 40
HASHCAT = Path("/usr/share/hashcat/OpenCL")


def word(rng, macros, depth=2):
    """Tokens that mostly expand to one of WORDS."""
    if not depth or rng.random() < 0.55:
        return rng.choice(["a", "b", "a", "b", "1"] + macros * 2)
    form = rng.choice(["I({})", "I( {} )", "J({},{})", "J({}, {})", "G({},{})", "G(,{})", "G({}, )",
                       "J(E,{})", "SECOND((x,y), {})", "CALL({})", "I(E){}", "I(E {})"])
    return form.format(word(rng, macros, depth - 1), word(rng, macros, depth - 1))


def name(rng):
    form = rng.choice(["Q({}.h)", "Q( {}/{}.h )", "P({}, {})", "ANGLED({})", "I(<{}/{}.h>)", "T({}.h)",
                       "Q(I({})/I({}).h)", "Q(a/ {}.h)", "Q(a/E {}.h)", "P({},E {})"])
    return form.format(word(rng, NAMED), word(rng, NAMED))


def definition(rng):
    """A macro uses only later ones, but for a few that meet themselves."""
    number = rng.randrange(len(NAMED))
    return NAMED[number], word(rng, NAMED[number + (rng.random() < 0.95):], 1)


def line(rng, includes):
    macro, body = definition(rng)
    lines = [f"#undef {macro}\n#define {macro} {body}", f"#ifndef {macro}\n#define {macro} {body}\n#endif",
             f"#if 0\n#define {macro} {body}\n#endif", f"#undef {macro}"]
    if includes:
        lines += [f"#include {name(rng)}"] * 2 + [f"#undef N\n#define N {name(rng)}\n#include N"]
    return rng.choice(lines) + "\n"


@pytest.mark.parametrize("seed", range(int(os.environ.get("SCAN_SEEDS", 3))))
def test_the_scan_lists_all_that_clang_reads(machine, seed):
    rng = random.Random(seed)
    stems = WORDS + NAMED + [f" {stem}" for stem in WORDS]
    for folder, stem in itertools.product(["."] + WORDS + NAMED, stems):
        (machine.work / folder).mkdir(exist_ok=True)
        (machine.work / folder / f"{stem}.h").write_text(line(rng, False) if rng.random() < 0.2 else "")
    compared = 0
    for _ in range(CASES):
        in_options = rng.sample(sorted(TOOLS), 4)
        options = [f"-D{macro}={TOOLS[macro]}" for macro in in_options]
        options += ["-D{}={}".format(*definition(rng)) for _ in range(rng.randrange(3))]
        source = "".join(f"#define {macro} {TOOLS[macro]}\n" for macro in TOOLS if macro not in in_options)
        source += "".join(line(rng, True) for _ in range(3)) + f"#include {name(rng)}\n"
        (machine.work / "main.cl").write_text(source)
        listed = machine.alone(program("scan-list"), "main.cl", shlex.join(options)).stdout.splitlines()
        if listed[-1].startswith("!"):
            continue
        rule = machine.alone(*CLANG, "-cl-no-stdinc", "-M", "-MG", *options, "main.cl", status=None).stdout
        read = {path for path in shlex.split(rule.replace("\\\n", ""))[2:] if (machine.work / path).is_file()}
        assert set(map(os.path.normpath, read)) <= set(map(os.path.normpath, listed)), f"{options}\n{source}"
        compared += bool(read)
    assert compared >= CASES // 5, "a scan that always gives up would pass"


def test_no_name_rests_on_a_macro_that_clang_defines(machine):
    """The source has a fallback, whose file is there."""
    (machine.work / "fallback.h").touch()
    defined = machine.alone("clang", "-x", "cl", "-cl-std=CL2.0", "-target", "spir64", "-dM", "-E",
                            "-").stdout
    names = re.findall(r"^#define (?!__)(\w+) ", defined, re.M)
    assert len(names) > 100
    missed = []
    for macro in names + ["__OPENCL_VERSION__", "MY_OWN"]:
        (machine.work / "main.cl").write_text(
            f"#ifndef {macro}\n#define {macro} fallback\n#endif\n#define I(x) x\n#include I(<{macro}.h>)\n")
        if "!macro-include" not in machine.alone(program("scan-list"), "main.cl", "").stdout:
            missed.append(macro)
    assert missed == ["MY_OWN"]


@pytest.mark.parametrize("kernel", [
    "shared.cl", "m00000_a0-optimized.cl", "m01500_a3-pure.cl", "m22000-pure.cl"])
def test_hashcats_kernels_need_no_bypass(machine, kernel):
    options = (f'-D KERNEL_STATIC -D INCLUDE_PATH="{HASHCAT}" -D XM2S(x)=#x -D M2S(x)=XM2S(x) '
               "-D LOCAL_MEM_TYPE=2 -D VENDOR_ID=64 -D VECT_SIZE=8 -D DEVICE_TYPE=2 -D KERN_TYPE=0 -w ")
    listed = machine.alone(program("scan-list"), HASHCAT / kernel, options).stdout.splitlines()
    assert not listed[-1].startswith("!")
    words = options.replace('"', "").split()
    rule = machine.alone(*CLANG, "-cl-no-stdinc", "-M", *words, HASHCAT / kernel, status=None).stdout
    read = set(rule.replace("\\\n", "").split()[2:])
    assert len(read) > 4 and read <= set(listed)
