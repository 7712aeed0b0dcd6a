/* The built-in words whose value does not come from the text, and whether ## could make one. */
#pragma once

#include "scan/notes.h"

/* Takes note of a word that starts with an underscore. True if it is an operator that looks for a file. */
bool words_note(struct notes *notes, const char *word);
/* Whether a text has a word that starts like this one of under 32 characters, or ## could make one. It is
 * slow, as it reads all texts again. */
bool words_could_make(const struct notes *notes, const char *start);
/* Call once every text has been read. `prefix` is that of struct scan_input. */
void words_check_pasting(struct notes *notes, const char *prefix);
