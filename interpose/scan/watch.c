/* Each step of each path is a name in a folder. A step is unchanged if its file's change time is, or else its
 * folder's. But a folder's time also moves when a log or a temporary file is made there, so inotify is asked
 * which names came and went. Where it has no answer (none is to be had, or another host made the change), the
 * times decide. */
#include "scan/watch.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "scan/table.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

/* The kernel's limit on the symbolic links in one path. */
#define LINK_LIMIT 40
/* Set with F_SETSIG, and never raised. It tells our descriptor from one that the application has opened under
 * the same number, after closing ours. */
#define OUR_MARK SIGSTKFLT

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
    /* For a folder: whether a path goes on from it, and its inotify watch or -1. */
    bool entered;
    int number;
    bool known;
    struct step *next;
};

struct watch {
    int fd;
    struct table steps;
    struct step *newest;
    /* The names that came or went, each after its folder's number; and each such number alone. */
    struct table events;
    bool lost_events;
    unsigned chdirs;
    struct buffer scratch;
};

/* A child of vfork shares our memory but has a working directory of its own, so its calls do not count. */
static _Atomic pid_t watching_process;
static atomic_uint chdirs;

void watch_note_chdir(void)
{
    if (watching_process && watching_process == getpid())
        chdirs++;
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
        *step =
            (struct step){.folder = folder, .before = look_at(step), .known = true, .next = watch->newest};
        watch->newest = step;
    }
    return step;
}

static struct step *start_of(struct watch *watch, const char *path)
{
    return add_step(watch, NULL, span_of_text(*path == '/' ? "/." : "."));
}

static struct step *step_into(struct watch *watch, struct step *folder, struct span name)
{
    if (!folder->entered) {
        folder->entered = true;
        folder->number = watch->fd < 0 ? -1
                                       : inotify_add_watch(watch->fd, table_key(folder).data,
                                                           IN_CREATE | IN_DELETE | IN_MOVE);
        /* Again, so that each later change of its time has an event. */
        folder->before = look_at(folder);
    }
    buffer_truncate(&watch->scratch, 0);
    buffer_add_span(&watch->scratch, table_key(folder));
    buffer_add(&watch->scratch, "/", 1);
    buffer_add_span(&watch->scratch, name);
    return add_step(watch, folder, buffer_span(&watch->scratch));
}

/* Goes along a path as the kernel does. */
static void follow(struct watch *watch, struct span rest)
{
    struct buffer detour = {0};
    struct step *at = start_of(watch, rest.data);
    unsigned links = 0;
    for (struct span name; at && span_split(&rest, "/", &name);) {
        struct step *step = span_is(name, ".") ? at : step_into(watch, at, name);
        if (step && S_ISDIR(step->before.type)) {
            at = step;
            continue;
        }
        if (!step || !S_ISLNK(step->before.type) || ++links > LINK_LIMIT)
            break;
        struct buffer target = {0};
        ssize_t size =
            buffer_extend(&target, PATH_MAX) ? readlink(table_key(step).data, target.data, PATH_MAX) : 0;
        buffer_truncate(&target, size > 0 ? (size_t)size : 0);
        buffer_add_span(&target, rest);
        watch->scratch.failed |= target.failed;
        buffer_free(&detour);
        detour = target;
        rest = buffer_span(&detour);
        at = *rest.data == '/' ? start_of(watch, rest.data) : at;
    }
    buffer_free(&detour);
}

struct watch *watch_start(struct span paths)
{
    KEEP_ERRNO;
    struct watch *watch = calloc(1, sizeof *watch);
    if (!watch)
        return NULL;
    watching_process = getpid();
    watch->chdirs = chdirs;
    watch->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (watch->fd >= 0 && fcntl(watch->fd, F_SETSIG, OUR_MARK) != 0) {
        close(watch->fd);
        watch->fd = -1;
    }
    for (const char *at = paths.data; at < paths.data + paths.size; at += strlen(at) + 1)
        follow(watch, span_of_text(at));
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

static void read_events(struct watch *watch)
{
    FILES_PATH(room);
    watch->lost_events |= !room || !is_ours(watch->fd);
    for (ssize_t size; !watch->lost_events && (size = read(watch->fd, room, PATH_MAX)) > 0;) {
        const struct inotify_event *event;
        for (const char *at = room; at < room + size; at += sizeof *event + event->len) {
            event = (const struct inotify_event *)at;
            watch->lost_events |= (event->mask & (IN_Q_OVERFLOW | IN_IGNORED)) != 0;
            table_add(&watch->events, event_key(watch, event->wd, ""), 0);
            table_add(&watch->events, event_key(watch, event->wd, event->len ? event->name : ""), 0);
        }
    }
}

static bool is_unchanged(struct watch *watch, const struct step *step)
{
    const struct look *before = &step->before, *after = &step->after;
    const struct step *folder = step->folder;
    if (before->device != after->device || before->inode != after->inode)
        return false;
    if (!folder)
        return *table_key(step).data == '/' || watch->chdirs == chdirs;
    if (table_find(&watch->events, event_key(watch, folder->number, strrchr(table_key(step).data, '/') + 1)))
        return false;
    /* Renaming a file or a folder changes its own time too. */
    if (before->type && before->changed == after->changed)
        return true;
    if (before->type && !S_ISDIR(before->type))
        return false;
    return folder->before.changed == folder->after.changed ||
           (!watch->lost_events && table_find(&watch->events, event_key(watch, folder->number, "")));
}

bool watch_is_quiet(struct watch *watch)
{
    KEEP_ERRNO;
    for (struct step *step = watch->newest; step; step = step->next)
        step->after = look_at(step);
    read_events(watch);
    bool quiet = true;
    for (const struct step *step = watch->newest; step && quiet; step = step->next)
        quiet = is_unchanged(watch, step);
    return quiet && !watch->steps.failed && !watch->events.failed && !watch->scratch.failed;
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
    if (!watch)
        return;
    if (is_ours(watch->fd))
        close_in_background(watch->fd);
    table_free(&watch->steps);
    table_free(&watch->events);
    buffer_free(&watch->scratch);
    free(watch);
}
