#include "trace/front.h"

#include "base/digest.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/sandbox.h"
#include "trace/daemon.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_OPTIONS 1024

static const int never;
/* A door reads these before the shim has started. */
struct trace_provider trace = {.enabled = {[0 ... TRACE_EVENT_COUNT - 1] = &never}};
THREAD_LOCAL struct trace_caller trace_caller;
THREAD_LOCAL uint64_t trace_last_seq;
/* A build overwrites what an earlier program at its address left. */
struct handle_map trace_programs;
enum trace_mode trace_present_mode = TRACE_OFF;
static atomic_bool is_pending;
static _Atomic(const struct trace_provider *) loaded;

static void silence(void)
{
    for (int event = 0; event < TRACE_EVENT_COUNT; event++)
        trace.enabled[event] = &never;
    trace_present_mode = TRACE_OFF;
}

static void tell_of_fork(void)
{
    silence();
    daemon_tell(DAEMON_FORKED);
}

static uint64_t launch_after_fork(const struct trace_launch *event)
{
    tell_of_fork();
    return 0;
}

static void transfer_after_fork(const struct trace_transfer *event)
{
    tell_of_fork();
}

static void build_after_fork(const struct trace_build *event)
{
    tell_of_fork();
}

/* A forked child records nothing. If it goes on to use OpenCL, `clshim trace` must say that it is missing. */
static void after_fork(void)
{
    static const int always = 1;
    bool recorded = *trace.enabled[TRACE_EVENT_LAUNCH];
    silence();
    if (!recorded)
        return;
    trace.launch = launch_after_fork;
    trace.transfer = transfer_after_fork;
    trace.build = build_after_fork;
    trace.enabled[TRACE_EVENT_LAUNCH] = trace.enabled[TRACE_EVENT_TRANSFER] = &always;
    trace.enabled[TRACE_EVENT_BUILD] = &always;
}

/* LTTng's constructor waits 3 s for a frozen daemon, and takes another limit only from the environment. */
static void *open_with_short_timeout(const char *path)
{
    static char timeout[] = "LTTNG_UST_REGISTER_TIMEOUT=350";
    /* Never freed: another thread may be reading it. */
    static char **lent;
    char **original = environ;
    if (!environment_slot("LTTNG_UST_REGISTER_TIMEOUT"))
        lent = environment_with((char *[]){timeout, NULL});
    if (lent)
        environ = lent;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (lent && environ == lent)
        environ = original;
    return library;
}

static const struct trace_provider *load_provider(void)
{
    static const char *const files[] = {TRACE_PROVIDER_FILES};
    FILES_PATH(path);
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!process_find_sibling("lib", files[i], path))
            continue;
        any = true;
        void *library = open_with_short_timeout(path);
        const struct trace_provider *provider = library ? dlsym(library, TRACE_PROVIDER_SYMBOL) : NULL;
        if (provider)
            return provider;
        const char *why = dlerror();
        log_note("trace: off, unless another provider loads: %s", why);
    }
    if (!any)
        log_note("trace: off: no %s beside %s", files[0], process_own_path());
    return NULL;
}

static struct trace_caller present_caller(void)
{
    return trace_caller;
}

static void load(void)
{
    if (settings.disable || settings.trace == TRACE_OFF)
        return;
    if (settings.trace == TRACE_AUTO && !daemon_is_listening()) {
        log_note("trace: off: no LTTng session daemon");
        return;
    }
    /* LTTng makes sockets. */
    if (!sandbox_allows_extras()) {
        log_warning("process %d is not recorded: its seccomp filter may kill it for LTTng's calls", getpid());
        return;
    }
    int32_t pid = daemon_join_recording();
    if (!pid)
        return;
    const struct trace_provider *provider = load_provider();
    if (!provider) {
        daemon_tell(DAEMON_NO_PROVIDER);
        return;
    }
    provider->start(pid, present_caller);
    daemon_tell(*provider->enabled[TRACE_EVENT_LAUNCH] ? DAEMON_REGISTERED : DAEMON_NOT_REGISTERED);
    /* Other threads may be making calls, so the emitters are in place before any event is wanted. */
    memcpy(&trace.start, &provider->start, sizeof trace - offsetof(struct trace_provider, start));
    for (int event = 0; event < TRACE_EVENT_COUNT; event++)
        __atomic_store_n(&trace.enabled[event], provider->enabled[event], __ATOMIC_RELEASE);
    trace_present_mode = settings.trace == TRACE_AUTO ? TRACE_HOST : (enum trace_mode)settings.trace;
    atomic_store(&loaded, provider);
    pthread_atfork(NULL, NULL, after_fork);
    log_note("trace: provider loaded");
}

/* Unasked, LTTng's threads wait for the first context. A process may list the devices and then enter a
 * sandbox, which it can only do with one thread. */
void trace_start(void)
{
    is_pending = settings.trace == TRACE_AUTO && !settings.disable;
    if (!is_pending)
        trace_start_late();
}

void trace_start_late(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    is_pending = false;
}

bool trace_is_pending(void)
{
    return is_pending;
}

const struct trace_provider *trace_loaded(void)
{
    return atomic_load(&loaded);
}

uint64_t trace_draw_block(void)
{
    static _Atomic uint64_t next_block;
    return atomic_fetch_add(&next_block, TRACE_SEQ_BLOCK);
}

/* Equal in every run. A link has no source, so its key serves, or else its place among such builds. */
static uint64_t choose_number(const struct trace_build *event)
{
    static _Atomic uint64_t nameless;
    uint64_t parts[] = {event->source, digest_short(event->options, strlen(event->options))};
    if (!event->source)
        parts[0] = *event->key ? digest_short(event->key, strlen(event->key)) : ++nameless;
    return digest_short(parts, sizeof parts);
}

void trace_build(const void *handle, struct trace_build *event)
{
    if (!trace_loaded())
        return;
    event->program = choose_number(event);
    if (handle)
        handle_map_add(&trace_programs, handle, (void *)(uintptr_t)event->program);
    if (!trace_wants(TRACE_EVENT_BUILD))
        return;
    char options[LONGEST_OPTIONS + 1];
    snprintf(options, sizeof options, "%s", event->options);
    struct trace_build shortened = *event;
    shortened.options = options;
    trace.build(&shortened);
}

void trace_failure(const char *call, int32_t status)
{
    KEEP_ERRNO;
    if (trace_wants(TRACE_EVENT_ERROR))
        trace.error(&(struct trace_error){call, status});
}
