/* Whether inline assembly could read a file, through a directive that escapes or macros put together. */
#pragma once

#include "scan/lexer.h"
#include "scan/notes.h"

/* `after` stands behind the keyword `asm`. */
void assembly_note_keyword(struct notes *notes, struct lexer after);
/* Any string literal, with its quotes and without splices. */
void assembly_note_string(struct notes *notes, struct span literal);
/* Call once every text has been read. */
void assembly_check(struct notes *notes);
