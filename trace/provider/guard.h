/* Runs code that reads memory which may not be there, such as the frames above a fiber's first one. */
#pragma once

#include <stdbool.h>

/* One thread at a time holds the guard. A fork waits for it, so that no child inherits our signal handler, or
 * a lock of the dynamic linker's. */
void guard_take(void);
void guard_drop(void);
/* With the guard held. False if `read` was ended by a bad address, so it must not allocate or take a lock. */
bool guard_run(void (*read)(void *data), void *data);
