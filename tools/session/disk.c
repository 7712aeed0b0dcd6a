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
#define METADATA_BYTES (64 << 10)
/* In bytes a nanosecond. */
#define FASTEST_FILLING 2
#define LONGEST_PAUSE (5 * SECOND)
#define INDEX_MAGIC 0xc1f1dcc1

struct disk {
    char *folder;
    /* The folder that LTTng makes in it. */
    char *streams;
    uint64_t margin;
    uint64_t max_size;
    int probe;
    int metadata; /* -1 until LTTng has made the file */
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
    uint64_t content_bits;
    uint64_t first_time;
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

/* LTTng 2.13 deadlocks if events fill the disk before it has written the metadata. The file stays open, since
 * closing it would look like LTTng's giving up. */
static void reserve_metadata(const char *path, const char *name, void *data)
{
    struct disk *disk = data;
    if (strcmp(name, "metadata") != 0)
        files_each(path, reserve_metadata, disk);
    else if (disk->metadata < 0 && (disk->metadata = open(path, O_WRONLY | O_CLOEXEC)) >= 0)
        fallocate(disk->metadata, FALLOC_FL_KEEP_SIZE, 0, METADATA_BYTES);
}

struct disk *disk_watch(const char *folder, uint64_t margin, uint64_t max_size, int probe)
{
    struct disk *disk = g_new(struct disk, 1);
    *disk = (struct disk){
        .folder = g_strdup(folder),
        .streams = g_build_filename(folder, "ust", NULL),
        .margin = margin,
        .max_size = max_size,
        .probe = probe,
        .metadata = -1,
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

/* Unlike disk_room, trying to write also shows that a quota is used up. */
static bool probe_is_refused(const struct disk *disk)
{
    int error = posix_fallocate(disk->probe, 0, PROBE_BYTES);
    return error == ENOSPC || error == EDQUOT;
}

static void add_size(const char *path, const char *name, void *sum)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return;
    *(uint64_t *)sum += (uint64_t)status.st_size;
    if (S_ISDIR(status.st_mode))
        files_each(path, add_size, sum);
}

static uint64_t size_of_trace(const struct disk *disk)
{
    uint64_t size = 0;
    add_size(disk->folder, NULL, &size);
    return size;
}

/* Asks seldom while there is much room: the file system may be a server's, with thousands of ranks asking. */
static enum gap check_room(struct disk *disk)
{
    if (clock_now() < disk->next_look)
        return GAP_NONE;
    uint64_t room = disk_room(disk->folder), size = size_of_trace(disk);
    if (room < disk->margin)
        return GAP_DISK_FULL;
    if (size >= disk->max_size)
        return GAP_MAX_SIZE;
    uint64_t left = MIN(room - disk->margin, disk->max_size - size);
    disk->next_look = clock_now() + MIN(left / FASTEST_FILLING, LONGEST_PAUSE);
    return GAP_NONE;
}

enum gap disk_check(struct disk *disk)
{
    if (disk->metadata < 0)
        files_each(disk->streams, reserve_metadata, disk);
    enum gap gap = check_room(disk);
    if (gap != GAP_NONE)
        return gap;
    if (a_file_was_closed(disk))
        return probe_is_refused(disk) ? GAP_DISK_FULL : GAP_WRITING_FAILED;
    return GAP_NONE;
}

/* Drops the entries of packets that the stream does not hold whole, and returns where the others end. `last`
 * gets the last of those. */
static off_t mend_index(int index, off_t stream_size, struct index_entry *last)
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
        *last = entry;
        if (end <= stream_size)
            return ftruncate(index, first + count * step) == 0 ? end : stream_size;
    }
    return count == 0 ? 0 : stream_size;
}

/* The end of the stream whose last packet began last. A stream's only packet does not count. */
struct last_packet {
    char *stream;
    off_t offset;
    uint64_t first_time;
};

struct mending {
    bool was_cut;
    struct last_packet last;
};

static void mend_tree(const char *path, const char *name, void *data)
{
    struct mending *mending = data;
    struct stat status;
    if (lstat(path, &status) != 0)
        return;
    if (S_ISDIR(status.st_mode)) {
        files_each(path, mend_tree, mending);
        return;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *index_path = g_strdup_printf("%s/index/%s.idx", folder, name);
    int index = open(index_path, O_RDWR | O_CLOEXEC);
    if (index < 0)
        return;
    struct index_entry entry = {0};
    off_t whole = mend_index(index, status.st_size, &entry);
    close(index);
    if (whole < status.st_size && truncate(path, whole) == 0)
        mending->was_cut = true;
    if (whole && entry.offset && be64toh(entry.first_time) > mending->last.first_time) {
        g_free(mending->last.stream);
        mending->last =
            (struct last_packet){g_strdup(path), (off_t)be64toh(entry.offset), be64toh(entry.first_time)};
    }
}

/* What the buffers held when the session stopped may have taken the trace past its size. */
enum gap disk_mend(const struct disk *disk)
{
    enum gap gap = probe_is_refused(disk) ? GAP_DISK_FULL : GAP_NONE;
    for (bool shortened = true; shortened;) {
        struct mending mending = {0};
        files_each(disk->streams, mend_tree, &mending);
        if (gap == GAP_NONE && mending.was_cut)
            gap = GAP_WRITING_FAILED;
        shortened = mending.last.stream && size_of_trace(disk) > disk->max_size &&
                    truncate(mending.last.stream, mending.last.offset) == 0;
        if (gap == GAP_NONE && shortened)
            gap = GAP_MAX_SIZE;
        g_free(mending.last.stream);
    }
    return gap;
}

void disk_free(struct disk *disk)
{
    if (disk->inotify >= 0)
        close(disk->inotify);
    if (disk->metadata >= 0)
        close(disk->metadata);
    g_free(disk->folder);
    g_free(disk->streams);
    g_free(disk);
}
