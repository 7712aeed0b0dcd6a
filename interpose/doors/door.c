#include "doors/door.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/settings.h"
#include "doors/descriptors.h"
#include "doors/handlers.h"
#include "doors/lifetime.h"
#include "doors/ordering.h"
#include "doors/ranges.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "memory/recycling.h"
#include "trace/front.h"

#include <string.h>

static struct door doors[DOOR_COUNT];
static atomic_uint opened;
static struct lock lock;

static const int always = 1;

static void set_role(struct door *door, enum door_role role)
{
    door->detour =
        role == DOOR_HANDLES && !recycling_has_begun() ? trace.enabled[TRACE_EVENT_ERROR] : &always;
    door->role = role;
}

/* Tracing may start only now. A door keeps the address of the flag for failures, which that changes. */
static void before_context(struct door *door)
{
    KEEP_ERRNO;
    if (!door_handles(door))
        return;
    trace_start_late();
    ranges_start();
    descriptors_guard();
    for (unsigned i = 0; i < opened; i++) {
        if (doors[i].role == DOOR_HANDLES)
            set_role(&doors[i], DOOR_HANDLES);
    }
}

/* A handler, and a trace of its failure. */
#define WATCH_RETURNS(result, name, call) return trace_status(#name, call);
#define WATCH_HAS_NO(result, name, call) return call;
#define WATCH_SETS(result, name, call)                                                                       \
    cl_int own_status = CL_SUCCESS;                                                                          \
    status = status ? status : &own_status;                                                                  \
    result made = call;                                                                                      \
    if (!made || SLOT_OF(name) == SLOT_OF(clLinkProgram))                                                    \
        trace_status(#name, *status);                                                                        \
    return made;
#define DEFINE_WATCHER(extra, failure, result, name, version, parameters, arguments)                         \
    static inline result watch_##name(struct trace_caller caller, const cl_icd_dispatch *next,               \
                                      CALLS_UNWRAP parameters)                                               \
    {                                                                                                        \
        TRACE_CALLER_IS(caller);                                                                             \
        WATCH_##failure(result, name, ORDERING_OR_HANDLER(name)(next, CALLS_UNWRAP arguments))               \
    }

#define SLOT_OF(name) (offsetof(cl_icd_dispatch, name) / sizeof(void *))

CALLS_WRAPPED(DEFINE_WATCHER, )

/* Macros, so that the tests are joined into one branch. */
#define DETOUR(number) *atomic_load_explicit(&doors[number].detour, memory_order_acquire)
#define WANTED(event) *trace.enabled[TRACE_EVENT_##event]

/* A function pointer carries no context, so each door has its own copy of each function. Whatever is unusual
 * takes a detour, which keeps the usual path free of a stack frame. */
#define DEFINE_ENTRANCE(number, failure, result, name, version, parameters, arguments)                       \
    __attribute__((noinline)) static result detour_##number##_##name parameters                              \
    {                                                                                                        \
        if (!door_handles(&doors[number]))                                                                   \
            return doors[number].next.name arguments;                                                        \
        return watch_##name(TRACE_HERE, &doors[number].next, CALLS_UNWRAP arguments);                        \
    }                                                                                                        \
    __attribute__((noinline)) static result enter_##number##_##name parameters                               \
    {                                                                                                        \
        if (SLOT_OF(name) == SLOT_OF(clCreateContext) || SLOT_OF(name) == SLOT_OF(clCreateContextFromType))  \
            before_context(&doors[number]);                                                                  \
        if (__builtin_expect(DETOUR(number) | WANTED(STACK), 0))                                             \
            return detour_##number##_##name arguments;                                                       \
        return handle_##name(&doors[number].next, CALLS_UNWRAP arguments);                                   \
    }

