#include "memory/recycling.h"

#include "base/settings.h"
#include "driver/device.h"
#include "memory/habit.h"
#include "memory/order.h"
#include "queue/command.h"
#include "store/counters.h"

/* Parked buffers take at most one part in this many of the device's memory. */
#define DEVICE_PARTS 64

atomic_bool recycling_began;

static cl_device_id only_device(const cl_icd_dispatch *next, cl_context context, cl_uint count,
                                const cl_device_id *devices)
{
    if (devices)
        return count == 1 ? devices[0] : NULL;
    cl_device_id device = NULL;
    size_t size = 0;
    if (next->clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, NULL, &size) == CL_SUCCESS &&
        size == sizeof device)
        next->clGetContextInfo(context, CL_CONTEXT_DEVICES, size, &device, NULL);
    return device;
}

cl_context recycling_add_context(const cl_icd_dispatch *next, cl_context context,
                                 const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices)
{
    if (!context || !settings.buffers)
        return context;
    KEEP_ERRNO;
    /* Any other property shares the context with another API, or is unknown. */
    while (properties && *properties == CL_CONTEXT_PLATFORM)
        properties += 2;
    cl_device_id handle = properties && *properties ? NULL : only_device(next, context, count, devices);
    const struct device *device = handle ? device_describe(next, handle) : NULL;
    bool suits = device && habit_least_size(device->quirks) && !device->before_1_2 &&
                 next->clEnqueueFillBuffer && next->clEnqueueBarrierWithWaitList;
    cl_ulong memory = 0;
    if (suits)
        next->clGetDeviceInfo(handle, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL);
    if (memory)
        allocation_follow_always();
    order_add_context(next, context, memory ? &(struct order_device){device->quirks, memory} : NULL);
    return context;
}

/* The event of the last piece, or NULL on failure. */
static cl_event clear(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem handle, size_t size,
                      size_t piece)
{
    static const cl_uint zero;
    cl_event cleared = NULL;
    cl_int status = CL_SUCCESS;
    for (size_t done = 0, bytes; done < size && status == CL_SUCCESS; done += bytes) {
        bytes = piece && piece < size - done ? piece : size - done;
        /* Filling by single bytes is slow, so it is left to the last three. */
        bytes -= bytes > sizeof zero ? bytes % sizeof zero : 0;
        struct command command;
        cl_event *event = command_start_transfer(&command, next, queue, false, 0, NULL,
                                                 done + bytes == size ? &cleared : NULL);
        status = next->clEnqueueFillBuffer(queue, handle, &zero, bytes % sizeof zero ? 1 : sizeof zero, done,
                                           bytes, 0, NULL, event);
        command_end_transfer(&command, "clear", (struct extent){.bytes = bytes}, false, status);
    }
    return status == CL_SUCCESS ? cleared : NULL;
}

static cl_mem take_cleared(const cl_icd_dispatch *next, struct order *order, const struct buffer_kind *kind)
{
    cl_command_queue queue = order_begin_clearing(order);
    if (!queue)
        return NULL;
    cl_mem handle = parking_take(kind);
    size_t piece = order_device(order)->quirks->fills_best_by;
    if (order_end_clearing(order, handle ? clear(next, queue, handle, kind->size, piece) : NULL)) {
        counters_add(COUNTER_BUFFERS_RECYCLED, 1);
        return handle;
    }
    if (handle) {
        order_close(kind->context);
        next->clReleaseMemObject(handle);
    }
    return NULL;
}

static bool is_plain(const struct buffer_kind *kind, const void *host)
{
    return !host && kind->call != BUFFER_WITH_PROPERTIES &&
           !(kind->flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)) &&
           kind->flags < 2 * CL_MEM_HOST_NO_ACCESS;
}

/* Near the device's limit, buffers that exist but were never used may yet need all that is left. */
static bool device_is_crowded(const struct order *order, uint64_t more)
{
    uint64_t half = order_device(order)->memory / 2;
    return more > half || allocation_live_bytes() + more > half;
}

cl_mem recycling_take(const cl_icd_dispatch *next, struct buffer_kind kind, const void *host,
                      struct loan *loan)
{
    KEEP_ERRNO;
    struct order *order = order_hold(kind.context);
    *loan = (struct loan){.order = order, .kind = kind};
    if (!order || device_is_crowded(order, kind.size)) {
        recycling_make_way();
        return NULL;
    }
    const struct quirks *quirks = order_device(order)->quirks;
    loan->is_plain = is_plain(&kind, host) && kind.size >= habit_least_size(quirks);
    cl_mem handle = loan->is_plain ? take_cleared(next, order, &kind) : NULL;
    loan->recycled = handle != NULL;
    loan->may_park = handle || (loan->is_plain && habit_note_new(quirks, &kind));
    if (loan->may_park && !recycling_has_begun())
        recycling_began = true;
    if (!handle)
        parking_make_room(kind.context, kind.size);
    return handle;
}

void recycling_cancel(const struct loan *loan)
{
    if (loan->order)
        order_drop(loan->order, false);
}

static bool park(const cl_icd_dispatch *next, cl_mem handle, const struct loan *loan)
{
    uint64_t share = order_device(loan->order)->memory / DEVICE_PARTS;
    if (!loan->may_park || !order_is_open(loan->order) ||
        !parking_add(next, handle, &loan->kind, share < PARKING_MAX_BYTES ? share : PARKING_MAX_BYTES))
        return false;
    /* Another thread may have closed the order, and emptied the pool, just before. */
    if (!order_is_open(loan->order))
        parking_empty(loan->kind.context);
    return true;
}

bool recycling_give_back(const cl_icd_dispatch *next, cl_mem handle, const struct loan *loan)
{
    if (!loan->order)
        return false;
    KEEP_ERRNO;
    bool pays = loan->is_plain && habit_note_release(order_device(loan->order)->quirks, &loan->kind);
    bool parked = pays && !device_is_crowded(loan->order, loan->kind.size) && park(next, handle, loan);
    if (!parked)
        parking_note_freed(loan->kind.context, loan->kind.size);
    order_drop(loan->order, loan->recycled);
    return parked;
}
