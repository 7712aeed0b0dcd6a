/* A short history of the builds that were not hits, for `clshim explain`. Each note is sealed like an entry,
 * so one that was torn, or overwritten by another host, is skipped. */
#pragma once

#include "base/bytes.h"

void journal_add(struct span sealed_note);
/* Appends the notes, oldest first; walk them with entry_next. False, with errno, if they cannot be read. */
bool journal_read(struct buffer *notes);
void journal_clear(void);
