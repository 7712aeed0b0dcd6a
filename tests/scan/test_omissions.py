"""PyOpenCL's random name and the place of an -I folder are left out of a key, unless they can be noticed."""
import random

import pytest

import fake
from header_builds import APP, KERNEL, build, result, write
from machine import on

SOURCE = "#include <v.h>\n" + KERNEL
LINE = "\n\n__constant int pyopencl_defeat_cache_{} = 0;"
PLAIN = "#define VALUE 4\n" + KERNEL


def digits(seed):
    return f"{random.Random(seed).getrandbits(128):032x}"


def copies(machine, text, *names):
    return [write(machine.root / name, "v.h", text) for name in names]


@on("pocl", "intel", "rusticl")
def test_another_name_in_another_folder_is_a_hit(machine, driver):
    first, second = copies(machine.use(driver), "#define VALUE 1\n", "one", "other/copy")
    assert result(machine, SOURCE + LINE.format(digits(1)), f"-I {first}") == (1, "miss")
    (first / "v.h").write_text("#define VALUE 2\n")
    machine.empty_driver_caches()
    source, options = SOURCE + LINE.format(digits(2)), f"-I {second}"
    hit = build(machine, source, options)
    assert (hit.value, hit.outcome) == (1, "hit")
    alone = machine.alone(APP, source, options).stdout.split("\f")
    assert [hit.options, hit.source, hit.log] == alone[1:4]
    assert result(machine, source, f"-I {first}") == (2, "miss")


@on("intel", "rusticl", "pocl7")
def test_a_quoted_folder_may_move(machine, driver):
    first, second = copies(machine.use(driver), "#define VALUE 1\n", "one", "other/copy")
    changed, = copies(machine, "#define VALUE 2\n", "changed")
    options = '-w -I"{}" -DNAME=x'.format
    assert result(machine, SOURCE, options(first)) == (1, "miss")
    hit = build(machine, SOURCE, options(second))
    assert (hit.value, hit.outcome) == (1, "hit")
    alone = machine.alone(APP, SOURCE, options(second)).stdout.split("\f")
    assert [hit.options, hit.source, hit.log] == alone[1:4]
    assert result(machine, SOURCE, options(changed)) == (2, "miss")
    assert sorted(machine.json("show", entry.name)["headers"] for entry in machine.entries()) == [
        [f"{changed}/v.h"], [f"{first}/v.h"]]


@on("intel")
@pytest.mark.parametrize("header", ["#warning here\n#define VALUE 1",
                                    "constant int VALUE = sizeof __FILE__;"], ids=["log", "code"])
def test_a_quoted_folder_that_shows_stays_in_the_key(machine, driver, header):
    for folder in copies(machine.use(driver), header + "\n", "one", "two"):
        assert result(machine, SOURCE, f'-I "{folder}"')[1] == "miss"


@pytest.mark.parametrize("source, options", [
    (PLAIN + LINE + "\n", ""), (PLAIN + "int x;" + LINE[1:], ""), (PLAIN + LINE.replace("0", "1"), ""),
    (PLAIN + LINE.replace("{}", "0{}"), ""), (PLAIN + LINE + LINE, ""), (PLAIN + LINE, "-g"),
    (PLAIN + LINE, "-Dpyopencl_defeat_cache_0=x"), (SOURCE + LINE, "-I."),
    ("#define N pyopencl_ ## defeat_cache_\n" + PLAIN + LINE, "")], ids=range(9))
def test_a_name_in_another_form_or_within_reach_is_not_cached(machine, source, options):
    machine.use("pocl") if options == "-g" else fake.use(machine)
    write(machine.work, "v.h", f"#define VALUE 4\n#define pyopencl_defeat_cache_{digits(1)} x\n")
    assert result(machine, source.replace("{}", digits(2)), options)[1] == "unique-source"


def test_a_log_that_shows_the_name_is_not_shared(machine):
    source = '#pragma clang diagnostic warning "-Wmissing-variable-declarations"\n' + PLAIN + LINE
    for seed in (1, 2):
        built = build(machine, source.replace("{}", digits(seed)))
        assert digits(seed) in built.log and built.outcome == "miss"


@on("pocl", "intel")
def test_a_log_that_names_the_folder_is_not_shared(machine, driver):
    folders = copies(machine.use(driver), "#warning here\n#define VALUE 1\n", "one", "two")
    for seed, (folder, expected) in enumerate(zip(folders * 2, ["miss", "miss", "hit", "hit"])):
        built = build(machine, SOURCE + LINE.format(digits(seed)), f"-I{folder}")
        assert [each for each in folders if f"{each}/v.h" in built.log] == [folder]
        assert built.outcome == expected


@pytest.mark.parametrize("value", ["sizeof __FILE__", "sizeof GLUE(__FI, LE__)"])
def test_code_that_sees_the_path(machine, value):
    header = f"#define GLUE(a, b) a##b\nconstant int VALUE = {value};\n"
    for folder in copies(machine.use("intel"), header, "short", "much-longer"):
        assert result(machine, SOURCE, f"-I{folder}") == (len(f"{folder}/v.h") + 1, "miss")


