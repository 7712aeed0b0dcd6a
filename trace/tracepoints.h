/* The LTTng events. LTTng includes this file several times, so it has no ordinary guard. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER clshim

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "trace/tracepoints.h"

#if !defined(CLSHIM_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define CLSHIM_TRACEPOINTS_H

#include "trace/events.h"

#include <lttng/tracepoint.h>

/* The version of the trace format. It stands in the trace's metadata, and costs nothing per event. */
#define EVENTS_VERSION "clshim:events:1"

/* clang-format off */
#define EVENT(name, fields) \
    LTTNG_UST_TRACEPOINT_EVENT(clshim, name, \
        LTTNG_UST_TP_ARGS(const struct trace_##name *, e, int32_t, pid, int32_t, tid), \
        LTTNG_UST_TP_FIELDS( \
            lttng_ust_field_integer(int32_t, pid, pid) \
            lttng_ust_field_integer(int32_t, tid, tid) \
            fields)) \
    LTTNG_UST_TRACEPOINT_MODEL_EMF_URI(clshim, name, EVENTS_VERSION)

/* A list, because provider.c also writes these fields itself. */
#define LAUNCH_FIELDS(INTEGER, HEX, STRING, ARRAY) \
    INTEGER(uint64_t, seq, e->seq) \
    STRING(kernel, e->kernel) \
    HEX(uint64_t, queue, (uintptr_t)e->queue) \
    HEX(uint64_t, device, (uintptr_t)e->device) \
    INTEGER(uint32_t, work_dim, e->work_dim) \
    ARRAY(uint64_t, global, e->global, 3) \
    ARRAY(uint64_t, local, e->local, 3) \
    INTEGER(uint64_t, host_ns, e->host_ns) \
    INTEGER(uint64_t, shim_ns, e->shim_ns) \
    INTEGER(uint32_t, args_set, e->args.set) \
    INTEGER(uint32_t, args_unchanged, e->args.unchanged) \
    INTEGER(uint64_t, args_bytes, e->args.bytes) \
    INTEGER(uint64_t, args_ns, e->args.ns) \
    INTEGER(uint8_t, first, e->first) \
    INTEGER(int32_t, status, e->status)

EVENT(launch, LAUNCH_FIELDS(lttng_ust_field_integer, lttng_ust_field_integer_hex, lttng_ust_field_string,
                            lttng_ust_field_array))

EVENT(device,
    lttng_ust_field_integer(uint64_t, seq, e->seq)
    lttng_ust_field_integer(uint64_t, queued, e->queued)
    lttng_ust_field_integer(uint64_t, submit, e->submit)
    lttng_ust_field_integer(uint64_t, start, e->start)
    lttng_ust_field_integer(uint64_t, end, e->end)
    lttng_ust_field_integer(uint32_t, untimed, e->untimed))

EVENT(transfer,
    lttng_ust_field_integer(uint64_t, seq, e->seq)
    lttng_ust_field_string(kind, e->kind)
    lttng_ust_field_integer_hex(uint64_t, queue, (uintptr_t)e->queue)
    lttng_ust_field_integer_hex(uint64_t, device, (uintptr_t)e->device)
    lttng_ust_field_integer(uint64_t, bytes, e->bytes)
    lttng_ust_field_integer(uint8_t, blocking, e->blocking)
    lttng_ust_field_integer(uint64_t, host_ns, e->host_ns)
    lttng_ust_field_integer(int32_t, status, e->status))

EVENT(wait,
    lttng_ust_field_string(kind, e->kind)
    lttng_ust_field_integer_hex(uint64_t, queue, (uintptr_t)e->queue)
    lttng_ust_field_integer(uint64_t, host_ns, e->host_ns))

EVENT(build,
    lttng_ust_field_string(step, e->step)
    lttng_ust_field_string(outcome, e->outcome)
    lttng_ust_field_string(reason, e->reason)
    lttng_ust_field_string(key, e->key)
    lttng_ust_field_integer_hex(uint64_t, request, e->request)
    lttng_ust_field_integer(uint64_t, host_ns, e->host_ns)
    lttng_ust_field_integer(uint64_t, saved_ns, e->saved_ns))

EVENT(kernel_create,
    lttng_ust_field_string(kernel, e->kernel)
    lttng_ust_field_integer(uint8_t, recycled, e->recycled)
    lttng_ust_field_integer(uint64_t, host_ns, e->host_ns))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
