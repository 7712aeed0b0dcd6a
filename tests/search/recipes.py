"""The programs that the search builds, and the output that each one's inputs call for.

Every kernel is named `k`, and stores each of its inputs in a field of its own.
"""
import struct
from typing import NamedTuple

# A source has its marker as a symbol and in a text, so that compiled code shows which source it came from.
MARKER = rb"marker_\d+_"
TEXT, DAMAGED_TEXT = b"text:marker_", b"TEXT:marker_"


class Source(NamedTuple):
    """The kinds are plain, headers, caller and part (which are linked), counter, large and il."""
    kind: str
    number: int
    blank_lines: int = 0  # at its start, where PoCL's own cache does not see them


class Headers(NamedTuple):
    outer: int = 1
    inner: int = 1
    shadow: int = 0  # if not 0, a second inner.h with this value is found first

    def files(self):
        # scan/rewrite.c changes the first "1", which shows only in a header so large that PoCL maps it.
        outer = f"#define OUTER (10 - 10 + {self.outer})\n#include <inner.h>\n//{'x' * 20_000}\n"
        return {"second/outer.h": outer,
                "second/inner.h": f"#define INNER {self.inner}\n",
                "first/inner.h": self.shadow and f"#define INNER {self.shadow}\n"}


class Recipe(NamedTuple):
    """A build or a compile."""
    source: Source
    devices: int
    option: int
    headers: Headers
    constant: int


class Link(NamedTuple):
    objects: tuple
    devices: int


class Output(NamedTuple):
    text: int = 0
    option: int = 0
    outer: int = 0
    inner: int = 0
    line: int = 0
    size: int = 0
    launches: int = 0
    part: int = 0


def marker_of(source):
    return f"marker_{source.number}_"


def reads_headers(source):
    return source.kind in ("headers", "caller", "part")


def options(source, option, language):
    """`language` is a version of OpenCL C in which the driver has program-scope variables."""
    if source.kind == "il":
        return ""
    return (f"-DOPTION={option}" + " -Ifirst -Isecond" * reads_headers(source) +
            f" -cl-std={language}" * (source.kind == "counter"))


def spirv(number):
    """kernel void k(global int *out) { *out = constant + 1000 * number; }, of specialisation constant 1."""
    k, void, integer, pointer, signature, constant, base, out, entry, total, bound = range(1, 12)
    instructions = [
        (17, 4), (17, 6), (14, 2, 2),  # Capability Addresses and Kernel, MemoryModel
        (15, 6, k, ord("k")), (3, 3, 102000), (71, constant, 1, 1),  # EntryPoint, Source, Decorate SpecId
        (19, void), (21, integer, 32, 0), (32, pointer, 5, integer), (33, signature, void, pointer),
        (50, integer, constant, 0), (43, integer, base, 1000 * number),  # SpecConstant, Constant
        (54, void, k, 0, signature), (55, pointer, out), (248, entry),  # Function, its parameter, Label
        (128, integer, total, constant, base), (62, out, total), (253,), (56,)]  # IAdd, Store, Return, end
    words = [0x07230203, 0x00010000, 0, bound, 0]
    for code, *operands in instructions:
        words += [(1 + len(operands)) << 16 | code, *operands]
    return struct.pack(f"<{len(words)}I", *words)


def content(source, line_number, serial):
    """`line_number` is the driver's expression for it. `serial` is new for each program object."""
    kind, marker = source.kind, marker_of(source)
    if kind == "il":
        return spirv(source.number)
    head = "\n" * source.blank_lines + (
        '#include "outer.h"\n' if reads_headers(source) else "enum { OUTER, INNER = 0 };\n")
    head += f'constant char {marker}[] = "text:{marker}";\n'
    if kind == "part":
        return (head + f"int part(int zero) {{ return {marker}[zero + 12] * 1000 + "
                       "OPTION * 100 + OUTER * 10 + INNER; }\n").encode()
    declaration, statement = {
        "caller": ("int part(int zero);", "out[7] = part(zero);"),
        "counter": ("global int launches = 0;", "out[6] = ++launches;"),
        "large": ("constant int ballast[60000] = {0, [59999] = 1};", "out[7] = ballast[zero];"),
    }.get(kind, ("", ""))
    text = head + f"""{declaration}
kernel void k(global int *out) {{ int line = {line_number};
    if (get_global_id(0)) return;
    int zero = out[0], sum = 0;
    for (int i = zero; {marker}[i]; i++) sum += {marker}[i];
    out[0] = sum; out[1] = OPTION; out[2] = OUTER; out[3] = INNER; out[4] = line; out[5] = get_local_size(0);
    {statement}
}}
"""
    # PyOpenCL's random name is not in the key, so these programs share an entry, and must not share a count.
    if kind == "counter":
        text += f"\n\n__constant int pyopencl_defeat_cache_{serial:032x} = 0;"
    return text.encode()


def output(recipe, size, launches):
    """What a launch in one group of `size` stores, when it is the program's launch number `launches`."""
    if isinstance(recipe, Link):
        whole, *parts = (output(each, size, launches) for each in recipe.objects)
        for part, its in zip(parts, recipe.objects[1:]):
            whole = whole._replace(part=ord(str(its.source.number)[0]) * 1000 + part.option * 100 +
                                   part.outer * 10 + part.inner)
        return whole
    source, headers = recipe.source, recipe.headers
    if source.kind == "il":
        return Output(1000 * source.number + recipe.constant)
    outer, inner = (headers.outer, headers.shadow or headers.inner) if reads_headers(source) else (0, 0)
    return Output(sum(b"%s%d_" % (TEXT, source.number)), recipe.option, outer, inner, source.blank_lines + 4,
                  size, launches if source.kind == "counter" else 0)


def first_source(recipe):
    return (recipe.objects[0] if isinstance(recipe, Link) else recipe).source


def altered(code):
    """Where the marker's text can be seen, the code still runs and gives another output."""
    middle = len(code) // 2
    return (code.replace(TEXT, DAMAGED_TEXT) if TEXT in code or code.startswith(b"\x7fELF")
            else code[:middle] + bytes(byte ^ 0xff for byte in code[middle:middle + 8]) + code[middle + 8:])
