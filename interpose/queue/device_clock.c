#include "queue/device_clock.h"

/* The drift is measured only over spans this many times the doubt in their ends: to 20 parts a million. */
#define SPAN_PER_DOUBT 50000
/* No crystal is this far out; the device's clock was reset, or stood still. */
#define MAX_DRIFT 0.01

static int64_t difference(uint64_t a, uint64_t b)
{
    return (int64_t)(a - b);
}

static uint64_t drift_over(const struct device_clock *clock, int64_t span)
{
    return (uint64_t)(int64_t)(clock->drift * (double)span);
}

static void measure_drift(struct device_clock *clock, struct clock_fix fix)
{
    int64_t span = difference(fix.device_time, clock->anchor.device_time);
    double moved = (double)difference(fix.offset, clock->anchor.offset);
    double doubt = (double)(fix.doubt + clock->anchor.doubt + 1);
    double size = moved < 0 ? -moved : moved;
    if (!clock->anchor.device_time || fix.doubt < clock->anchor.doubt / 4 ||
        size > doubt + MAX_DRIFT * (double)(span < 0 ? -span : span))
        clock->anchor = fix;
    /* A large drift stands out from the doubt sooner. */
    else if (span > 0 && ((double)span > doubt * SPAN_PER_DOUBT || size > doubt * 10))
        clock->drift = moved / (double)span;
}

bool device_clock_map(struct device_clock *clock, struct host_times host, struct trace_device *times)
{
    if (device_clock_is_placeholder(times->end) || !times->start || times->end < times->start)
        return false;
    if (!times->queued || times->queued > times->start) {
        times->queued = times->start;
        host.returned = host.done_by;
    }
    if (times->submit < times->queued || times->submit > times->start)
        times->submit = times->queued;

    uint64_t to_submit = times->submit - times->queued, to_start = times->start - times->queued;
    uint64_t duration = times->end - times->start;
    to_submit += drift_over(clock, (int64_t)to_submit);
    to_start += drift_over(clock, (int64_t)to_start);

    /* QUEUED is placed as a delay after the call. */
    int64_t longest = difference(host.done_by - duration - to_start, host.called);
    if (longest > difference(host.returned, host.called))
        longest = difference(host.returned, host.called);
    if (longest < 0)
        longest = 0;
    uint64_t offset =
        clock->latest.offset + drift_over(clock, difference(times->queued, clock->latest.device_time));
    int64_t delay = difference(times->queued + offset, host.called);
    if (delay < 0)
        delay = 0;
    /* The first guess, that the clocks are one, is either right or worthless. */
    if (delay > longest)
        delay = clock->latest.device_time ? longest : 0;

    uint64_t queued = host.called + (uint64_t)delay;
    clock->latest = (struct clock_fix){times->queued, queued - times->queued, (uint64_t)longest};
    measure_drift(clock, clock->latest);
    times->queued = queued;
    times->submit = queued + to_submit;
    times->start = queued + to_start;
    times->end = times->start + duration;
    return true;
}
