/* File work that is safe inside someone else's process: no descriptor outlives its call or survives exec, a
 * FIFO in a file's place does not block, and no limit raises a signal. Failures leave errno set. */
#pragma once

#include "base/bytes.h"

#include <limits.h>
#include <sys/stat.h>

char *files_new_path(void);
void files_free_path(char **path);

/* Declares room for a path that lasts until its block is left. It is on the heap, because the application's
 * thread may have a stack of only 16 KiB. It is NULL without memory, which files_path reports. */
#define FILES_PATH(name) __attribute__((cleanup(files_free_path))) char *name = files_new_path()

/* Formats a path; false if it is too long, or `path` is NULL. */
bool files_path(char path[PATH_MAX], const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Opens a regular file and describes it; -1 for any other kind (EINVAL). */
int files_open(const char *path, int flags, mode_t mode, struct stat *status);
/* Appends the rest of an open file, which is expected to hold `size` more bytes. */
bool files_read_rest(int fd, size_t size, struct buffer *out);
/* Appends a whole regular file of at most `limit` bytes (EFBIG). */
bool files_read(const char *path, size_t limit, struct buffer *out);
/* Writes everything to a regular file, starting at `offset`, which for O_APPEND is the file's size. */
bool files_write(int fd, off_t offset, struct span content);
/* Creates the missing folders that lead to `path`, but not `path` itself. */
bool files_make_parents(const char *path, mode_t mode);
/* Calls `visit` with each name in a folder but "." and "..". False if the folder cannot be read. */
bool files_each(const char *folder, void (*visit)(const char *path, const char *name, void *context),
                void *context);
