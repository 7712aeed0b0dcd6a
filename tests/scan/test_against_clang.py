"""The scan may list more files than clang reads, never fewer. SCAN_SEEDS=N searches further."""
import os
import random
import re
import shlex
from pathlib import Path

import pytest

from machine import program

FOLDERS = ["", "inc/", "inc/sub/", "lib/"]
# Many names, so that one missed directive is rarely covered by another.
LEAVES = [f"h{number}.h" for number in range(12)]
HEADERS = ["a.h", "b.h"]
BLANKS = ["", "", "", " ", " ", "\t", "\f", "\v", "\0", "/**/", "/* \n */", "/*/ \" */", "\u00a0", "\\u00a0"]
NEWLINES = ["\n", "\n", "\n", "\r\n", "\r", "\n\r"]
SPLICES = ["\\\n", "\\\r\n", "\\ \t\n", "\\\r", "\\\n\r", "??/\n"]
NOISE = ["/*", "*/", "/*", "*/", "//", '"', "'", '"/*"', "'\"'", '"\\"', "\\", "\\\\", "??/", "??'", "?", "*",
         "/", "<", ">", "#", "%:", "##", "''", "1'0", "1e+'a", "x'", 'R"(', ')"', 'u8R"x(', ')x"', 'xR"(',
         "\0", " ", "é", "int a_name_that_is_longer_than_the_lexers_block;"]
# Each leaves a comment open if it is read in the wrong dialect, or as active when it is skipped.
TRAPS = ['R"(" /*)"', 'LR"x(\n/*)")x"', "1'0 '/*'", "1e+1'a '/*'", "??' '/*'", '"??/" /*"', "// ??/\n/*"]
SKIPPED_TRAPS = ["#if 0\n#error /*\n' */ '/*'\n#endif", "#if 0\n#include </*>\n' */ '/*'\n#endif"]
LINE_STARTS = ["", "", "", "#error ", "#warning ", "#pragma mark ", "#pragma ", "#define M ", "#line 1 ", "#"]
LANGUAGES = [["-x", "cl"], ["-x", "cl", "-cl-std=CL2.0"], ["-x", "cl", "-cl-std=CLC++"]]
SEARCH = ["-I{}", "-I {}", "-I./{}/", "-isystem {}", "-iquote {}", "-idirafter {}", "--include-directory={}"]
CLANG = ["clang", "-M", "-MG", "-w", "-ferror-limit=0", "-cl-no-stdinc", "-nostdinc", "-I."]
CASES = 60


def directive(rng, names):
    name = rng.choice(["", "", "", "./", "../", "sub/", "inc/", "../inc/", "inc//"]) + rng.choice(names)
    name = rng.choice(['"{}"', "<{}>"]).format(name)
    if rng.random() < 0.15:
        tokens = ["if", " ", rng.choice(["__has_include", "__has_include_next"]), "(", name, ")", "\n#endif"]
    else:
        tokens = [rng.choice(["include", "include", "include_next", "import"]), name]
    return "".join(rng.choice(BLANKS) + token for token in [rng.choice(["#", "#", "%:", "??="]), *tokens])


def noise(rng):
    return "".join(rng.choices(NOISE, k=rng.randrange(4)))


def text(rng, names):
    """It is all inside a condition, so that a missing name is not a reason to give up."""
    lines = []
    for _ in range(rng.randrange(1, 9)):
        lines += [rng.choice(LINE_STARTS) + noise(rng)] * (rng.random() < 0.6)
        lines += [rng.choice(TRAPS * 10 + SKIPPED_TRAPS * 2)] * (rng.random() < 0.4)
        line = directive(rng, names) + (noise(rng) if rng.random() < 0.2 else "")
        lines += ["#if 0", line, "#endif"] if rng.random() < 0.1 else [line]
    body = "".join(line + rng.choice(NEWLINES) for line in lines)
    body = "".join((rng.choice(SPLICES) if rng.random() < 0.01 else "") + character for character in body)
    return rng.choice(["", "\ufeff"]) + "#if 1\n" * 9 + body + "\n#endif" * 9


def make_case(rng, work):
    """Returns the options."""
    for folder in FOLDERS:
        for name in HEADERS:
            (work / folder / name).write_bytes(text(rng, LEAVES).encode())
    (work / "main.cl").write_bytes(text(rng, LEAVES + HEADERS).encode())
    options = list(rng.choice(LANGUAGES))
    for folder in rng.sample(["inc", "lib", "inc/sub"], rng.randrange(4)):
        options += rng.choice(SEARCH).format(folder).split()
    return options + ([rng.choice(["-include", "-imacros"]), "lib/b.h"] if rng.random() < 0.1 else [])


