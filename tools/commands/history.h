/* Earlier builds, from entries and from the journal, indexed to find the one that is most like a miss. */
#pragma once

#include "base/bytes.h"

#include <jansson.h>

struct history;

struct history *history_new(void);
void history_free(struct history *history);
/* Takes an entry or a note of the journal, and copies what it needs. */
void history_add(struct history *history, struct span sealed);
/* What changed since the nearest build before a note's, as phrases. That is a build of the same text or,
 * failing that, one with the same kernels; NULL if there is neither. Add all builds first. */
json_t *history_changes(struct history *history, struct span note);
