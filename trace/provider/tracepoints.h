/* The LTTng events. LTTng includes this file several times, so it has no ordinary guard.
 * The macros have the names of LTTng-UST 2.12, which later releases keep. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER clshim

#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "trace/provider/tracepoints.h"

#if !defined(CLSHIM_TRACEPOINTS_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define CLSHIM_TRACEPOINTS_H

#include "trace/events.h"

#include <lttng/tracepoint.h>

/* The version of the trace format. It stands in the trace's metadata, and costs nothing per event. */
#define EVENTS_VERSION "clshim:events:1"

/* clang-format off */
#define EVENT(name, fields) \
    TRACEPOINT_EVENT(clshim, name, \
        TP_ARGS(const struct trace_##name *, e, int32_t, pid, int32_t, tid, uint32_t, origin), \
        TP_FIELDS( \
            ctf_integer(int32_t, pid, pid) \
            ctf_integer(int32_t, tid, tid) \
            fields)) \
    TRACEPOINT_MODEL_EMF_URI(clshim, name, EVENTS_VERSION)

#define ORIGIN ctf_integer_hex(uint32_t, origin, origin)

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
    INTEGER(int32_t, status, e->status) \
    HEX(uint32_t, origin, origin) \
    HEX(uint64_t, program, e->program) \
    HEX(uint64_t, event_handle, (uintptr_t)e->event_handle)

EVENT(launch, LAUNCH_FIELDS(ctf_integer, ctf_integer_hex, ctf_string, ctf_array))

EVENT(device,
    ctf_integer(uint64_t, seq, e->seq)
    ctf_integer(uint64_t, queued, e->queued)
    ctf_integer(uint64_t, submit, e->submit)
    ctf_integer(uint64_t, start, e->start)
    ctf_integer(uint64_t, end, e->end)
    ctf_integer(uint32_t, untimed, e->untimed))

EVENT(transfer,
    ctf_integer(uint64_t, seq, e->seq)
    ctf_string(kind, e->kind)
    ctf_integer_hex(uint64_t, queue, (uintptr_t)e->queue)
    ctf_integer_hex(uint64_t, device, (uintptr_t)e->device)
    ctf_integer(uint64_t, bytes, e->bytes)
    ctf_integer(uint8_t, blocking, e->blocking)
    ctf_integer(uint64_t, host_ns, e->host_ns)
    ctf_integer(int32_t, status, e->status)
    ctf_integer_hex(uint64_t, host, (uintptr_t)e->host)
    ctf_integer_hex(uint64_t, event_handle, (uintptr_t)e->event_handle)
    ORIGIN)

EVENT(wait,
    ctf_string(kind, e->kind)
    ctf_integer_hex(uint64_t, queue, (uintptr_t)e->queue)
    ctf_integer(uint64_t, host_ns, e->host_ns)
    ORIGIN)

EVENT(build,
    ctf_string(step, e->step)
    ctf_string(outcome, e->outcome)
    ctf_string(reason, e->reason)
    ctf_string(key, e->key)
    ctf_integer_hex(uint64_t, request, e->request)
    ctf_integer(uint64_t, host_ns, e->host_ns)
    ctf_integer(uint64_t, saved_ns, e->saved_ns)
    ctf_integer_hex(uint64_t, program, e->program)
    ctf_integer_hex(uint64_t, source, e->source)
    ctf_string(options, e->options)
    ORIGIN)

EVENT(kernel_create,
    ctf_string(kernel, e->kernel)
    ctf_integer(uint8_t, recycled, e->recycled)
    ctf_integer(uint64_t, host_ns, e->host_ns)
    ctf_integer_hex(uint64_t, program, e->program)
    ORIGIN)

EVENT(memory,
    ctf_string(kind, e->kind)
    ctf_integer_hex(uint64_t, handle, (uintptr_t)e->handle)
    ctf_integer(uint64_t, bytes, e->bytes)
    ctf_integer(uint8_t, released, e->released)
    ctf_integer(uint64_t, live_bytes, e->live_bytes)
    ctf_integer(uint64_t, number, e->number)
    ctf_integer(uint64_t, host_ns, e->host_ns)
    ctf_integer(uint8_t, recycled, e->recycled)
    ctf_integer(uint8_t, copied, e->copied)
    ORIGIN)

EVENT(error,
    ctf_string(call, e->call)
    ctf_integer(int32_t, status, e->status)
    ORIGIN)

TRACEPOINT_ENUM(clshim, action, TP_ENUM_VALUES(
    ctf_enum_value("push", TRACE_RANGE_PUSH)
    ctf_enum_value("pop", TRACE_RANGE_POP)
    ctf_enum_value("start", TRACE_RANGE_START)
    ctf_enum_value("end", TRACE_RANGE_END)))

EVENT(range,
    ctf_enum(clshim, action, uint32_t, action, e->action)
    ctf_string(domain, e->domain)
    ctf_string(name, e->name)
    ctf_integer(uint64_t, id, e->id)
    ctf_integer(int32_t, thread, e->thread ? e->thread : tid)
    ctf_integer(uint64_t, ago_ns, e->ago_ns))

#define STACK_FIELDS(INTEGER, HEX, STRING) \
    HEX(uint32_t, origin, origin) \
    INTEGER(uint32_t, weight, e->weight) \
    STRING(frames, e->frames) \
    STRING(script, e->script) \
    INTEGER(uint64_t, shim_ns, e->shim_ns)

EVENT(stack, STACK_FIELDS(ctf_integer, ctf_integer_hex, ctf_string))

EVENT(kernel,
    ctf_integer_hex(uint64_t, program, e->program)
    ctf_string(kernel, e->kernel)
    ctf_integer_hex(uint64_t, device, (uintptr_t)e->device)
    ctf_integer(uint64_t, max_group, e->max_group)
    ctf_integer(uint64_t, group_multiple, e->group_multiple)
    ctf_integer(uint64_t, required_group, e->required_group)
    ctf_integer(uint64_t, local_bytes, e->local_bytes)
    ctf_integer(uint64_t, private_bytes, e->private_bytes)
    ctf_integer(uint64_t, compute_units, e->compute_units)
    ctf_integer_hex(uint64_t, device_type, e->device_type))

EVENT(depends,
    ctf_integer(uint64_t, seq, e->seq)
    ctf_integer_hex(uint64_t, event_handle, (uintptr_t)e->event_handle))

EVENT(marker,
    ctf_integer(uint64_t, seq, e->seq)
    ctf_string(kind, e->kind)
    ctf_integer_hex(uint64_t, queue, (uintptr_t)e->queue)
    ctf_integer_hex(uint64_t, event_handle, (uintptr_t)e->event_handle))

EVENT(user_event,
    ctf_integer_hex(uint64_t, event_handle, (uintptr_t)e->event_handle)
    ctf_integer(int32_t, status, e->status)
    ORIGIN)

EVENT(blocking,
    ctf_string(kind, e->kind)
    ctf_integer_hex(uint64_t, queue, (uintptr_t)e->queue)
    ctf_integer(uint64_t, seq, e->seq)
    ORIGIN)

EVENT(thread,
    ctf_string(name, e->name))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