def existing(work, paths):
    return {(work / path).resolve() for path in paths if (work / path).is_file()}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SCAN_SEEDS", 4))))
def test_the_scan_lists_all_that_clang_reads(machine, seed):
    rng = random.Random(seed)
    work = machine.work
    for folder in FOLDERS:
        (work / folder).mkdir(exist_ok=True)
        for name in rng.sample(LEAVES, 9):
            (work / folder / name).touch()
    compared = 0
    for case in range(CASES):
        options = make_case(rng, work)
        listed = machine.alone(program("scan-list"), "main.cl", shlex.join(options)).stdout.splitlines()
        if listed and listed[-1].startswith("!"):
            continue
        rule = machine.alone(*CLANG, *options, "main.cl", status=None).stdout
        read = existing(work, re.findall(r"[\w./]+\.h\b", rule))
        assert read <= existing(work, listed), f"case {case}, {options}: {(work / 'main.cl').read_bytes()}"
        compared += bool(read)
    assert compared >= CASES // 4, "a scan that always gives up would pass"


NAMES = ["A", "B", "__CUDACC__", "__OPENCL_C_VERSION__", "__cplusplus"]
RARE_LINES = ["#undef {}", "#define {}", "#define {} 1 || 1", '#pragma push_macro("{}")',
              '#pragma pop_macro("{}")', "#define {}é", "int x; /**/ #else", "\\\n#define {}", "#elifdef {}"]


def expression(rng, depth=0):
    def operand():
        forms = ["0", "1", "defined {}", "defined({})", "defined({})", "!defined({})", "{}"]
        return f"({expression(rng, 1)})" if not depth and rng.random() < 0.2 else rng.choice(forms).format(
            rng.choice(NAMES))
    return operand() + "".join(rng.choice([" && ", " || ", "&&!", " || ", " == "]) + operand()
                               for _ in range(rng.choice([0, 0, 1, 2])))


def branches(rng, leaves, depth=0):
    """Lines with conditions that the scan can often decide. Each header is named once."""
    for _ in range(rng.randrange(1, 4)):
        if rng.random() < 0.3:
            yield rng.choice(RARE_LINES).format(rng.choice(NAMES)) if rng.random() < 0.15 else "#define A"
        if depth == 2 or rng.random() < 0.3:
            yield f'#include "{leaves.pop()}"' if leaves else ""
            continue
        yield rng.choice([f"#if {expression(rng)}", f"#ifdef {rng.choice(NAMES)}",
                          f"#ifndef {rng.choice(NAMES)}"])
        for line in [f"#elif {expression(rng)}"] * rng.randrange(2) + ["#else"] * rng.randrange(2):
            yield from branches(rng, leaves, depth + 1)
            yield line
        yield from branches(rng, leaves, depth + 1)
        yield "#endif"


@pytest.mark.parametrize("seed", range(int(os.environ.get("SCAN_SEEDS", 1))))
def test_the_scan_skips_no_branch_that_clang_takes(machine, seed):
    rng = random.Random(seed)
    work = machine.work
    for name in LEAVES:
        (work / name).touch()
    skipping = 0
    for case in range(CASES):
        (work / "a.h").write_text("\n".join(branches(rng, [])) + "\n")
        source = "\n".join(branches(rng, rng.sample([*LEAVES, "a.h"], len(LEAVES) + 1))) + "\n"
        (work / "main.cl").write_text(source)
        options = rng.choice(["", "", "", "-DB", "-DB", "-DA", "-DB -UB", "-D__CUDACC__", "-cl-std=CLC++"])
        options = options.split()
        listed = machine.alone(program("scan-list"), "main.cl", shlex.join(options)).stdout.splitlines()
        rule = machine.alone(*CLANG, "-x", "cl", *options, "main.cl", status=None).stdout
        assert set(re.findall(r"\w+\.h\b", rule)) <= set(listed), f"case {case}, {options}: {source}"
        skipping += len(listed) < source.count("#include")
    assert skipping >= CASES // 6, "a scan that takes every branch would pass"


def test_pyopencls_headers_need_no_bypass(machine):
    folder = Path("/usr/lib/python3/dist-packages/pyopencl/cl")
    headers = sorted(path for path in folder.rglob("*") if path.is_file())
    assert len(headers) > 10
    source = "".join(f"#include <{path.relative_to(folder)}>\n" for path in headers)
    (machine.work / "main.cl").write_text(source)
    listed = machine.alone(program("scan-list"), "main.cl", f"-I {folder}").stdout.splitlines()
    assert sorted(map(Path, listed)) == headers
