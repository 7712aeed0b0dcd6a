/* The shim's side of tracing: loads the provider when it is wanted, and says what sessions listen to. */
#pragma once

#include "base/handle_map.h"
#include "base/process.h"
#include "base/settings.h"
#include "trace/events.h"

#include <stdatomic.h>

/* The archive has one for each of LTTng-UST's two binary interfaces. */
#define TRACE_PROVIDER_FILES "libclshim-trace.so", "libclshim-trace-2.12.so"

/* Filled when the provider is loaded. Call an emitter only after trace_wants its event. */
extern struct trace_provider trace __attribute__((visibility("hidden")));
/* The doors set it for the length of each call, while a session wants stacks. */
extern THREAD_LOCAL struct trace_caller trace_caller __attribute__((visibility("hidden")));

/* Call once, at the first OpenCL call. */
void trace_start(void);
/* Call before each context is made. */
void trace_start_late(void);
/* Whether the provider may yet be loaded by trace_start_late. */
bool trace_is_pending(void);
/* The loaded provider, or NULL. Safe at any time, from any thread. */
const struct trace_provider *trace_loaded(void);

extern enum trace_mode trace_present_mode __attribute__((visibility("hidden")));

/* TRACE_OFF unless the provider is loaded; never TRACE_AUTO. */
static inline enum trace_mode trace_mode(void)
{
    return trace_present_mode;
}

extern THREAD_LOCAL uint64_t trace_last_seq __attribute__((visibility("hidden")));
uint64_t trace_draw_block(void);

/* A number for a command: unique in this process, and rising within a thread. */
static inline uint64_t trace_next_seq(void)
{
    if (trace_last_seq % TRACE_SEQ_BLOCK == 0)
        trace_last_seq = trace_draw_block();
    return ++trace_last_seq;
}

static inline bool trace_wants(enum trace_event event)
{
    return __builtin_expect(*trace.enabled[event] != 0, 0);
}

/* For the function that the application called. Threads' stacks begin beside their thread-local variables, so
 * the depth is the same on each. */
#define TRACE_HERE                                                                                           \
    ((struct trace_caller){(uintptr_t)__builtin_return_address(0),                                           \
                           (uintptr_t)&trace_caller - (uintptr_t)__builtin_frame_address(0)})

static inline struct trace_caller trace_swap_caller(struct trace_caller caller)
{
    struct trace_caller before = trace_caller;
    trace_caller = caller;
    return before;
}

static inline void trace_restore_caller(const struct trace_caller *before)
{
    trace_caller = *before;
}

/* Until the enclosing block is left. A callback may call OpenCL in turn. */
#define TRACE_CALLER_IS(caller)                                                                              \
    __attribute__((cleanup(trace_restore_caller), unused)) const struct trace_caller kept_caller =           \
        trace_swap_caller(caller)

/* The numbers that tell programs apart. They are kept while no session listens too, as one may start late. */
extern struct handle_map trace_programs __attribute__((visibility("hidden")));

/* Numbers a program after its build, and records the build. It fills in `program`. `handle` may be NULL. */
void trace_build(const void *handle, struct trace_build *event);

/* 0 if no build of it was seen. */
static inline uint64_t trace_program(const void *handle)
{
    return (uintptr_t)handle_map_find(&trace_programs, handle);
}

void trace_failure(const char *call, int32_t status);

/* Records a call if it failed. Returns `status`. */
static inline int32_t trace_status(const char *call, int32_t status)
{
    if (status != 0)
        trace_failure(call, status);
    return status;
}
