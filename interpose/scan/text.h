/* Reads one text for the scan: which files it names, and whether it does something that cannot be cached.
 * No text given here may be absent, and each must outlive the notes. */
#pragma once

#include "scan/notes.h"

void text_read_source(struct notes *notes, struct span text);
/* What follows -D, with a space for its "=". */
void text_read_definition(struct notes *notes, struct span text);
