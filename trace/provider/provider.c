/* libclshim-trace.so: the only code that links LTTng. */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "trace/provider/tracepoints.h"

#include "base/clock.h"
#include "base/process.h"
#include "trace/provider/guard.h"
#include "trace/provider/lttng.h"
#include "trace/provider/sampling.h"
#include "trace/provider/script.h"
#include "trace/provider/stack.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int32_t pid;
static struct trace_caller (*ask_for_caller)(void);
static THREAD_LOCAL int32_t cached_tid;
static THREAD_LOCAL uint32_t named_second;
static __thread sigset_t mask_before_fork;

static int32_t tid(void)
{
    if (!cached_tid)
        cached_tid = gettid();
    return cached_tid;
}

#if LTTNG_UST_IS_2_12
#define write_launch(event, origin) tracepoint(clshim, launch, event, pid, tid(), origin)
#define write_stack(event, origin) tracepoint(clshim, stack, event, pid, tid(), origin)
#else
/* LTTng's generated probe makes a call into the ring buffer for each field, and copies strings byte by byte.
 * That is half of a launch's cost, and most of a stack's. Where fields have no padding between them, the same
 * bytes can be laid out here and written at once.
 */
#ifdef LTTNG_UST_RING_BUFFER_NATURAL_ALIGN
#define FIELDS_ARE_PACKED false
#else
#define FIELDS_ARE_PACKED true
#endif
#define MAX_PACKED_NAME 256
#define MAX_PACKED_SIZE (sizeof(struct trace_launch) + 3 * sizeof(int32_t) + MAX_PACKED_NAME)

#define PACK_INTEGER(type, name, value) end = mempcpy(end, &(type){value}, sizeof(type));
#define PACK_STRING(name, value) end = mempcpy(end, value, e->kernel_size);
#define PACK_ARRAY(type, name, values, count) end = mempcpy(end, values, (count) * sizeof(type));

static size_t pack_launch(const struct trace_launch *e, uint32_t origin, char packed[MAX_PACKED_SIZE])
{
    char *end = packed;
    PACK_INTEGER(int32_t, pid, pid)
    PACK_INTEGER(int32_t, tid, tid())
    LAUNCH_FIELDS(PACK_INTEGER, PACK_INTEGER, PACK_STRING, PACK_ARRAY)
    return (size_t)(end - packed);
}

/* False if the session needs more than a plain record: it filters, or triggers on the event. */
static inline bool record_packed(struct lttng_ust_event_common *event, const char *packed, size_t size)
{
    if (event->type != LTTNG_UST_EVENT_TYPE_RECORDER || CMM_LOAD_SHARED(event->eval_filter))
        return false;
    struct lttng_ust_event_recorder *recorder = event->child;
    struct lttng_ust_channel_buffer *channel = recorder->chan;
    if (!CMM_LOAD_SHARED(channel->parent->session->active) || !CMM_LOAD_SHARED(channel->parent->enabled) ||
        !CMM_LOAD_SHARED(event->enabled))
        return true;
    struct lttng_ust_probe_ctx caller = {.struct_size = sizeof caller, .ip = __builtin_return_address(0)};
    struct lttng_ust_ring_buffer_ctx context;
    lttng_ust_ring_buffer_ctx_init(&context, recorder, size, 1, &caller);
    if (channel->ops->event_reserve(&context) >= 0) {
        channel->ops->event_write(&context, packed, size, 1);
        channel->ops->event_commit(&context);
    }
    return true;
}

