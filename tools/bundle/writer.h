/* Writes a bundle as a stream, so it may go to a pipe and be larger than memory. */
#pragma once

#include "tools/bundle/format.h"

#include <stdio.h>

struct bundle_writer;

/* `secret` is NULL for a bundle that is not authenticated. */
struct bundle_writer *bundle_begin(FILE *out, const struct secret *secret);
/* False after any failure, with errno set: EFBIG past the limits of the format. */
bool bundle_add(struct bundle_writer *writer, struct span entry);
/* Frees the writer. The same result; the file is flushed but stays open. */
bool bundle_end(struct bundle_writer *writer, struct bundle_totals *totals, uint64_t *file_size);
