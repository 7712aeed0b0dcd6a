/* Tells whether some paths led to the same files, or to none, all the time that a compiler ran. A second scan
 * cannot: it misses a change that was undone. Other files may come and go in the same folders. */
#pragma once

#include "base/bytes.h"

enum watch_item {
    WATCH_PATH = 1,
    /* A path in a folder where the driver keeps writing, so that the folder's time says nothing. */
    WATCH_BUSY_PATH,
    /* If the compiler opens this file, it must open one of the candidates that follow. Empty: the source. */
    WATCH_INCLUDER,
    WATCH_CANDIDATE,
    /* Has no path. The compile could succeed even if a folder's permissions hid a file for a while. */
    WATCH_PERMISSIONS,
};

struct watch;

/* Appends to a list for watch_start. Two lists can be joined. */
void watch_list(struct buffer *list, enum watch_item item, struct span path);
/* NULL without memory. It may sleep for a tick of the clock, if a file has only just been written. */
struct watch *watch_start(struct span list);
/* True if nothing on the way along any of the paths has changed since the start; false if unsure. */
bool watch_is_quiet(struct watch *watch);
/* The path of a candidate, if neither it nor another for its name has been seen to be opened; or NULL. */
const char *watch_find_unopened(struct watch *watch);
/* Takes NULL too. */
void watch_end(struct watch *watch);
/* Call before each change of the working directory. It is safe in a signal handler and after vfork. */
void watch_note_chdir(void);
/* If set, each watch calls this as it starts, so that those changes are noted from then on. */
extern void (*watch_wants_chdirs)(void);
