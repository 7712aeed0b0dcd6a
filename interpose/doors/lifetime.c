#include "doors/lifetime.h"

#include "base/environment.h"
#include "base/process.h"
#include "base/sandbox.h"
#include "base/settings.h"
#include "doors/announce.h"
#include "doors/descriptors.h"
#include "doors/ranges.h"
#include "driver/variables.h"
#include "jobs/remote.h"
#include "jobs/worker.h"
#include "kernel/pool.h"
#include "program/carrier.h"
#include "store/counters.h"
#include "trace/front.h"

#include <pthread.h>
#include <unistd.h>

static atomic_bool started, exiting;

/* gcc's AddressSanitizer refuses to start unless its runtime is the first library. */
const char *__asan_default_options(void);
EXPORTED UNSANITIZED const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

__attribute__((constructor)) static void on_load(void)
{
    KEEP_ERRNO;
    if (!announce_layer())
        return;
    /* Noting the seccomp filters reads a file, which other processes are spared. If a setting asks for the
     * worker, it may start under a filter that the process inherited. */
    if (environment_get("CLSHIM_REMOTE") || environment_get("CLSHIM_STORE") || environment_get("CLSHIM_JOBS"))
        sandbox_note_inherited();
    /* Later, a first process's own filter could be taken for its container's. */
    if (getpid() == 1)
        sandbox_note_start();
}

static void forget_parents_counts(void)
{
    pool_count_recycled();
    counters_forget();
}

static void start(void)
{
    /* Another library's constructor may call OpenCL before ours has run. */
    announce_layer();
    process_start();
    settings_load();
    counters_join_run();
    variables_note();
    sandbox_note_start();
    trace_start();
    descriptors_guard();
    ranges_start();
    remote_prepare();
    pthread_atfork(NULL, NULL, forget_parents_counts);
    started = true;
}

void lifetime_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    KEEP_ERRNO;
    pthread_once(&once, start);
}

static void count_recycled(void)
{
    counters_add(COUNTER_KERNELS_RECYCLED, pool_count_recycled());
}

/* Makes no OpenCL call: the driver may be gone already. */
__attribute__((destructor)) static void on_exit_or_later(void)
{
    if (!started)
        return;
    KEEP_ERRNO;
    exiting = true;
    count_recycled();
    counters_flush();
    carrier_look_at_exit();
    worker_finish();
}

void lifetime_update_counts(void)
{
    KEEP_ERRNO;
    if (exiting) {
        on_exit_or_later();
        return;
    }
    count_recycled();
    descriptors_guard();
}
