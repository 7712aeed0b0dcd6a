/* Holds the events of one queue's timed commands, and emits `device` for those that have completed.
 *
 * It never waits, sets no callback and holds no lock while it calls the driver, so every function is safe
 * from any thread. A timer is never freed; one that was closed can be opened again. */
#pragma once

#include "driver/opencl.h"

#include <stdbool.h>
#include <stdint.h>

/* Of incomplete commands in one queue. Further ones count as untimed. */
#define TIMER_CAPACITY 16384

struct timer;

struct timed_command {
    cl_event event;
    uint64_t seq;
    uint64_t called;
    uint64_t returned;
    bool blocking;
};

/* NULL without memory. */
struct timer *timer_new(void);
void timer_open(struct timer *timer, const cl_icd_dispatch *next, bool out_of_order);
/* Emits what has completed and lets the rest go, so that we keep neither queue nor context alive. */
void timer_close(struct timer *timer);

/* Takes over one reference to the event. Now and then it also collects. */
void timer_add(struct timer *timer, struct timed_command command);
bool timer_holds(struct timer *timer, cl_event event);

void timer_collect(struct timer *timer);
/* Collects from each queue that holds a command from this thread: a wait for one queue often ends
 * the work of others, and there is no collecting at exit. */
void timer_collect_own(void);
void timer_collect_all(void);
/* Emits what has completed on every queue, and lets the rest go untimed. Some drivers' events keep their
 * command's buffers alive. */
void timer_drop_all_events(void);
