#include "driver/own_cache.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/sandbox.h"
#include "driver/variables.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MAX_FILE_SIZE ((size_t)64 << 20)
/* We take at most this part of what is free beyond the reserve. */
#define OUR_SHARE 8
#define RESERVED_BYTES ((uint64_t)16 << 20)
#define RESERVED_FILES 4096
/* What we add is dated back by this, so that no process takes it for something that the driver has just
 * compiled. */
#define BACKDATED (3600 * SECOND)

bool own_cache_is_off(const struct quirks *quirks)
{
    const struct quirks_own_cache *own = &quirks->own_cache;
    const char *value = own->off_switch ? environment_get(own->off_switch) : NULL;
    return value && (*value && strchr(own->off_values, *value)) != (*own->off_values == '^');
}

bool own_cache_place(const struct quirks *quirks, char top[PATH_MAX])
{
    struct buffer folder = {0};
    variables_choose_folder(quirks->own_cache.folders, &folder);
    bool named = folder.size && !folder.failed && files_path(top, "%s", folder.data);
    buffer_free(&folder);
    return named;
}

bool own_cache_name(const struct quirks *quirks, char top[PATH_MAX])
{
    return !own_cache_is_off(quirks) && own_cache_place(quirks, top);
}

bool own_cache_find(const struct quirks *quirks, char top[PATH_MAX])
{
    return own_cache_name(quirks, top) && access(top, F_OK) == 0;
}

/* For a sandbox that may forbid asking. It is slow, so it is done once. */
static bool can_write_reserve(const char *folder)
{
    static _Atomic bool could;
    static char zeros[64 << 10];
    int fd = could ? -1 : open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return could || errno != ENOSPC;
    uint64_t size = 0;
    while (size < 2 * RESERVED_BYTES && files_write(fd, (off_t)size, span_of(zeros, sizeof zeros)))
        size += sizeof zeros;
    close(fd);
    could = size == 2 * RESERVED_BYTES;
    return could;
}

/* A driver whose cache is off still works in a folder beside it. */
bool own_cache_has_room(const struct quirks *quirks, size_t size)
{
    struct statvfs disk;
    FILES_PATH(path);
    if (!own_cache_place(quirks, path))
        return true;
    for (char *slash; access(path, F_OK) != 0 && (slash = strrchr(path, '/'));)
        *slash = '\0';
    if (!sandbox_allows_extras())
        return can_write_reserve(path);
    /* A file system without a limit gives a total of zero. */
    return statvfs(path, &disk) != 0 ||
           ((!disk.f_blocks || disk.f_bavail * disk.f_frsize >= RESERVED_BYTES + OUR_SHARE * size) &&
            (!disk.f_files || disk.f_favail >= RESERVED_FILES));
}

uint64_t own_cache_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return clock_from_timespec(now);
}

struct walk {
    unsigned depth;
    void (*visit)(const char *path, void *context);
    void *context;
};

static void descend(const char *path, const char *name, void *argument)
{
    const struct walk *walk = argument;
    own_cache_each(path, walk->depth - 1, walk->visit, walk->context);
}

void own_cache_each(const char *folder, unsigned depth, void (*visit)(const char *path, void *context),
                    void *context)
{
    if (depth)
        files_each(folder, descend, &(struct walk){depth, visit, context});
    else
        visit(folder, context);
}

bool own_cache_carries(const struct quirks *quirks, struct span name)
{
    return name.size && quirks_match_any(quirks->own_cache.carried, name) && !span_contains(name, "..") &&
           !memchr(name.data, '\0', name.size);
}

bool own_cache_read(const char *top, struct span name, struct buffer *content)
{
    FILES_PATH(path);
    return files_path(path, "%s/%.*s", top, (int)name.size, name.data) &&
           files_read(path, MAX_FILE_SIZE, content);
}

/* Where the driver checks nothing, not even a power cut may leave half a file under its name. */
static bool fill(int fd, const struct quirks *quirks, struct span content)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                               {.tv_sec = (time_t)((clock_wall() - BACKDATED) / SECOND)}};
    return files_write(fd, 0, content) && (!sandbox_allows_extras() || futimens(fd, times) == 0) &&
           (quirks->own_cache.checks_files || !content.size || fdatasync(fd) == 0);
}

/* The file has no name until it is whole, so a kill leaves nothing behind. */
static bool write_unnamed(const struct quirks *quirks, const char *top, const char *path, struct span content)
{
    char name[32];
    int fd = sandbox_allows_extras() ? open(top, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0700) : -1;
    if (fd < 0)
        return false;
    snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    bool added = fill(fd, quirks, content) &&
                 (linkat(AT_FDCWD, name, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 || errno == EEXIST);
    close(fd);
    return added;
}

/* For NFS, and for a sandbox. The temporary name follows from the content, so the next try takes over what a
 * kill left. */
static bool write_named(const struct quirks *quirks, const char *path, struct span content)
{
    struct stat status;
    FILES_PATH(temporary);
    if (!files_path(temporary, "%s.%s.tmp", path, digest_text(digest_of(content)).text))
        return false;
    int fd = files_open(temporary, O_WRONLY | O_CREAT | O_NOFOLLOW, 0700, &status);
    bool written = fd >= 0 && fill(fd, quirks, content);
    bool added = fd >= 0 && close(fd) == 0 && written && rename(temporary, path) == 0;
    if (!added)
        unlink(temporary);
    return added;
}

bool own_cache_add(const struct quirks *quirks, const char *top, struct span name, struct span content)
{
    FILES_PATH(path);
    if (!own_cache_carries(quirks, name) || !files_path(path, "%s/%.*s", top, (int)name.size, name.data))
        return false;
    struct buffer there = {0};
    bool exists =
        quirks->own_cache.checks_files ? access(path, F_OK) == 0 : files_read(path, MAX_FILE_SIZE, &there);
    bool is_right = exists && (quirks->own_cache.checks_files || !(content.size + there.size) ||
                               span_equal(buffer_span(&there), content));
    buffer_free(&there);
    if (is_right)
        return true;
    return (!exists || unlink(path) == 0) && files_make_parents(path, 0700) &&
           (write_unnamed(quirks, top, path, content) || write_named(quirks, path, content));
}
