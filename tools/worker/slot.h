/* Slots bound how many of one user's workers compile at a time, on one machine and for one cache. A slot is a
 * lock on one byte of a file, so it is free again however its holder ends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Any other `kind` is an environment, and its slots are for workers whose application has ended. */
#define SLOT_TO_COMPILE 0
/* There is only one of these, so the ranks of a parallel job share one crew. No environment is even. */
#define SLOT_TO_GUESS 2

/* False if all are taken. Otherwise the slot is held until every copy of `*fd` is closed; that is -1 where
 * the folder cannot be locked, which must not stop the work. There is a slot for every second processor, or
 * for each if someone is `waited_for`; and no more than CLSHIM_JOBS. */
bool slot_take(uint64_t kind, bool waited_for, int *fd);
