/* Each step of each path is a name in a folder. A step is unchanged if its file's change time is, or else its
 * folder's. But a folder's time also moves when a log is made there, and a time does not move at all while
 * the file system's clock is still in the tick, or the second, of the last change. So inotify is asked too.
 * Its silence counts only on a local file system. Where neither has an answer, the watch is unsure. */
#include "scan/watch.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/sandbox.h"
#include "scan/table.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The kernel's limit on the symbolic links in one path. */
#define LINK_LIMIT 40
/* Set with F_SETSIG, and never raised. It tells our descriptor from one that the application has opened under
 * the same number, after closing ours. */
#define OUR_MARK SIGSTKFLT
/* The longest wait for the file system's clock to move on. */
#define PATIENCE (25 * MILLISECOND)

#define FOLDER_EVENTS (IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_MOVE_SELF)
#define FILE_EVENTS (IN_OPEN | IN_MODIFY | IN_CLOSE_WRITE)

/* All zero if nothing is there. */
struct look {
    uint64_t device;
    uint64_t inode;
    uint64_t changed;
    mode_t type;
};

/* Its key is its path, which leads through no symbolic link. */
struct step {
    struct step *folder; /* NULL where a path starts */
    struct look before;
    struct look after;
    /* For a file, or a folder that a path goes on from: whether inotify was asked, and its number or -1. */
    bool listened;
    int number;
    bool known;
    /* A path that is not busy leads through it. */
    bool timed;
    struct step *next;
};

/* One candidate. Those for one name follow each other. */
struct expectation {
    const struct step *includer; /* NULL for the source */
    const struct step *file;
    bool is_first;
};

struct watch {
    /* inotify and the table of mounts, or -1. */
    int fd;
    int mounts;
    struct table steps;
    struct step *newest;
    struct buffer expectations;
    /* Masks of events. The key is a step's number, and for a name that came or went in a folder that name. */
    struct table events;
    bool lost_events;
    bool mounts_changed;
    bool minds_permissions;
    /* A change to a file after the start has at least this time, unless that is rounded. */
    uint64_t started;
    unsigned chdirs;
    struct buffer scratch;
};

/* A child of vfork shares our memory but has a working directory of its own, so its calls do not count. */
static _Atomic pid_t watching_process;
static atomic_uint chdirs;
void (*watch_wants_chdirs)(void);

void watch_note_chdir(void)
{
    if (watching_process && watching_process == getpid())
        chdirs++;
}

void watch_list(struct buffer *list, enum watch_item item, struct span path)
{
    char *room = buffer_extend(list, path.size + 2);
    if (room) {
        room[0] = (char)item;
        memcpy(room + 1, path.data, path.size);
        room[path.size + 1] = '\0';
    }
}

static struct look look_at(const struct step *step)
{
    struct stat status;
    if (lstat(table_key(step).data, &status) != 0)
        return (struct look){0};
    return (struct look){status.st_dev, status.st_ino, clock_from_timespec(status.st_ctim),
                         status.st_mode & S_IFMT};
}

static struct step *add_step(struct watch *watch, struct step *folder, struct span path)
{
    struct step *step = table_add(&watch->steps, path, sizeof *step);
    if (step && !step->known) {
        *step = (struct step){
            .folder = folder, .before = look_at(step), .number = -1, .known = true, .next = watch->newest};
        watch->newest = step;
    }
    return step;
}

static struct step *start_of(struct watch *watch, const char *path)
{
    return add_step(watch, NULL, span_of_text(*path == '/' ? "/." : "."));
}

static void listen_to(struct watch *watch, struct step *step, uint32_t events)
{
    if (!step->listened && watch->fd >= 0)
        step->number = inotify_add_watch(watch->fd, table_key(step).data, events);
    step->listened = true;
}

static struct step *step_into(struct watch *watch, struct step *folder, struct span name)
{
    listen_to(watch, folder, FOLDER_EVENTS);
    buffer_truncate(&watch->scratch, 0);
    buffer_add_span(&watch->scratch, table_key(folder));
    buffer_add(&watch->scratch, "/", 1);
    buffer_add_span(&watch->scratch, name);
    return add_step(watch, folder, buffer_span(&watch->scratch));
}

