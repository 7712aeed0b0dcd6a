/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

static inline uint64_t clock_from_timespec(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

/* CLOCK_MONOTONIC, which is also LTTng's clock. */
static inline uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return clock_from_timespec(now);
}

/* Since 1970, to compare with the times of files. */
static inline uint64_t clock_wall(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return clock_from_timespec(now);
}

/* A signal may cut it short. */
static inline void clock_sleep(uint64_t time)
{
    nanosleep(&(struct timespec){(time_t)(time / SECOND), (long)(time % SECOND)}, NULL);
}
