/* Reads build options for the scan: search folders, forced includes, the language and macro definitions.
 *
 * Drivers split options into words in different ways, so the result is the union of all of those ways. */
#pragma once

#include "scan/text.h"

/* Both are lists of texts that each end in a NUL. They may hold a text twice. */
struct scan_options {
    struct buffer folders;
    struct buffer definitions;
};

/* Appends to `options`. Forced includes, the language and any reason go to `notes`. */
void scan_read_options(struct scan_notes *notes, struct span text, struct scan_options *options);
