/* The remote's part of `clshim doctor`. */
#pragma once

#include "base/bytes.h"

/* Tests the key file and the server: it reads, and unless the remote is read-only it writes a small probe and
 * reads that back. Appends one line, without a newline or any secret: what is wrong and the fix, or what
 * works. True if all is well, and also if CLSHIM_REMOTE is not set. `doubts` gets the end of that line:
 * what may be wrong with a server that works. */
bool remote_check(struct buffer *message, struct buffer *doubts);
