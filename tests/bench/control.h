/* The control's one event. LTTng includes this file several times. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER clshim_control

#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "tests/bench/control.h"

#if !defined(CONTROL_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define CONTROL_H

#include <lttng/tracepoint.h>

/* The size of clshim's event for a kernel with a name of two letters. */
#define CONTROL_BYTES 152

TRACEPOINT_EVENT(clshim_control, launch, TP_ARGS(const uint8_t *, bytes),
                 TP_FIELDS(ctf_array(uint8_t, bytes, bytes, CONTROL_BYTES)))

#endif

#include <lttng/tracepoint-event.h>
