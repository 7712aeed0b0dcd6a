/* The cache folder: whether it can be trusted, and how files get into it.
 *
 * Nothing about it is remembered, so it may be deleted or replaced at any moment. Names are relative
 * to it. */
#pragma once

#include "base/clock.h"
#include "base/files.h"

/* A temporary or lock file this old has lost its process. */
#define FOLDER_ORPHAN_AGE (3600 * SECOND)

enum folder_state {
    FOLDER_USABLE,
    FOLDER_MISSING, /* it is created by the first write */
    FOLDER_UNSET,   /* no setting and no home */
    FOLDER_UNSAFE,  /* it is another user's or others can write to it, and it is not named as shared */
};

/* The first time that it finds the folder unsafe, it says so on stderr. */
enum folder_state folder_check(void);
/* Appends why the folder is unsafe, as a clause, and what to do, as a sentence. */
void folder_explain_unsafe(struct buffer *cause, struct buffer *remedy);
/* Whether a file in the folder can only have been written by this user, root, or those it is shared with. */
bool folder_trusts(const struct stat *file);

/* From now on this process makes folders only inside a cache folder that exists. */
void folder_stay_removed(void);

bool folder_path(char path[PATH_MAX], const char *name);
/* Opens a file to write, creating it and the folders above it; -1 on failure, or if the folder is unsafe. */
int folder_open(const char *name, int flags, struct stat *status);
/* Reads a whole trusted file. */
bool folder_read(const char *name, size_t limit, struct buffer *out);
/* Writes under a temporary name, then renames: readers see the old file or the new one. */
bool folder_write(const char *name, struct span content);
/* Tries a file of 1 MiB, which also shows a full disk or quota. Sets errno if it fails. */
bool folder_takes_files(void);

/* Removes what killed processes left in a subfolder: files untouched for `age` nanoseconds. Returns how
 * many. */
size_t folder_sweep(const char *name, uint64_t age);

/* Locks an open file against other threads, processes and, on NFS, hosts. The lock dies with its owner. Waits
 * `patience` nanoseconds at most; errno is then EAGAIN if someone else holds it. */
bool folder_lock(int fd, uint64_t patience);
/* Unlocks explicitly, since a forked child may still hold a copy of the descriptor. */
void folder_unlock_and_close(int fd);
