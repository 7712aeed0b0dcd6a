/* Where released buffers wait for their next use, and how much memory they may take.
 *
 * All belong to the context that last allocated. Parked and live buffers together stay within PARKING_LEEWAY
 * of the most that were ever live: what the application asks for beyond that first pushes parked ones out. No
 * lock is held during a call to the driver. */
#pragma once

#include "memory/kind.h"

#include <stdbool.h>

#define PARKING_MAX_BYTES (INT64_C(256) << 20)
/* Without it, the few bytes of a sum's result would push out a whole vector in each round of a solver. */
#define PARKING_LEEWAY (INT64_C(64) << 10)

/* NULL if none of that kind waits. */
cl_mem parking_take(const struct buffer_kind *kind);
/* Takes over the application's last reference, unless it returns false. `limit` is for all parked bytes. */
bool parking_add(const cl_icd_dispatch *next, cl_mem handle, const struct buffer_kind *kind, uint64_t limit);
/* Takes no lock. */
bool parking_holds(cl_mem handle);

/* Call before the driver is asked for a buffer. */
void parking_make_room(cl_context context, uint64_t bytes);
/* Call when one of the application's buffers goes back to the driver. */
void parking_note_freed(cl_context context, uint64_t bytes);
/* Gives the driver all the parked buffers of a context, or with NULL of any. */
void parking_empty(cl_context context);
