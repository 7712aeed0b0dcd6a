/* libclshim-trace.so: the only code that links LTTng. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "trace/tracepoints.h"

#include "base/process.h"

#include <lttng/urcu/urcu-ust.h>
#include <lttng/ust-fork.h>
#include <pthread.h>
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

EMITTER(launch)
EMITTER(device)
EMITTER(transfer)
EMITTER(wait)
EMITTER(build)
EMITTER(kernel_create)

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