/* The two most frequent calls go straight to the driver if their handlers would have nothing to do. */
#define DEFINE_SHORTCUTS(number)                                                                             \
    static cl_int set_##number(cl_kernel kernel, cl_uint index, size_t size, const void *value)              \
    {                                                                                                        \
        if (!(DETOUR(number) | WANTED(LAUNCH)) && arguments_set_is_routine(kernel, index, size, value))      \
            return doors[number].next.clSetKernelArg(kernel, index, size, value);                            \
        return enter_##number##_clSetKernelArg(kernel, index, size, value);                                  \
    }                                                                                                        \
    static cl_int launch_##number(cl_command_queue queue, cl_kernel kernel, cl_uint work_dim,                \
                                  const size_t *offset, const size_t *global, const size_t *local,           \
                                  EVENT_PARAMETERS)                                                          \
    {                                                                                                        \
        bool routine =                                                                                       \
            !(DETOUR(number) | WANTED(LAUNCH) | WANTED(DEVICE)) &&                                           \
            kernel_launch_is_routine(record_find_at_once(kernel), work_dim, offset, global, local);          \
        return (routine ? doors[number].next.clEnqueueNDRangeKernel                                          \
                        : detour_##number##_clEnqueueNDRangeKernel)(queue, kernel, work_dim, offset, global, \
                                                                    local, EVENT_ARGUMENTS);                 \
    }

#define SET_ENTRANCE(number, failure, result, name, version, parameters, arguments)                          \
    doors[number].entrance.name = doors[number].next.name ? enter_##number##_##name : NULL;

/* Code, not a table: a table's relocations would cost every process that loads us. */
#define DEFINE_DOOR(number)                                                                                  \
    CALLS_WRAPPED(DEFINE_ENTRANCE, number)                                                                   \
    DEFINE_SHORTCUTS(number)                                                                                 \
    static void set_entrance_##number(void)                                                                  \
    {                                                                                                        \
        CALLS_WRAPPED(SET_ENTRANCE, number)                                                                  \
        if (doors[number].next.clSetKernelArg)                                                               \
            doors[number].entrance.clSetKernelArg = set_##number;                                            \
        if (doors[number].next.clEnqueueNDRangeKernel)                                                       \
            doors[number].entrance.clEnqueueNDRangeKernel = launch_##number;                                 \
    }

#define EACH_DOOR(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define NAME_SETTER(number) set_entrance_##number,

EACH_DOOR(DEFINE_DOOR)
static void (*const set_entrance[DOOR_COUNT])(void) = {EACH_DOOR(NAME_SETTER)};

struct door *door_at(unsigned index)
{
    return index < atomic_load(&opened) ? &doors[index] : NULL;
}

struct door *door_open(const cl_icd_dispatch *next, enum door_role role)
{
    lock_take(&lock);
    unsigned index = 0;
    while (index < opened && memcmp(&doors[index].next, next, sizeof *next) != 0)
        index++;
    if (index == opened && index < DOOR_COUNT) {
        doors[index].next = *next;
        set_role(&doors[index], role);
        set_entrance[index]();
        opened++;
    }
    lock_drop(&lock);
    return door_at(index);
}

void door_decide(struct door *door)
{
    KEEP_ERRNO;
    lifetime_start();
    /* The question also makes the loader start, and load its layers. */
    bool forwards = settings.disable || (door->next.clGetExtensionFunctionAddress &&
                                         door->next.clGetExtensionFunctionAddress(DOOR_PROBE));
    set_role(door, forwards ? DOOR_FORWARDS : DOOR_HANDLES);
    if (!settings.disable)
        log_note("door %d: %s", (int)(door - doors),
                 forwards ? "forwards to one further in" : "handles its calls");
}

#define MATCH_NAME(wanted, failure, result, name, version, parameters, arguments)                            \
    if (strcmp(wanted, #name) == 0)                                                                          \
        return SLOT_OF(name);

int door_slot_of(const char *wanted)
{
    CALLS_WRAPPED(MATCH_NAME, wanted)
    return -1;
}