/* As tracepoint(), but with the bytes laid out already, unless `size` is 0. */
#define WRITE_PACKED(name, event, origin, packed, size)                                                      \
    lttng_ust_tp_rcu_read_lock();                                                                            \
    const struct lttng_ust_tracepoint_probe *probe =                                                         \
        lttng_ust_tp_rcu_dereference(lttng_ust_tracepoint_clshim___##name.probes);                           \
    for (; probe && probe->func; probe++) {                                                                  \
        __typeof__(&lttng_ust__event_probe__clshim___##name) function = (void *)probe->func;                 \
        if (!(size) || function != lttng_ust__event_probe__clshim___##name ||                                \
            !record_packed(probe->data, packed, size))                                                       \
            function(probe->data, event, pid, tid(), origin);                                                \
    }                                                                                                        \
    lttng_ust_tp_rcu_read_unlock()

static inline void write_launch(const struct trace_launch *event, uint32_t origin)
{
    if (!lttng_ust_tracepoint_enabled(clshim, launch) || !LTTNG_UST_TP_RCU_LINK_TEST())
        return;
    char packed[MAX_PACKED_SIZE];
    size_t size =
        FIELDS_ARE_PACKED && event->kernel_size <= MAX_PACKED_NAME ? pack_launch(event, origin, packed) : 0;
    WRITE_PACKED(launch, event, origin, packed, size);
}

#define PACK_ANY_STRING(name, value) end = stpcpy(end, value) + 1;

static void write_stack(const struct trace_stack *e, uint32_t origin)
{
    if (!LTTNG_UST_TP_RCU_LINK_TEST())
        return;
    char *packed = FIELDS_ARE_PACKED
                       ? malloc(sizeof *e + 3 * sizeof(int32_t) + strlen(e->frames) + strlen(e->script))
                       : NULL,
         *end = packed;
    if (packed) {
        PACK_INTEGER(int32_t, pid, pid)
        PACK_INTEGER(int32_t, tid, tid())
        STACK_FIELDS(PACK_INTEGER, PACK_INTEGER, PACK_ANY_STRING)
    }
    WRITE_PACKED(stack, e, origin, packed, (size_t)(end - packed));
    free(packed);
}
#endif

static inline bool stacks_are_wanted(void)
{
    return ask_for_caller && tracepoint_enabled(clshim, stack);
}

/* 0 if the call has none, or no session wants stacks. */
static uint32_t origin_of(const void *subject)
{
    return stacks_are_wanted() ? sampling_origin(ask_for_caller(), subject) : 0;
}

/* Calls that differ much in size or time get origins of their own, so that a site is not charged with a share
 * of another's. */
static const void *by_magnitude(const char *kind, uint64_t amount)
{
    return (const void *)((uintptr_t)kind + ((uintptr_t)__builtin_clzll(amount | 1) / 2 << 48));
}

/* The name's address tells a kernel from its namesakes in other programs. */
static inline uint32_t origin_of_launch(const struct trace_launch *event)
{
    uint64_t items = event->global[0] * (event->global[1] ?: 1) * (event->global[2] ?: 1);
    return stacks_are_wanted() ? sampling_origin(event->caller, by_magnitude(event->kernel, items)) : 0;
}

__attribute__((noinline)) static uint64_t emit_stack(uint32_t origin, uint32_t weight)
{
    KEEP_ERRNO;
    uint64_t started = clock_now();
    char *frames = stack_describe(ask_for_caller().address, started);
    char *script = script_describe();
    struct trace_stack event = {weight, frames ? frames : "", script ? script : "", clock_now() - started};
    sampling_note(origin, &event);
    write_stack(&event, origin);
    free(frames);
    free(script);
    return clock_now() - started;
}

/* From a file, since a sandbox may forbid prctl. */
__attribute__((noinline)) static uint64_t emit_thread(uint64_t now)
{
    KEEP_ERRNO;
    NO_CANCELLATION;
    named_second = trace_second(now);
    int fd = tracepoint_enabled(clshim, thread) ? open("/proc/thread-self/comm", O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return 0;
    uint64_t started = clock_now();
    char name[32];
    ssize_t size = read(fd, name, sizeof name);
    close(fd);
    name[size > 0 ? size - 1 : 0] = '\0';
    tracepoint(clshim, thread, &(struct trace_thread){name}, pid, tid(), 0);
    return clock_now() - started;
}

/* After the call's own event, whose stamp stands for the call's return. Returns the time that it took. */
static inline uint64_t sample(uint32_t origin, uint64_t now)
{
    if (!origin)
        return 0;
    uint32_t weight = sampling_draw(origin, now);
    uint64_t took = weight ? emit_stack(origin, weight) : 0;
    return named_second == trace_second(now) ? took : took + emit_thread(now);
}

#define EMITTER(name, origin_expression)                                                                     \
    static void emit_##name(const struct trace_##name *event)                                                \
    {                                                                                                        \
        uint32_t origin = origin_expression;                                                                 \
        tracepoint(clshim, name, event, pid, tid(), origin);                                                 \
        sample(origin, origin ? clock_now() : 0);                                                            \
    }

EMITTER(device, 0)
EMITTER(range, 0)
EMITTER(kernel, 0)
EMITTER(depends, 0)
EMITTER(marker, 0)
EMITTER(transfer, origin_of(by_magnitude(event->kind, event->bytes)))
EMITTER(wait, origin_of(event->kind))
EMITTER(build, origin_of(by_magnitude(event->step, event->host_ns)))
EMITTER(kernel_create, origin_of(NULL))
EMITTER(memory, event->released ? 0 : origin_of(by_magnitude(event->kind, event->bytes)))
EMITTER(error, origin_of(event->call))
EMITTER(user_event, origin_of(NULL))
/* The wait that follows has the same kind, and must get another origin. */
EMITTER(blocking, origin_of(event->kind + 1))

static uint64_t emit_launch(const struct trace_launch *event)
{
    uint32_t origin = origin_of_launch(event);
    write_launch(event, origin);
    return sample(origin, event->returned);
}

static void before_fork(void)
{
    guard_take();
    lttng_ust_before_fork(&mask_before_fork);
}

static void after_fork_in_parent(void)
{
    lttng_ust_after_fork_parent(&mask_before_fork);
    guard_drop();
}

/* lttng_ust_after_fork_child would register the child with the daemon, which takes milliseconds, or seconds
 * if the daemon is frozen. The child emits nothing, so it only has to drop the locks and forget the readers
 * of the threads that it lost; otherwise it would wait for them in exit. */
static void after_fork_in_child(void)
{
    lttng_ust_after_fork_parent(&mask_before_fork);
    lttng_ust_urcu_before_fork();
    lttng_ust_urcu_after_fork_child();
    guard_drop();
}

__attribute__((constructor)) static void on_load(void)
{
    pid = getpid();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static void start(int32_t recorded_pid, struct trace_caller (*caller)(void))
{
    pid = recorded_pid;
    ask_for_caller = caller;
    script_start();
}

EXPORTED const struct trace_provider provider __asm__(TRACE_PROVIDER_SYMBOL) = {
    .enabled = {STATE_OF(launch), STATE_OF(device), STATE_OF(transfer), STATE_OF(wait), STATE_OF(build),
                STATE_OF(kernel_create), STATE_OF(memory), STATE_OF(error), STATE_OF(range), STATE_OF(stack),
                STATE_OF(kernel), STATE_OF(depends), STATE_OF(marker), STATE_OF(user_event),
                STATE_OF(blocking), STATE_OF(thread)},
    .start = start,
    .launch = emit_launch,
    .device = emit_device,
    .transfer = emit_transfer,
    .wait = emit_wait,
    .build = emit_build,
    .kernel_create = emit_kernel_create,
    .memory = emit_memory,
    .error = emit_error,
    .range = emit_range,
    .kernel = emit_kernel,
    .depends = emit_depends,
    .marker = emit_marker,
    .user_event = emit_user_event,
    .blocking = emit_blocking,
    .close_unless_owned = lttng_ust_safe_close_fd,
};
