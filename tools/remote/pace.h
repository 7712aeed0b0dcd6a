/* The time limit on one exchange with a server. Each byte that moves extends it by a microsecond. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

#define PACE_TIMEOUT (2 * SECOND)
/* How often a wait looks at the pace. */
#define PACE_STEP_MS 50

struct pace {
    int client; /* the application that waits for us and wants heartbeats, or -1 */
    uint64_t allowance;
    uint64_t started;
    uint64_t moved;
    uint64_t last_move;
    uint64_t last_heartbeat;
};

/* Starts an exchange, which may be silent for `allowance` nanoseconds. */
void pace_start(struct pace *pace, uint64_t allowance);
/* Notes more bytes, or none, and sends a heartbeat if one is due. False if time is up or the client left. */
bool pace_allows(struct pace *pace, uint64_t bytes);
/* The time since the start, less what `useful_bytes` have earned. */
uint64_t pace_delay(const struct pace *pace, uint64_t useful_bytes);
