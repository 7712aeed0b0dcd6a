#include "queue/long_wait.h"

#include "base/clock.h"
#include "queue/timer.h"
#include "trace/front.h"

#include <signal.h>
#include <stdlib.h>

#define PERIOD (200 * MILLISECOND)
/* The driver, or a callback that it makes, may need something that the waiting thread holds. */
#define PATIENCE SECOND

/* New waits are counted in one of the two. Any that is left in the other has lasted a whole period. */
static atomic_uint waits[2], current;
static atomic_bool running, collecting, exiting;

static bool is_wanted(void)
{
    return trace_wants(TRACE_EVENT_DEVICE) && trace_mode() == TRACE_DEVICE && !exiting;
}

static void *collect_during_waits(void *unused)
{
    for (; is_wanted(); clock_sleep(PERIOD)) {
        collecting = true;
        if (waits[!current] && !exiting)
            timer_collect_all();
        else
            current = !current;
        collecting = false;
    }
    running = false;
    return NULL;
}

/* So that the application sees no reference of ours that it would not have seen without this thread. */
static void let_collection_end(void)
{
    for (uint64_t waited = 0; collecting && waited < PATIENCE; waited += 100 * MICROSECOND)
        clock_sleep(100 * MICROSECOND);
}

static void stop_at_exit(void)
{
    exiting = true;
    if (trace_mode() != TRACE_OFF)
        let_collection_end();
}

static void start_thread(void)
{
    /* Registered after the driver's own handlers, so it runs before them. */
    static atomic_bool registered;
    if (!atomic_exchange(&registered, true))
        atexit(stop_at_exit);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, collect_during_waits, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

unsigned long_wait_begin(void)
{
    if (!is_wanted())
        return 0;
    if (!running && !atomic_exchange(&running, true))
        start_thread();
    unsigned index = current;
    waits[index]++;
    return index + 1;
}

void long_wait_end(unsigned wait)
{
    if (!wait)
        return;
    waits[wait - 1]--;
    let_collection_end();
}
