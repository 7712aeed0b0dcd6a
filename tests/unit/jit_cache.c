#include "tools/worker/jit_cache.h"

#include "base/clock.h"
#include "base/files.h"
#include "recipe/record.h"
#include "store/fields.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define PTX "// a program\n.target sm_90, texmode_independent\n.entry k() {}\n"
#define OPTIONS " --reserve-null-pointer   -pic=false"

struct file {
    const char *kind, *ptx, *options;
    size_t cut;  /* bytes that are missing at its end */
    int64_t age; /* at the middle of a build of two minutes */
};

static bool is_taken(struct file file)
{
    struct buffer key = {0}, bytes = {0}, body = {0}, fields = {0};
    buffer_printf(&key, "Jul  7 202612:14:08HOST64%s%s%c%s", file.kind, file.ptx, 0, file.options);
    buffer_add(&bytes, &(uint32_t){0x41}, sizeof(uint32_t));
    buffer_add(&bytes, (uint64_t[]){key.size, sizeof "code" - 1, 0}, 3 * sizeof(uint64_t));
    buffer_add_span(&bytes, buffer_span(&key));
    buffer_printf(&bytes, "code");
    g_autofree char *path = g_build_filename(getenv("CUDA_CACHE_PATH"), "7/0/0b67", NULL);
    assert_true(files_make_parents(path, 0700));
    assert_true(g_file_set_contents(path, bytes.data, (gssize)(bytes.size - file.cut), NULL));

    fields_add_number(&body, RECORD_CREATED, clock_wall() + 60 * SECOND + (uint64_t)file.age);
    fields_add_number(&body, RECORD_BUILD_NS, 120 * SECOND);
    fields_add(&body, RECORD_BINARY, span_of(PTX "\0", sizeof PTX + 1));
    bool taken = jit_cache_find(&fields, buffer_span(&body), 0, quirks_for("NVIDIA CUDA"));
    assert_int_equal(taken, span_is(fields_find(buffer_span(&fields), RECORD_NATIVE), "code"));
    buffer_free(&key);
    buffer_free(&bytes);
    buffer_free(&body);
    buffer_free(&fields);
    return taken;
}

static void only_the_code_of_this_build_is_taken(void **unused)
{
    assert_true(is_taken((struct file){"sm_90", PTX, OPTIONS, 0, 0}));
    assert_true(is_taken((struct file){"sm_90", PTX, " --reserve-null-pointer  ", 0, 0}));
    const struct file others[] = {
        {"sm_89", PTX, OPTIONS, 0, 0},
        {"sm_90", PTX ".entry more() {}\n", OPTIONS, 0, 0},
        {"sm_90", ".global x;\n" PTX, OPTIONS, 0, 0},
        {"sm_90", PTX, " -c", 0, 0},
        {"sm_90", PTX, " --maxrregcount 20" OPTIONS, 0, 0},
        {"sm_90", PTX, OPTIONS " -O0", 0, 0},
        {"sm_90", PTX, OPTIONS, 1, 0},
        {"sm_90", PTX, OPTIONS, 0, (int64_t)(61 * SECOND)},
        {"sm_90", PTX, OPTIONS, 0, -(int64_t)(61 * SECOND)},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(is_taken(others[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_code_of_this_build_is_taken)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
