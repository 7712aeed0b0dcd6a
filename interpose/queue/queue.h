/* The application's command queues, and the profiling that we switch on in them without its seeing.
 *
 * There are records only while the provider is loaded. A record is never freed: events outlive their queue
 * and must go on hiding their times. It serves again when the driver gives out the same address. */
#pragma once

#include "base/handle_map.h"
#include "driver/opencl.h"
#include "queue/timer.h"

typedef cl_command_queue(CL_API_CALL *queue_creator)(cl_context context, cl_device_id device,
                                                     const cl_queue_properties *properties, cl_int *status);

/* In words, with the final 0. A queue with a longer list is created as asked. */
#define QUEUE_MAX_PROPERTIES 17

struct queue_properties {
    cl_queue_properties words[QUEUE_MAX_PROPERTIES + 2];
    size_t count; /* 0 for no list */
};

/* Only this module reads its fields. They are here so that a recorded launch makes no call for them. */
struct queue {
    cl_device_id device;
    atomic_uint references; /* the application's */
    _Atomic uint64_t commands;
    atomic_bool timed;
    bool hidden; /* profiling is on, and the application did not ask for it */
    struct timer *timer;
    struct queue_properties asked;
};

extern struct handle_map queue_records __attribute__((visibility("hidden")));

/* NULL for a queue that we do not know. The next three take that too. */
static inline struct queue *queue_find(cl_command_queue handle)
{
    return handle_map_find(&queue_records, handle);
}

static inline cl_device_id queue_device(const struct queue *queue)
{
    return queue ? queue->device : NULL;
}

/* NULL if the queue's commands are not timed. */
static inline struct timer *queue_timer(const struct queue *queue)
{
    return queue && queue->timed ? queue->timer : NULL;
}

/* For sampling: how often this was called before. */
uint64_t queue_count_command(struct queue *queue);
/* NULL for a user event, or an invalid one. */
cl_command_queue queue_of_event(const cl_icd_dispatch *next, cl_event event);
/* Call before the application's callback is set on an event. */
void queue_expect_callback(const cl_icd_dispatch *next, cl_event event);

/* These stand for the OpenCL functions of the same names. */
cl_command_queue queue_create(const cl_icd_dispatch *next, cl_context context, cl_device_id device,
                              cl_command_queue_properties properties, cl_int *status);
cl_command_queue queue_create_with_properties(const cl_icd_dispatch *next, queue_creator create,
                                              cl_context context, cl_device_id device,
                                              const cl_queue_properties *properties, cl_int *status);
cl_int queue_retain(const cl_icd_dispatch *next, cl_command_queue handle);
cl_int queue_release(const cl_icd_dispatch *next, cl_command_queue handle);
cl_int queue_get_info(const cl_icd_dispatch *next, cl_command_queue handle, cl_command_queue_info name,
                      size_t size, void *value, size_t *size_out);
cl_int queue_get_event_info(const cl_icd_dispatch *next, cl_event event, cl_event_info name, size_t size,
                            void *value, size_t *size_out);
cl_int queue_get_event_profiling_info(const cl_icd_dispatch *next, cl_event event, cl_profiling_info name,
                                      size_t size, void *value, size_t *size_out);
