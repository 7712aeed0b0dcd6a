/* libclshim-trace.so: the only code that links LTTng. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "trace/tracepoints.h"

#include "base/process.h"

#include <lttng/urcu/urcu-ust.h>
#include <lttng/ust-fork.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* Exported for LTTng's own preload helper, but declared in no installed header. */
int lttng_ust_safe_close_fd(int fd, int (*close_fd)(int));

static int32_t pid;
static THREAD_LOCAL int32_t cached_tid;
static __thread sigset_t mask_before_fork;

static int32_t tid(void)
{
    if (!cached_tid)
        cached_tid = gettid();
    return cached_tid;
}

#define EMITTER(name)                                                                                        \
    static void emit_##name(const struct trace_##name *event)                                                \
    {                                                                                                        \
        lttng_ust_tracepoint(clshim, name, event, pid, tid());                                               \
    }

EMITTER(device)
EMITTER(transfer)
EMITTER(wait)
EMITTER(build)
EMITTER(kernel_create)

/* LTTng's generated probe makes a call into the ring buffer for each field, which for a launch is half of its
 * cost. Where fields have no padding between them, the same bytes can be laid out here and written at once.
 */
#ifdef LTTNG_UST_RING_BUFFER_NATURAL_ALIGN
#define FIELDS_ARE_PACKED false
#else
#define FIELDS_ARE_PACKED true
#endif
#define MAX_PACKED_NAME 256
#define MAX_PACKED_SIZE (sizeof(struct trace_launch) + 2 * sizeof(int32_t) + MAX_PACKED_NAME)

#define PACK_INTEGER(type, name, value) end = mempcpy(end, &(type){value}, sizeof(type));
#define PACK_STRING(name, value) end = stpcpy(end, value) + 1;
#define PACK_ARRAY(type, name, values, count) end = mempcpy(end, values, (count) * sizeof(type));

static size_t pack_launch(const struct trace_launch *e, char packed[MAX_PACKED_SIZE])
{
    char *end = packed;
    PACK_INTEGER(int32_t, pid, pid)
    PACK_INTEGER(int32_t, tid, tid())
    LAUNCH_FIELDS(PACK_INTEGER, PACK_INTEGER, PACK_STRING, PACK_ARRAY)
    return (size_t)(end - packed);
}

/* False if the session needs more than a plain record: it filters, or triggers on the event. */
static bool record_packed(struct lttng_ust_event_common *event, const char *packed, size_t size)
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

typedef void (*launch_probe)(void *data, const struct trace_launch *event, int32_t pid, int32_t tid);

static void emit_launch(const struct trace_launch *event)
{
    if (!lttng_ust_tracepoint_enabled(clshim, launch) || !LTTNG_UST_TP_RCU_LINK_TEST())
        return;
    char packed[MAX_PACKED_SIZE];
    size_t size =
        FIELDS_ARE_PACKED && strlen(event->kernel) < MAX_PACKED_NAME ? pack_launch(event, packed) : 0;
    lttng_ust_tp_rcu_read_lock();
    const struct lttng_ust_tracepoint_probe *probe =
        lttng_ust_tp_rcu_dereference(lttng_ust_tracepoint_clshim___launch.probes);
    for (; probe && probe->func; probe++) {
        launch_probe function = (launch_probe)probe->func;
        if (!size || function != lttng_ust__event_probe__clshim___launch ||
            !record_packed(probe->data, packed, size))
            function(probe->data, event, pid, tid());
    }
    lttng_ust_tp_rcu_read_unlock();
}

static void before_fork(void)
{
    lttng_ust_before_fork(&mask_before_fork);
}

static void after_fork_in_parent(void)
{
    lttng_ust_after_fork_parent(&mask_before_fork);
}

/* lttng_ust_after_fork_child would register the child with the daemon, which takes milliseconds, or seconds
 * if the daemon is frozen. The child emits nothing, so it only has to drop the locks and forget the readers
 * of the threads that it lost; otherwise it would wait for them in exit. */
static void after_fork_in_child(void)
{
    lttng_ust_after_fork_parent(&mask_before_fork);
    lttng_ust_urcu_before_fork();
    lttng_ust_urcu_after_fork_child();
}

__attribute__((constructor)) static void start(void)
{
    pid = getpid();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

#define STATE_OF(name) &lttng_ust_tracepoint_clshim___##name.state

EXPORTED const struct trace_provider provider __asm__(TRACE_PROVIDER_SYMBOL) = {
    .enabled =
        {
            [TRACE_EVENT_LAUNCH] = STATE_OF(launch),
            [TRACE_EVENT_DEVICE] = STATE_OF(device),
            [TRACE_EVENT_TRANSFER] = STATE_OF(transfer),
            [TRACE_EVENT_WAIT] = STATE_OF(wait),
            [TRACE_EVENT_BUILD] = STATE_OF(build),
            [TRACE_EVENT_KERNEL_CREATE] = STATE_OF(kernel_create),
        },
    .launch = emit_launch,
    .device = emit_device,
    .transfer = emit_transfer,
    .wait = emit_wait,
    .build = emit_build,
    .kernel_create = emit_kernel_create,
    .close_unless_owned = lttng_ust_safe_close_fd,
};
