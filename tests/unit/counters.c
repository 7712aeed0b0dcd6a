/* What an exit from a signal handler does to the counters, while the interrupted code is counting. */
#include "store/counters.h"

#include "base/settings.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/time.h>
#include <unistd.h>

#include <cmocka.h>

#define SIGNALS 50

static volatile sig_atomic_t handled;

static void count_and_flush(int number)
{
    counters_add(COUNTER_KERNELS_RECYCLED, 1);
    counters_flush();
    handled++;
}

static void a_signal_handler_can_flush_at_any_moment(void **state)
{
    /* A flush that waits for the interrupted code never returns, and this ends the test. */
    alarm(60);
    assert_null(settings.cache_dir);
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = count_and_flush}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (handled < SIGNALS)
        counters_add_build(OUTCOME_BYPASS, REASON_TIME_MACRO);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_signal_handler_can_flush_at_any_moment)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
