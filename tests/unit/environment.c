/* Reading the environment while another thread changes it. */
#include "base/environment.h"

#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define ROUNDS 1500

static atomic_bool done;
/* Written before the thread starts, since the thread sanitizer does not see the C library's lock. */
static char assignments[ROUNDS][32];

/* A block behind the array keeps it from growing in place, so each new name moves and frees it. */
static void *add_variables(void *unused)
{
    static void *blocks[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++) {
        putenv(assignments[i]);
        blocks[i] = malloc((i + 100) * sizeof(char *));
    }
    for (size_t i = 0; i < ROUNDS; i++)
        free(blocks[i]);
    done = true;
    return NULL;
}

static void a_freed_array_is_never_followed(void **state)
{
    pthread_t thread;
    mallopt(M_PERTURB, 0x55);
    for (size_t i = 0; i < ROUNDS; i++)
        snprintf(assignments[i], sizeof *assignments, "ADDED_%zu=1", i);
    setenv("KEPT", "value", 1);
    environment_expect_threads();
    assert_int_equal(pthread_create(&thread, NULL, add_variables, NULL), 0);
    while (!done) {
        assert_string_equal(environment_get("KEPT"), "value");
        assert_null(environment_get("ABSENT"));
        char **copy = environment_with(NULL);
        for (char **slot = copy; *slot; slot++)
            assert_non_null(strchr(*slot, '='));
        free(copy);
    }
    pthread_join(thread, NULL);
}

static void every_kind_of_change_is_seen(void **state)
{
    static char assignment[] = "LENT=1";
    environment_expect_threads();
    assert_int_equal(putenv(assignment), 0);
    assert_string_equal(environment_get("LENT"), "1");
    assignment[5] = '2';
    assert_string_equal(environment_get("LENT"), "2");
    char **changed = environment_with((char *[]){"KEPT", "LENT=3", NULL});
    assert_int_equal(clearenv(), 0);
    assert_null(environment_get("LENT"));
    environ = changed;
    assert_string_equal(environment_get("LENT"), "3");
    assert_null(environment_get("KEPT"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_freed_array_is_never_followed),
        cmocka_unit_test(every_kind_of_change_is_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
