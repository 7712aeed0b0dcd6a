/* Which buffers are worth recycling. Whether it is safe is decided elsewhere. Nothing here takes a lock. */
#pragma once

#include "driver/quirks.h"
#include "memory/kind.h"

/* The smallest buffer that pays on this driver; 0 if none does. */
size_t habit_least_size(const struct quirks *quirks);
void habit_note_release(const struct buffer_kind *kind);
/* Whether the application has released a buffer of this kind before. It may have been forgotten. */
bool habit_is_known(const struct buffer_kind *kind);
