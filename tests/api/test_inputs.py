"""A change to anything that the compiler reads is never answered from the cache."""
from transcripts import API, MOST_DRIVERS, assert_all_hits, assert_same, cases, compare

KERNEL = "kernel void k(global int *out) { out[0] = VALUE; }\n"


def write(machine, name, text):
    path = machine.work / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def result(machine, words, **variables):
    """What the kernel stored, and whether the build was a hit."""
    value = int(machine.shimmed(API, *words, **variables).stdout)
    return value, machine.stats()["hits"] == 1


@cases((MOST_DRIVERS, "file", "k.cl", "-Ifirst -I second"))
def test_headers_edited_shadowed_and_removed(machine, driver, words):
    machine.use(driver)
    write(machine, "k.cl", '#include "outer.h"\n' + KERNEL)
    write(machine, "second/outer.h", "#include <inner.h>\n")
    write(machine, "second/inner.h", "#define VALUE 1\n")
    assert [result(machine, words) for _ in range(2)] == [(1, False), (1, True)]
    write(machine, "second/inner.h", "#define VALUE 2\n")
    assert result(machine, words) == (2, False)
    write(machine, "first/inner.h", "#define VALUE 3\n")
    assert [result(machine, words) for _ in range(2)] == [(3, False), (3, True)]
    (machine.work / "first/inner.h").unlink()
    assert result(machine, words) == (2, True)
    (machine.work / "second/inner.h").unlink()
    assert result(machine, words) == (int(machine.alone(API, *words).stdout), False)


@cases((MOST_DRIVERS, "file", "k.cl", "-Iinc"))
def test_a_header_appears_in_the_working_directory(machine, driver, words):
    """Drivers differ on whether they look there."""
    write(machine.use(driver), "k.cl", '#include "value.h"\n' + KERNEL)
    write(machine, "inc/value.h", "#define VALUE 1\n")
    machine.shimmed(API, *words)
    write(machine, "value.h", "#define VALUE 2\n")
    shimmed = machine.shimmed(API, *words)
    machine.empty_driver_caches()
    assert_same(machine.alone(API, *words), shimmed, "warm")


@cases((MOST_DRIVERS, "header_edited_while_running"), (MOST_DRIVERS, "directory_changed_while_running"))
def test_changes_within_one_process(machine, driver, words):
    assert compare(machine.use(driver), words)["hits"] > 0


@cases((MOST_DRIVERS, "header_edited_after_the_build"), (MOST_DRIVERS, "header_edited_before_the_link"))
def test_a_late_edit_reaches_neither_this_run_nor_the_entry(machine, driver, words):
    compare(machine.use(driver), words)
    write(machine, "k.cl", '#include "value.h"\n' + KERNEL)
    for value in (2, 1):
        write(machine, "value.h", f"#define VALUE {value}\n")
        assert result(machine, ["file", "k.cl", "-I."])[0] == value


@cases(("intel", "header_edited_before_the_link", "-cl-fast-relaxed-math"))
def test_a_cached_object_is_not_compiled_late_from_an_edited_header(machine, driver, words):
    machine.use(driver).shimmed(API, words[0])
    assert machine.shimmed(API, *words).stdout == "step_run(program) = 1\n"


@cases(("pocl", "file", "k.cl"))
def test_pocls_extra_flags_and_their_headers(machine, driver, words):
    write(machine.use(driver), "k.cl", '#include "value.h"\n' + KERNEL)
    write(machine, "a/value.h", "#define VALUE 1\n")
    write(machine, "b/value.h", "#define VALUE 2\n")
    assert result(machine, words, POCL_EXTRA_BUILD_FLAGS="-Ia") == (1, False)
    assert result(machine, words, POCL_EXTRA_BUILD_FLAGS="-Ib") == (2, False)
    assert result(machine, words, POCL_EXTRA_BUILD_FLAGS="-Ia", POCL_DEBUG="0", UNRELATED="x") == (1, True)
    write(machine, "a/value.h", "#define VALUE 3\n")
    assert result(machine, words, POCL_EXTRA_BUILD_FLAGS="-Ia") == (3, False)


@cases(("intel", "file", "k.cl", "-DVALUE=1"))
def test_intels_compiler_settings(machine, driver, words):
    write(machine.use(driver), "k.cl", KERNEL)
    assert result(machine, words) == (1, False)
    assert result(machine, words, CL_CONFIG_USE_VECTORIZER="false") == (1, False)
    assert result(machine, words, POCL_EXTRA_BUILD_FLAGS="-DOTHER") == (1, True)


@cases(("pocl", "variable_changed_while_running", "POCL_EXTRA_BUILD_FLAGS", "-DVALUE=1", "-DVALUE=2"))
def test_a_variable_that_the_driver_may_have_read_already(machine, driver, words):
    stats = compare(machine.use(driver), words)
    assert (stats["hits"], stats["bypasses"]) == (1, 2)
    assert_all_hits(machine, compare(machine, words[:1], POCL_EXTRA_BUILD_FLAGS="-DVALUE=2"))
