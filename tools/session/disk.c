#include "tools/session/disk.h"

#include "base/clock.h"
#include "base/files.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/inotify.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PROBE_BYTES (64 << 10)
/* In bytes a nanosecond. */
#define FASTEST_FILLING 2
#define LONGEST_PAUSE (5 * SECOND)
#define INDEX_MAGIC 0xc1f1dcc1

struct disk {
    char *folder;
    /* The folder that LTTng makes in it. */
    char *streams;
    uint64_t margin;
    int probe;
    /* Tells of closed files. Without it (a user gets only so many), the free room is all that is watched. */
    int inotify;
    uint64_t next_look;
};

/* LTTng lists each stream's whole packets in index/STREAM.idx, in big-endian numbers. */
struct index_header {
    uint32_t magic;
    uint32_t major;
    uint32_t minor;
    uint32_t entry_size;
};

/* How each entry begins. */
struct index_entry {
    uint64_t offset;
    uint64_t packet_bits;
};

uint64_t disk_room(const char *folder)
{
    struct statvfs status;
    if (statvfs(folder, &status) != 0 || !status.f_blocks)
        return UINT64_MAX;
    return (uint64_t)status.f_bavail * status.f_frsize;
}

static void watch_tree(const char *path, const char *name, void *disk)
{
    if (inotify_add_watch(((struct disk *)disk)->inotify, path, IN_ONLYDIR | IN_CREATE | IN_CLOSE_WRITE) >= 0)
        files_each(path, watch_tree, disk);
}

struct disk *disk_watch(const char *folder, uint64_t margin, int probe)
{
    struct disk *disk = g_new(struct disk, 1);
    *disk = (struct disk){
        .folder = g_strdup(folder),
        .streams = g_build_filename(folder, "ust", NULL),
        .margin = margin,
        .probe = probe,
        .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
    };
    g_mkdir_with_parents(disk->streams, 0770);
    watch_tree(disk->streams, NULL, disk);
    return disk;
}

static bool a_file_was_closed(struct disk *disk)
{
    char events[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
    uint32_t seen = 0;
    for (ssize_t size; (size = read(disk->inotify, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *event = (const void *)at;
            seen |= event->mask;
            at += sizeof *event + event->len;
        }
    }
    if (seen & IN_ISDIR)
        watch_tree(disk->streams, NULL, disk);
    return seen & IN_CLOSE_WRITE;
}

/* Only a write shows a quota. */
static bool is_full(const struct disk *disk)
{
    int error = posix_fallocate(disk->probe, 0, PROBE_BYTES);
    return error == ENOSPC || error == EDQUOT;
}

/* Asks seldom while there is much room: the file system may be a server's, with thousands of ranks asking. */
static bool is_nearly_full(struct disk *disk)
{
    if (clock_now() < disk->next_look)
        return false;
    uint64_t room = disk_room(disk->folder);
    if (room < disk->margin)
        return true;
    disk->next_look = clock_now() + MIN((room - disk->margin) / FASTEST_FILLING, LONGEST_PAUSE);
    return false;
}

enum gap disk_check(struct disk *disk)
{
    if (is_nearly_full(disk))
        return GAP_DISK_FULL;
    if (a_file_was_closed(disk))
        return is_full(disk) ? GAP_DISK_FULL : GAP_WRITING_FAILED;
    return GAP_NONE;
}

/* Drops the entries of packets that the stream does not hold whole, and returns where the others end. */
static off_t mend_index(int index, off_t stream_size)
{
    struct index_header header;
    struct index_entry entry;
    if (pread(index, &header, sizeof header, 0) != sizeof header)
        return 0;
    off_t first = sizeof header, step = be32toh(header.entry_size);
    if (be32toh(header.magic) != INDEX_MAGIC || step < (off_t)sizeof entry)
        return stream_size;
    off_t count = (lseek(index, 0, SEEK_END) - first) / step;
    for (; count > 0 && pread(index, &entry, sizeof entry, first + (count - 1) * step) == sizeof entry;
         count--) {
        off_t end = (off_t)(be64toh(entry.offset) + be64toh(entry.packet_bits) / 8);
        if (end <= stream_size)
            return ftruncate(index, first + count * step) == 0 ? end : stream_size;
    }
    return count == 0 ? 0 : stream_size;
}

static void mend_tree(const char *path, const char *name, void *was_cut)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return;
    if (S_ISDIR(status.st_mode)) {
        files_each(path, mend_tree, was_cut);
        return;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *index_path = g_strdup_printf("%s/index/%s.idx", folder, name);
    int index = open(index_path, O_RDWR | O_CLOEXEC);
    if (index < 0)
        return;
    off_t whole = mend_index(index, status.st_size);
    close(index);
    if (whole < status.st_size && truncate(path, whole) == 0)
        *(bool *)was_cut = true;
}

enum gap disk_mend(const struct disk *disk)
{
    bool full = is_full(disk), was_cut = false;
    files_each(disk->streams, mend_tree, &was_cut);
    return full ? GAP_DISK_FULL : was_cut ? GAP_WRITING_FAILED : GAP_NONE;
}

void disk_free(struct disk *disk)
{
    if (disk->inotify >= 0)
        close(disk->inotify);
    g_free(disk->folder);
    g_free(disk->streams);
    g_free(disk);
}
