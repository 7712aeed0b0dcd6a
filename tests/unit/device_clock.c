/* The mapping of device times, against simulated devices whose true times are known. */
#include "queue/device_clock.h"

#include "base/clock.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#define CALL_TIME (4 * MICROSECOND)

struct simulation {
    struct device_clock clock;
    uint64_t now;
    uint64_t offset;
    double rate;
    unsigned seed;
};

static uint64_t device_time(const struct simulation *device, uint64_t host)
{
    return host + device->offset + (uint64_t)(int64_t)((double)host * device->rate);
}

/* Runs a command that starts `delay` after its call; returns how far out its mapped start is. */
static uint64_t error_of_command(struct simulation *device, uint64_t delay, bool blocking)
{
    uint64_t queued = device->now + (uint64_t)rand_r(&device->seed) % CALL_TIME;
    uint64_t start = queued + delay, end = start + 50 * MICROSECOND;
    struct host_times host = {device->now, blocking ? end + CALL_TIME : device->now + CALL_TIME,
                              end + CALL_TIME};
    struct trace_device times = {.queued = device_time(device, queued),
                                 .submit = device_time(device, queued + delay / 2),
                                 .start = device_time(device, start),
                                 .end = device_time(device, end)};
    uint64_t length = times.end - times.start;
    assert_true(device_clock_map(&device->clock, host, &times));
    assert_in_range(times.queued, host.called, host.returned);
    assert_in_range(times.submit, times.queued, times.start);
    assert_int_equal(times.end - times.start, length);
    device->now = host.done_by + 10 * MILLISECOND;
    return (uint64_t)llabs((long long)(times.start - start));
}

static void any_offset_and_drift_are_followed(void **state)
{
    const uint64_t offsets[] = {0, UINT64_C(1790000000) * SECOND, -(900 * SECOND)};
    const double rates[] = {0, 50e-6, -200e-6, 3e-3};
    for (size_t i = 0; i < 12; i++) {
        struct simulation device = {.now = 1000 * SECOND, .offset = offsets[i % 3], .rate = rates[i / 3]};
        for (int command = 0; command < 1000; command++)
            assert_in_range(error_of_command(&device, 100 * MICROSECOND, command % 5 == 0), 0,
                            command < 100 ? 50 * MICROSECOND : 2 * CALL_TIME);
        /* Without the drift this would be out by 100 us to 6 ms. */
        assert_in_range(error_of_command(&device, 2 * SECOND, false), 0, 2 * CALL_TIME);
    }
}

static void a_clock_that_jumps_is_found_again(void **state)
{
    struct simulation device = {.now = 1000 * SECOND, .offset = 77 * SECOND, .rate = 20e-6};
    for (int command = 0; command < 900; command++) {
        if (command % 300 == 299)
            device.offset += command < 300 ? 3600 * SECOND : -(4000 * SECOND);
        assert_in_range(error_of_command(&device, MILLISECOND, false), 0, 2 * CALL_TIME);
    }
}

static void useless_times_are_refused_and_partial_ones_mended(void **state)
{
    struct device_clock clock = {0};
    struct host_times host = {1000, 2000, 9000};
    assert_false(device_clock_map(&clock, host, &(struct trace_device){0}));
    assert_false(device_clock_map(&clock, host, &(struct trace_device){.start = 9, .end = 8}));
    assert_false(device_clock_map(&clock, host, &(struct trace_device){.submit = 1, .start = 2, .end = 3}));
    struct trace_device times = {.start = 500000, .end = 503000};
    assert_true(device_clock_map(&clock, host, &times));
    assert_in_range(times.start, host.called, host.done_by - 3000);
    assert_true(times.queued == times.start && times.submit == times.start &&
                times.end == times.start + 3000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_offset_and_drift_are_followed),
        cmocka_unit_test(a_clock_that_jumps_is_found_again),
        cmocka_unit_test(useless_times_are_refused_and_partial_ones_mended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