@on("pocl", "intel", "rusticl")
@pytest.mark.parametrize("header", ["#define VALUE 1", "#define VALUE 1\n#warning here",
                                    "constant int VALUE = sizeof __FILE__;"], ids=["plain", "log", "code"])
def test_a_header_in_another_working_directory(machine, driver, header):
    """Only Intel's runtime names the working directory by its whole path."""
    options = "-I." if driver == "rusticl" else ""
    apart = driver == "intel" and header != "#define VALUE 1"
    folders = copies(machine.use(driver), header + "\n", "short", "much-longer")
    for machine.work, expected in zip(folders * 2, ["miss", "miss" if apart else "hit", "hit", "hit"]):
        built = build(machine, SOURCE, options)
        value, _, _, log = machine.alone(APP, SOURCE, options).stdout.split("\f")[:4]
        assert (built.value, built.outcome) == (int(value), expected)
        assert driver != "intel" or built.log == log


@pytest.mark.parametrize("options", ["-Ia -Ib", "-I{0}/a -I{0}/b"])
def test_include_next_tells_one_folder_from_two(machine, options):
    header = "#if __has_include_next(<sub/v.h>)\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n"
    one, two = (write(machine.use("intel").root / name, "a/sub/v.h", header) for name in ("one", "two"))
    (one / "b").symlink_to("a")
    (two / "b").mkdir()
    (two / "b/sub").symlink_to("../a/sub")
    for machine.work, value in ((one, 1), (two, 2)):
        results = [result(machine, "#include <sub/v.h>\n" + KERNEL, options.format(machine.work))
                   for _ in range(2)]
        assert results == [(value, "miss"), (value, "hit")]


@pytest.mark.parametrize("options", ["-I{0} -g", "-I{0} -DPATH={0}"])
def test_options_that_show_the_path(machine, options):
    for folder in copies(machine.use("intel"), "#define VALUE 1\n", "one", "two"):
        assert result(machine, SOURCE, options.format(folder))[1] == "miss"


def test_pragma_once_tells_a_link_from_a_copy(machine):
    header = "#pragma once\n#ifdef VALUE\n#undef VALUE\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n"
    copied, linked = copies(machine.use("intel"), header, "copied", "linked")
    write(copied, "w.h", header)
    (linked / "w.h").hardlink_to(linked / "v.h")
    source = "#include <w.h>\n" + SOURCE
    assert result(machine, source, f"-I{copied}") == (2, "miss")
    assert result(machine, source, f"-I{linked}") == (1, "miss")


def test_the_place_in_the_search_counts(machine):
    one, again = copies(fake.use(machine), "#define VALUE 1\n", "one", "again")
    two, = copies(machine, "#define VALUE 2\n", "two")
    orders = [(one, two), (two, one), (again, two)]
    results = [result(machine, SOURCE, "-I{} -I{}".format(*order)) for order in orders]
    assert [outcome for _, outcome in results] == ["miss", "miss", "hit"]


def test_an_empty_folder_is_as_good_as_a_missing_one_until_it_has_a_header(machine):
    source = "".join(f"#include <h{number}.h>\n" for number in range(20)) + SOURCE
    folder, = copies(fake.use(machine), "#define VALUE 1\n", "headers")
    for number in range(20):
        write(folder, f"h{number}.h", "")
    options = f"-Ifirst -I{folder}"
    assert result(machine, source, options)[1] == "miss"
    (machine.work / "first").mkdir()
    assert result(machine, source, options)[1] == "hit"
    write(machine.work, "first/v.h", "#define VALUE 2\n")
    assert result(machine, source, options)[1] == "miss"


def test_a_header_that_is_also_named_by_its_whole_path(machine):
    first, second = copies(machine.use("intel"), "", "one", "two")
    source = (f'#include <v.h>\n#if __has_include("{first}/v.h")\n'
              "#define VALUE 1\n#else\n#define VALUE 2\n#endif\n")
    assert result(machine, source + KERNEL, f"-I{first}") == (1, "miss")
    (first / "v.h").unlink()
    assert result(machine, source + KERNEL, f"-I{second}") == (2, "miss")


def test_commands_name_the_real_folder(machine):
    first, second = copies(fake.use(machine), "#define VALUE 1\n", "one", "two")
    build(machine, SOURCE, f"-I {first}")
    shown = machine.json("show", machine.entries()[0].name)
    assert (shown["options"], shown["headers"]) == (f"-I {first}", [f"{first}/v.h"])
    write(second, "v.h", "#define VALUE 2\n")
    build(machine, SOURCE, f"-I {second}")
    assert machine.json("explain")["builds"][-1]["causes"] == [f"header {second}/v.h changed"]


def test_warm_builds_from_the_recipe_for_any_folder(machine):
    first, second = copies(fake.use(machine), "#define VALUE 1\n", "one", "two")
    build(machine, SOURCE + LINE.format(digits(1)), f"-I{first}")
    fake.use(machine, driver_version="2.0").clshim("warm")
    machine.stats()
    assert result(machine, SOURCE + LINE.format(digits(2)), f"-I{second}")[1] == "hit"
