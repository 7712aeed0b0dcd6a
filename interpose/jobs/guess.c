#include "jobs/guess.h"

#include "store/counters.h"
#include "store/entry.h"
#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* The expected time comes from an entry, which may be another machine's. */
#define LONGEST_WAIT (120 * SECOND)

struct name {
    char text[48];
};

static struct name name_of(struct digest key)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "tmp/guess-%s", digest_text(key).text);
    return name;
}

bool guess_exists(struct digest key)
{
    FILES_PATH(path);
    return folder_path(path, name_of(key).text) && access(path, F_OK) == 0;
}

static bool await_helper(int fd, uint64_t patience)
{
    return folder_lock(fd, patience < LONGEST_WAIT ? patience : LONGEST_WAIT) || errno != EAGAIN;
}

enum guess_state guess_take(struct digest key, bool may_wait, uint64_t least_ns, struct buffer *entry)
{
    FILES_PATH(path);
    struct stat status;
    uint64_t expected = 0;
    int fd = folder_path(path, name_of(key).text) ? files_open(path, O_RDWR | O_NOFOLLOW, 0, &status) : -1;
    if (fd < 0)
        return GUESS_ABSENT;
    bool is_over = status.st_size != sizeof expected || read(fd, &expected, sizeof expected) < 0 ||
                   await_helper(fd, !may_wait             ? 0
                                    : expected > least_ns ? expected
                                                          : least_ns);
    folder_unlock_and_close(fd);
    if (!is_over)
        return GUESS_LATE;
    if (!folder_read(name_of(key).text, ENTRY_MAX_SIZE, entry) || entry_check(buffer_span(entry), &key) ||
        unlink(path) != 0) {
        buffer_free(entry);
        return GUESS_ABSENT;
    }
    counters_take_back(COUNTER_AHEAD_UNUSED);
    return GUESS_TAKEN;
}

int guess_begin(struct digest key, uint64_t expected_ns)
{
    struct stat status;
    int fd = folder_open(name_of(key).text, O_RDWR, &status);
    if (fd < 0 || ((size_t)status.st_size <= sizeof expected_ns && folder_lock(fd, 0) &&
                   files_write(fd, 0, span_of(&expected_ns, sizeof expected_ns))))
        return fd;
    close(fd);
    return -1;
}

bool guess_end(struct digest key, int lock, struct span entry)
{
    /* A guess counts as unused until it is taken, so the count is right however the application ends. */
    counters_add(COUNTER_AHEAD_UNUSED, entry.size > 0);
    counters_flush();
    bool written = entry.size && folder_write(name_of(key).text, entry);
    if (!written)
        guess_remove(key);
    folder_unlock_and_close(lock);
    return written;
}

void guess_remove(struct digest key)
{
    FILES_PATH(path);
    if (folder_path(path, name_of(key).text))
        unlink(path);
}
