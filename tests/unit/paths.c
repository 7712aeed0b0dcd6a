#include "tools/common/paths.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

static void expect(const char *path, const char *folder, const char *wanted)
{
    g_autofree char *found = paths_absolute(path, folder);
    assert_string_equal(found, wanted);
}

static void dots_are_resolved_as_text(void **state)
{
    expect("c.h", "/a/b", "/a/b/c.h");
    expect("./x/..//../c.h", "/a/b/", "/a/c.h");
    expect("/x/.../y/", "/a", "/x/.../y");
    expect("../../../c.h", "/a", "/c.h");
    expect("..", "/a", "/");
    expect("", "/a", "/a");
    assert_int_equal(chdir("/usr"), 0);
    expect("nowhere", NULL, "/usr/nowhere");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(dots_are_resolved_as_text)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
