/* Turns libbabeltrace2's messages into events. Fields are found by name, so a trace may have more of them. */
#pragma once

#include "tools/analysis/read/event.h"

#include <babeltrace2/babeltrace.h>
#include <stdbool.h>

/* With all times below this (the year 2116), no sum or difference of two overflows. */
#define LATEST_TIME (INT64_C(1) << 62)

enum decoded {
    DECODED_EVENT,
    /* Another provider's, or one that a later release added. */
    DECODED_FOREIGN,
    /* Ours, with times that no run can have produced. */
    DECODED_IMPOSSIBLE,
    /* Ours, in a format whose fields may mean something else. */
    DECODED_OTHER_VERSION,
};

/* Serves one trace: it remembers event classes by address. */
struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);
enum decoded decoder_read(struct decoder *decoder, const bt_message *message, struct event *event);
/* Whether a trace declares any clshim event. */
bool decoder_knows(const bt_trace *trace);
