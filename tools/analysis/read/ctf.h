/* Reads one CTF trace with libbabeltrace2, as a stream in the order of its time stamps. */
#pragma once

#include "tools/analysis/read/event.h"

#include <glib.h>
#include <stdbool.h>

/* What was in the traces beside the events that were passed on. */
struct ctf_tally {
    uint64_t foreign_traces;
    uint64_t impossible_events;
    uint64_t discarded_events;
    uint64_t discarded_packets;
    /* When the recording of the latest trace ended. */
    int64_t recorded_until;
};

typedef void ctf_visitor(void *context, const char *host, struct event *event);

/* Says, and returns false, if libbabeltrace2 lacks its plugins. Call it before the others. */
bool ctf_start(void);
/* A text to free, equal for the folders that are parts of one trace: its rotations and snapshots. */
char *ctf_identity(const char *folder);
/* Visits the clshim events in the parts of a trace. Returns NULL, or a text to free that says why it stopped
 * early. */
char *ctf_read(const GPtrArray *folders, ctf_visitor *visit, void *context, struct ctf_tally *tally);
