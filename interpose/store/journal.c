#include "store/journal.h"

#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define CURRENT "journal"
#define PREVIOUS "journal.old"
#define ROTATE_AT ((size_t)256 << 10)
#define READ_LIMIT (64 * ROTATE_AT)

void journal_add(struct span sealed_note)
{
    FILES_PATH(current);
    FILES_PATH(previous);
    struct stat status;
    int fd = sealed_note.size < 4 * ROTATE_AT ? folder_open(CURRENT, O_WRONLY | O_APPEND, &status) : -1;
    if (fd < 0)
        return;
    files_write(fd, status.st_size, sealed_note);
    close(fd);
    if ((size_t)status.st_size > ROTATE_AT && folder_path(current, CURRENT) &&
        folder_path(previous, PREVIOUS))
        rename(current, previous);
}

static bool read_part(const char *name, struct buffer *notes)
{
    /* A file that is missing, damaged or not trusted has no notes, which is no failure. */
    errno = 0;
    return folder_read(name, READ_LIMIT, notes) || (errno != EACCES && errno != EIO);
}

bool journal_read(struct buffer *notes)
{
    return read_part(PREVIOUS, notes) && read_part(CURRENT, notes);
}

void journal_clear(void)
{
    FILES_PATH(path);
    if (folder_path(path, CURRENT))
        unlink(path);
    if (folder_path(path, PREVIOUS))
        unlink(path);
}
