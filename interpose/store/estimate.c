#include "store/estimate.h"

#include "base/clock.h"
#include "base/log.h"
#include "store/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "clshim-usage 1 "
#define DIGITS 20
#define LINE_SIZE (sizeof PREFIX - 1 + DIGITS + 1)
#define LOCK_PATIENCE (100 * MILLISECOND)

static int64_t parse(const char *line)
{
    bool valid = strlen(line) == LINE_SIZE && span_starts_with(span_of_text(line), PREFIX) &&
                 strspn(line + strlen(PREFIX), "0123456789") == DIGITS;
    int64_t bytes = valid ? strtoll(line + strlen(PREFIX), NULL, 10) : ESTIMATE_UNKNOWN;
    return bytes < INT64_MAX / 2 ? bytes : ESTIMATE_UNKNOWN;
}

int64_t estimate_read(void)
{
    struct buffer line = {0};
    int64_t bytes = folder_read("usage", LINE_SIZE, &line) ? parse(line.data) : ESTIMATE_UNKNOWN;
    buffer_free(&line);
    return bytes;
}

/* Adds `change` to the estimate, or to `if_unknown` when there is none. */
static void update(int64_t change, int64_t if_unknown)
{
    struct stat status;
    char line[LINE_SIZE + 1] = "";
    int fd = folder_open("usage", O_RDWR, &status);
    if (fd < 0)
        return;
    /* Without the lock an update may be lost, which the next pruning mends. */
    folder_lock(fd, LOCK_PATIENCE);
    int64_t bytes = pread(fd, line, LINE_SIZE, 0) > 0 ? parse(line) : ESTIMATE_UNKNOWN;
    bytes = bytes == ESTIMATE_UNKNOWN ? if_unknown : bytes;
    if (bytes != ESTIMATE_UNKNOWN) {
        snprintf(line, sizeof line, PREFIX "%020" PRId64 "\n", bytes + change > 0 ? bytes + change : 0);
        if (files_write(fd, 0, span_of(line, LINE_SIZE)) && (size_t)status.st_size > LINE_SIZE &&
            ftruncate(fd, LINE_SIZE) != 0)
            log_note("store: cannot mend the size estimate: %m");
    }
    folder_unlock_and_close(fd);
}

void estimate_start_if_empty(void)
{
    FILES_PATH(path);
    if (folder_path(path, "entries") && access(path, F_OK) != 0)
        update(0, 0);
}

void estimate_add(int64_t bytes)
{
    update(bytes, ESTIMATE_UNKNOWN);
}

void estimate_correct(int64_t before, uint64_t listed)
{
    /* As a difference, so that what others stored during the listing stays counted. */
    if (before == ESTIMATE_UNKNOWN)
        update((int64_t)listed, 0);
    else
        update((int64_t)listed - before, before);
}
