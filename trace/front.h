/* The shim's side of tracing: loads the provider when it is wanted, and says what sessions listen to. */
#pragma once

#include "base/settings.h"
#include "trace/events.h"

#include <stdatomic.h>

/* Filled by trace_start. Call an emitter only after trace_wants its event. */
extern struct trace_provider trace __attribute__((visibility("hidden")));

/* Call once, at the first OpenCL call. */
void trace_start(void);
/* TRACE_OFF unless the provider is loaded; never TRACE_AUTO. */
enum trace_mode trace_mode(void);
/* The loaded provider, or NULL. Safe at any time, from any thread. */
const struct trace_provider *trace_loaded(void);
/* A number for a command: unique in this process, and rising within a thread. */
uint64_t trace_next_seq(void);

static inline bool trace_wants(enum trace_event event)
{
    return __builtin_expect(__atomic_load_n(trace.enabled[event], __ATOMIC_RELAXED) != 0, 0);
}