/* Goes along a path as the kernel does. Returns the regular file at its end, or NULL. */
static struct step *follow(struct watch *watch, struct span rest, bool timed)
{
    struct buffer after_link = {0};
    struct step *at = start_of(watch, rest.data), *file = NULL;
    unsigned links = 0;
    for (struct span name; at && span_split(&rest, "/", &name);) {
        struct step *step = span_is(name, ".") ? at : step_into(watch, at, name);
        if (!step)
            break;
        at->timed |= timed;
        step->timed |= timed;
        if (S_ISDIR(step->before.type)) {
            at = step;
            continue;
        }
        file = S_ISREG(step->before.type) ? step : NULL;
        if (!S_ISLNK(step->before.type) || ++links > LINK_LIMIT)
            break;
        struct buffer target = {0};
        ssize_t size =
            buffer_extend(&target, PATH_MAX) ? readlink(table_key(step).data, target.data, PATH_MAX) : 0;
        buffer_truncate(&target, size > 0 ? (size_t)size : 0);
        buffer_add_span(&target, rest);
        watch->scratch.failed |= target.failed;
        buffer_free(&after_link);
        after_link = target;
        rest = buffer_span(&after_link);
        at = *rest.data == '/' ? start_of(watch, rest.data) : at;
    }
    buffer_free(&after_link);
    if (file)
        listen_to(watch, file, FILE_EVENTS);
    return file;
}

static void follow_list(struct watch *watch, struct span list)
{
    struct expectation next = {0};
    for (const char *at = list.data; at < list.data + list.size; at += strlen(at) + 1) {
        const struct step *file = at[1] ? follow(watch, span_of_text(at + 1), *at != WATCH_BUSY_PATH) : NULL;
        watch->minds_permissions |= *at == WATCH_PERMISSIONS;
        if (*at == WATCH_INCLUDER)
            next = (struct expectation){.includer = file, .is_first = true};
        if (*at == WATCH_CANDIDATE && file) {
            next.file = file;
            buffer_add(&watch->expectations, &next, sizeof next);
            next.is_first = false;
        }
    }
}

/* Whether inotify would have told of any change. It does not hear of those that other hosts make. */
static bool is_heard(const struct watch *watch, const struct step *step)
{
    static const uint32_t local[] = {
        0xef53 /* ext4 */,        0x58465342 /* XFS */, 0x9123683e /* Btrfs */, 0x01021994 /* tmpfs */,
        0x794c7630 /* overlay */, 0x2fc12fc1 /* ZFS */, 0xf2f52010 /* F2FS */,  0xca451a4e /* bcachefs */,
        0x858458f6 /* ramfs */,   0x4d44 /* FAT */,     0x2011bab0 /* exFAT */, 0xf15f /* eCryptfs */,
    };
    struct statfs system;
    if (step->number < 0 || watch->lost_events || statfs(table_key(step).data, &system) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(local); i++) {
        if ((uint32_t)system.f_type == local[i])
            return true;
    }
    return false;
}

/* Until when a further change could get the same time. FAT counts in steps of 2 s, and exFAT of 10 ms. */
static uint64_t end_of_tick(const struct step *step)
{
    uint64_t time = step->before.changed;
    return time + (time % SECOND == 0 ? 2 * SECOND : time % (10 * MILLISECOND) == 0 ? 10 * MILLISECOND : 0);
}

static uint64_t file_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return clock_from_timespec(now);
}

/* An application may write a header just before each build, and its time alone must then show a change. */
static void wait_for_next_tick(struct watch *watch)
{
    uint64_t now = file_clock(), until = 0, deadline = clock_now() + 2 * PATIENCE;
    for (const struct step *step = watch->newest; step; step = step->next) {
        uint64_t end = end_of_tick(step);
        if (step->timed && end >= now && end < now + PATIENCE && end > until && !is_heard(watch, step))
            until = end;
    }
    while ((watch->started = file_clock()) <= until && clock_now() < deadline)
        clock_sleep(MILLISECOND);
}

static int mark(int fd)
{
    if (fd < 0 || fcntl(fd, F_SETSIG, OUR_MARK) == 0)
        return fd;
    close(fd);
    return -1;
}

struct watch *watch_start(struct span list)
{
    KEEP_ERRNO;
    struct watch *watch = calloc(1, sizeof *watch);
    if (!watch)
        return NULL;
    if (watch_wants_chdirs)
        watch_wants_chdirs();
    watching_process = getpid();
    watch->chdirs = chdirs;
    bool may_listen = sandbox_allows_extras();
    watch->fd = may_listen ? mark(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) : -1;
    watch->mounts = may_listen ? mark(open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC)) : -1;
    follow_list(watch, list);
    wait_for_next_tick(watch);
    return watch;
}

static bool is_ours(int fd)
{
    return fd >= 0 && fcntl(fd, F_GETSIG) == OUR_MARK;
}

static struct span event_key(struct watch *watch, int number, const char *name)
{
    buffer_truncate(&watch->scratch, 0);
    buffer_add(&watch->scratch, &number, sizeof number);
    buffer_add_span(&watch->scratch, span_of_text(name));
    return buffer_span(&watch->scratch);
}

