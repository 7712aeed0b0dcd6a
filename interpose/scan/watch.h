/* Tells whether some paths led to the same files, or to none, all the time that a compiler ran. A second scan
 * cannot: it misses a change that was undone. Other files may come and go in the same folders. */
#pragma once

#include "base/bytes.h"

struct watch;

/* `paths` is a list of texts that each end in a NUL. NULL without memory. */
struct watch *watch_start(struct span paths);
/* True if nothing on the way along any of the paths has changed since the start; false if unsure. */
bool watch_is_quiet(struct watch *watch);
/* Takes NULL too. */
void watch_end(struct watch *watch);
/* Call before each change of the working directory. It is safe in a signal handler and after vfork. */
void watch_note_chdir(void);
