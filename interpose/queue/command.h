/* Records a launch, a transfer or a wait: `start`, then the driver's call, then `end`.
 *
 * While no session listens, the pair costs a few loads. errno stays as the driver left it. */
#pragma once

#include "driver/calls.h"
#include "kernel/kernel.h"
#include "program/carrier.h"
#include "queue/queue.h"
#include "trace/front.h"

/* Lives on the caller's stack. Only this module reads its fields. */
struct command {
    bool watched;
    bool is_launch;
    struct kernel *kernel;
    /* The rest is set only if `watched`. */
    const cl_icd_dispatch *next;
    cl_command_queue handle;
    struct queue *queue;
    struct timer *timer; /* NULL unless this command is timed */
    uint64_t seq;
    unsigned wait; /* for long_wait_end */
    cl_event *event;
    cl_event own_event;
    uint64_t entered; /* 0 unless our own time is being measured */
    uint64_t called;
};

struct launch_shape {
    cl_uint work_dim;
    const size_t *offset;
    const size_t *global;
    const size_t *local;
};

/* How much a transfer moves, in the terms of its call. It is looked into only if the driver took it. */
struct extent {
    size_t bytes;
    const size_t *region; /* in bytes, or in pixels of `image` */
    cl_mem image;
    cl_uint count; /* of `memories` or `sizes` */
    const cl_mem *memories;
    const size_t *sizes;
    const void *host; /* what a read fills, or a write sends */
};

cl_event *command_watch(struct command *command, const cl_icd_dispatch *next, cl_command_queue handle,
                        bool blocking, EVENT_PARAMETERS);
/* Records a wait list, before its call is made. */
void command_record_waits(uint64_t seq, cl_uint count, const cl_event *events);
void command_record_launch(struct command *command, const char *name, const struct launch_shape *shape,
                           cl_int status);
void command_record_transfer(struct command *command, const char *kind, const struct extent *extent,
                             bool blocking, cl_int status);

static inline bool command_launches_are_watched(void)
{
    return trace_wants(TRACE_EVENT_LAUNCH) || trace_wants(TRACE_EVENT_DEVICE);
}

static inline bool command_transfers_are_watched(void)
{
    return trace_wants(TRACE_EVENT_TRANSFER) || trace_wants(TRACE_EVENT_DEVICE);
}

/* `kernel` may be NULL. Returns the event pointer to give to the driver. */
static inline cl_event *command_start_launch(struct command *command, const cl_icd_dispatch *next,
                                             cl_command_queue handle, struct kernel *kernel, EVENT_PARAMETERS)
{
    command->kernel = kernel;
    command->is_launch = true;
    command->watched = command_launches_are_watched();
    return command->watched ? command_watch(command, next, handle, false, EVENT_ARGUMENTS) : event;
}

/* Also tells the kernel's record. `name` is for a launch without one. Returns `status`. */
static inline cl_int command_end_launch(struct command *command, const char *name, struct launch_shape shape,
                                        cl_int status)
{
    if (command->watched)
        command_record_launch(command, name, &shape, status);
    else if (command->kernel && status == CL_SUCCESS)
        kernel_launched(command->kernel, shape.work_dim, shape.offset, shape.global, shape.local);
    return status;
}

/* Returns the event pointer to give to the driver. */
static inline cl_event *command_start_transfer(struct command *command, const cl_icd_dispatch *next,
                                               cl_command_queue handle, bool blocking, EVENT_PARAMETERS)
{
    command->kernel = NULL;
    command->is_launch = false;
    command->watched = command_transfers_are_watched();
    return command->watched ? command_watch(command, next, handle, blocking, EVENT_ARGUMENTS) : event;
}

/* Returns `status`. */
static inline cl_int command_end_transfer(struct command *command, const char *kind, struct extent extent,
                                          bool blocking, cl_int status)
{
    /* A copy, so that the compiler fills it only on this path. */
    if (command->watched)
        command_record_transfer(command, kind,
                                &(struct extent){extent.bytes, extent.region, extent.image, extent.count,
                                                 extent.memories, extent.sizes, extent.host},
                                blocking, status);
    if (blocking)
        carrier_after_wait();
    return status;
}

/* These stand for the OpenCL functions of the same names. */
cl_int command_launch(const cl_icd_dispatch *next, cl_command_queue queue, cl_kernel kernel, cl_uint work_dim,
                      const size_t *offset, const size_t *global, const size_t *local, EVENT_PARAMETERS);
cl_int command_task(const cl_icd_dispatch *next, cl_command_queue queue, cl_kernel kernel, EVENT_PARAMETERS);
cl_int command_finish(const cl_icd_dispatch *next, cl_command_queue handle);
cl_int command_flush(const cl_icd_dispatch *next, cl_command_queue handle);
cl_int command_wait_for_events(const cl_icd_dispatch *next, cl_uint count, const cl_event *events);