static uint32_t events_of(struct watch *watch, const struct step *step, const char *name)
{
    const uint32_t *mask = table_find(&watch->events, event_key(watch, step->number, name));
    return mask ? *mask : 0;
}

static void read_events(struct watch *watch)
{
    FILES_PATH(room);
    watch->lost_events |= !room || !is_ours(watch->fd);
    for (ssize_t size; !watch->lost_events && (size = read(watch->fd, room, PATH_MAX)) > 0;) {
        const struct inotify_event *event;
        for (const char *at = room; at < room + size; at += sizeof *event + event->len) {
            event = (const struct inotify_event *)at;
            watch->lost_events |= (event->mask & (IN_Q_OVERFLOW | IN_IGNORED)) != 0;
            uint32_t *mask = table_add(
                &watch->events, event_key(watch, event->wd, event->len ? event->name : ""), sizeof *mask);
            if (mask)
                *mask |= event->mask;
        }
    }
}

static bool time_proves_no_change(const struct watch *watch, const struct step *step)
{
    return step->before.changed == step->after.changed &&
           (end_of_tick(step) < watch->started || step->before.changed > clock_wall());
}

/* Given that there was no event: for a file its content, and for a folder its names and permissions. */
static bool has_kept_its_content(const struct watch *watch, const struct step *step)
{
    return time_proves_no_change(watch, step) || is_heard(watch, step);
}

static bool is_unchanged(struct watch *watch, const struct step *step)
{
    const struct look *before = &step->before, *after = &step->after;
    const struct step *folder = step->folder;
    const char *path = table_key(step).data;
    bool is_folder = S_ISDIR(before->type);
    if (before->device != after->device || before->inode != after->inode ||
        (!is_folder && before->changed != after->changed) || events_of(watch, step, "") & ~IN_OPEN ||
        (folder && events_of(watch, folder, strrchr(path, '/') + 1)))
        return false;
    if (!step->timed)
        return true;
    bool content_counts = is_folder ? watch->minds_permissions : S_ISREG(before->type);
    if (content_counts && !has_kept_its_content(watch, step))
        return false;
    if (!folder)
        return *path == '/' || watch->chdirs == chdirs;
    /* Renaming a file or a folder changes its own time too. */
    return (before->type && time_proves_no_change(watch, step)) || has_kept_its_content(watch, folder);
}

bool watch_is_quiet(struct watch *watch)
{
    KEEP_ERRNO;
    for (struct step *step = watch->newest; step; step = step->next)
        step->after = look_at(step);
    read_events(watch);
    /* The application may have entered a sandbox since the start. */
    if (watch->fd >= 0 || watch->mounts >= 0) {
        bool allowed = sandbox_allows_extras();
        watch->lost_events |= !allowed;
        watch->mounts_changed |=
            allowed && is_ours(watch->mounts) && poll(&(struct pollfd){watch->mounts, POLLPRI, 0}, 1, 0) != 0;
    }
    bool quiet = !watch->mounts_changed;
    for (const struct step *step = watch->newest; step && quiet; step = step->next)
        quiet = is_unchanged(watch, step);
    return quiet && !watch->steps.failed && !watch->events.failed && !watch->scratch.failed &&
           !watch->expectations.failed;
}

const char *watch_find_unopened(struct watch *watch)
{
    KEEP_ERRNO;
    const struct expectation *all = (const struct expectation *)watch->expectations.data;
    size_t count = watch->expectations.size / sizeof *all;
    read_events(watch);
    for (size_t first = 0, at = 0; first < count; first = at) {
        bool met = all[first].includer && !(events_of(watch, all[first].includer, "") & IN_OPEN);
        for (; at < count && (at == first || !all[at].is_first); at++)
            met |= all[at].file->number < 0 || events_of(watch, all[at].file, "") & IN_OPEN;
        if (!met)
            return table_key(all[first].file).data;
    }
    return NULL;
}

static void *close_ours(void *number)
{
    int fd = (int)(intptr_t)number;
    if (is_ours(fd))
        close(fd);
    return NULL;
}

/* Closing it blocks for some ten milliseconds, while the kernel retires the watches. */
static void close_in_background(int fd)
{
    void *number = (void *)(intptr_t)fd;
    sigset_t all, old;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    if (pthread_create(&thread, NULL, close_ours, number) == 0)
        pthread_detach(thread);
    else
        close_ours(number);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}

void watch_end(struct watch *watch)
{
    KEEP_ERRNO;
    NO_CANCELLATION;
    if (!watch)
        return;
    if (is_ours(watch->fd))
        close_in_background(watch->fd);
    if (is_ours(watch->mounts))
        close(watch->mounts);
    buffer_free(&watch->expectations);
    table_free(&watch->steps);
    table_free(&watch->events);
    buffer_free(&watch->scratch);
    free(watch);
}
