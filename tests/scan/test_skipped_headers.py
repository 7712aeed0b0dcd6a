"""A header in a branch that is certainly skipped is not read. If anything could revive it, it counts."""
import re
from pathlib import Path

import pytest

from drivers import DRIVERS, ROOT
from header_builds import APP, KERNEL, result, write
from machine import on

CUDA = '#ifdef __CUDACC__\n#include "v.h"\n#else\n#define VALUE 0\n#endif\n'
HOST = ("#ifdef __OPENCL_VERSION__\n#define USE_OPENCL\n#endif\n{}\n"
        '#if defined(USE_OPENCL)\n#define VALUE 0\n#else\n#include "v.h"\n#endif\n')


def macros(kind):
    text = Path(ROOT, "interpose/driver/quirks.h").read_text().replace("\\\n", "")
    return re.findall(r"\w+", re.search(rf"#define QUIRKS_MACROS_{kind} (.*)", text)[1])


@on(*DRIVERS, *{"nvidia"} - set(DRIVERS))
def test_the_driver_defines_what_the_scan_takes_for_granted(machine, driver):
    checks = [f"#ifdef {name}" for name in macros("NEVER")] + [f"#if !{name}" for name in macros("ALWAYS")]
    assert len(checks) > 5
    source = "".join(f"{check}\n#error {check}\n#endif\n" for check in checks)
    machine.use(driver).alone(APP, source + KERNEL, "-DVALUE=1")


@on("intel")
@pytest.mark.parametrize("source", [CUDA, HOST.format("")], ids=["cuda", "host"])
def test_a_header_that_is_never_read_is_no_bypass(machine, driver, source):
    for text, expected in (("char when[] = __DATE__;\n", "miss"), ("#include WHAT\n", "hit")):
        write(machine.use(driver).work, "v.h", text)
        assert result(machine, source + KERNEL) == (0, expected)


@on("intel")
@pytest.mark.parametrize("source, options", [
    (CUDA, "-D__CUDACC__"), ('#include "cuda.h"\n' + CUDA, ""), (HOST.format('#include "undo.h"'), "")],
    ids=["option", "defined in a header", "undefined in a header"])
def test_a_header_that_is_read_after_all_is_in_the_key(machine, driver, source, options):
    write(machine.use(driver).work, "cuda.h", "#define __CUDACC__\n")
    write(machine.work, "undo.h", "#undef USE_OPENCL\n")
    for value, expected in ((1, "miss"), (2, "miss"), (1, "hit")):
        write(machine.work, "v.h", f"#define VALUE {value}\n")
        assert result(machine, source + KERNEL, options) == (value, expected)
