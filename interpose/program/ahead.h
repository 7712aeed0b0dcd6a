/* The application's part in compiling ahead: it notes its builds as a run, tells the worker of them once a
 * miss shows that more will follow, and takes the guesses that are ready. See docs/ahead.md. */
#pragma once

#include "program/request.h"

/* For a request that is about to be compiled. True if a helper has done that: then it fills an empty buffer
 * with the sealed entry, which the caller stores. */
bool ahead_take(const struct request *request, struct buffer *entry);
/* When a build has ended, unless the process had built the same before. */
void ahead_note_build(const struct request *request, enum outcome outcome);
/* Before the application creates a buffer. Helpers give up the GPU's memory before it could be missed. */
void ahead_note_buffer(size_t size);
