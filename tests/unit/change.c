#include "tools/ahead/change.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static struct recipe with_options(const char *options)
{
    return (struct recipe){.step = STEP_BUILD, .source = span_of_text("k"), .options = span_of_text(options)};
}

static void options_follow_the_change(void **unused)
{
    /* From, to, another program's options, and what they become. */
    static const char *const cases[][4] = {
        {"-w -DAMD=1 -Ia", "-w -DINTEL=1 -Ia", "-DN=2 -DAMD=1", "-DN=2 -DINTEL=1"},
        {"-DN=1 -DNV=1 -DSM=1 -Ia", "-DN=1 -DAMD=1 -Ia", "-DN=2 -DNV=1 -DSM=1 -Ia", "-DN=2 -DAMD=1 -Ia"},
        {"-DA=1 -DB=1", "-DA=2 -DB=2", "-DA=11 -DB=1", "-DA=11 -DB=2"},
        {"-DN=1", "-DN=1 -DX", "-DN=2 -DM=3", "-DN=2 -DM=3 -DX"},
        {"-DN=1 ", "-DN=1 -DX ", "-DN=2 ", "-DN=2 -DX "},
        {"-DN=1", "-DX -DY -DN=1", "-DN=2", "-DX -DY -DN=2"},
        {"-Ia -DN=1", "-Ia -DX -DN=1", "-Ia -DN=2", "-Ia -DX -DN=2"},
        {"-DN=1 -Ia", "-DN=1 -DX -Ia", "-DN=2 -Ia", "-DN=2 -DX -Ia"},
        {"-D N=1", "-D N=1 -D X", "-D N=2", "-D N=2 -D X"},
        {"-g -DN=1", "-DN=1", "-g -DN=2", "-DN=2"},
        {"-DN=1 -g", "-DN=1", "-DN=2 -g", "-DN=2"},
        {"-DN=1 -g", "-DN=1", "-g", ""},
        {"-I\"/a b/1\" -DN=1", "-I\"/a b/2\" -DN=1", "-I\"/a b/1\" -DN=2", "-I\"/a b/2\" -DN=2"},
        {"-a -b", "-b   -a", "-a -b", "-b   -a"},
        {NULL, "-DX", NULL, "-DX"},
        {"-DX", NULL, "-DX", NULL},
        {"", "", NULL, NULL},
        {"-DN=1", "-DN=2", NULL, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer change = {0}, fields = {0};
        struct recipe old = with_options(cases[i][0]), other = with_options(cases[i][2]), changed;
        change_learn(&change, &old, span_of_text(cases[i][1]), span_of(NULL, 0));
        change_apply(buffer_span(&change), &other, &fields);
        assert_true(recipe_read(buffer_span(&fields), &changed));
        char *options = span_copy(changed.options);
        assert_string_equal(options ?: "(none)", cases[i][3] ?: "(none)");
        free(options);
        buffer_free(&change);
        buffer_free(&fields);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(options_follow_the_change)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
