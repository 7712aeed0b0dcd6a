/* Which buffers are worth recycling. Whether it is safe is decided elsewhere. */
#pragma once

#include "driver/quirks.h"
#include "memory/kind.h"

/* The smallest buffer that pays on this driver; 0 if none does. */
size_t habit_least_size(const struct quirks *quirks);
/* For a buffer that the driver is about to make. Returns whether the application has released one of this
 * kind before. That may have been forgotten. */
bool habit_note_new(const struct quirks *quirks, const struct buffer_kind *kind);
/* Returns whether clearing such a buffer costs less than a new one. */
bool habit_note_release(const struct quirks *quirks, const struct buffer_kind *kind);
