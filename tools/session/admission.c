#include "tools/session/admission.h"

#include "base/clock.h"
#include "tools/common/cli.h"
#include "trace/daemon.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* The daemon registers one process at a time, and LTTng's library waits only so long for that. So a crowd
 * waits here, and this many at once have their turn. */
#define MOST_TURNS 32
/* A process that is stopped does not hold up the others for longer. */
#define LONGEST_TURN (5 * SECOND)
/* What ends the application often ends its children too, a moment later. */
#define TIME_TO_DIE (300 * MILLISECOND)
/* How late the recorder may be on a busy machine, before a process stops waiting for it. */
#define SECONDS_LATE 5
/* Far less than a report takes for a hang. */
#define EXIT_CHECK_PERIOD (250 * MILLISECOND)
/* They fit in the room that disk_mend has reserved in the logbook. */
#define MOST_EXITS 1500

struct member {
    int32_t pid;
    /* Tells it from a later process with its ID. */
    uint64_t started;
    /* Since 1970: when it was first seen to have ended, or 0. */
    uint64_t exited;
    bool tracked;
    /* While it has its turn: when that ends at the latest. */
    uint64_t turn_ends;
    enum gap gap;
};

struct caller {
    int fd;
    struct member *member;
};

struct admission {
    const struct sessiond *daemon;
    const char *session;
    char *path;
    int door;
    /* Watches the door, and the callers who have not spoken yet. */
    int epoll;
    /* By process ID. */
    GHashTable *members;
    /* Callers who wait for their turn, in order; and the members who have it. */
    GArray *waiting;
    GPtrArray *registering;
    uint64_t next_exit_check;
    /* A command to the daemon timed out. Asking again would hold up each new process for as long. */
    bool daemon_is_stuck;
    bool session_is_stopped;
};

static const enum gap gap_of_news[] = {
    [DAEMON_JOINING] = GAP_NONE,
    [DAEMON_REGISTERED] = GAP_NONE,
    [DAEMON_NO_PROVIDER] = GAP_NO_PROVIDER,
    [DAEMON_NOT_REGISTERED] = GAP_NOT_REGISTERED,
    [DAEMON_FORKED] = GAP_FORKED,
};

char *admission_path(const struct sessiond *daemon)
{
    return g_build_filename(daemon->scratch, "recorder", NULL);
}

static bool watch(const struct admission *admission, int fd)
{
    return epoll_ctl(admission->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}) == 0;
}

/* Tells the processes that wait when to expect the next sign of life. */
static void promise(const struct admission *admission, unsigned seconds)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = time(NULL) + seconds + SECONDS_LATE}};
    utimensat(AT_FDCWD, admission->path, times, 0);
}

struct admission *admission_open(const struct sessiond *daemon, const char *session)
{
    g_autofree char *path = admission_path(daemon);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    /* Each caller takes a descriptor while it waits. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    struct admission *admission = g_new(struct admission, 1);
    *admission = (struct admission){
        .daemon = daemon,
        .session = session,
        .path = g_strdup(path),
        .door = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .members = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .waiting = g_array_new(false, false, sizeof(struct caller)),
        .registering = g_ptr_array_new(),
    };
    if (bind(admission->door, (struct sockaddr *)&address, sizeof address) == 0 && chmod(path, 0666) == 0 &&
        listen(admission->door, SOMAXCONN) == 0 && watch(admission, admission->door))
        return admission;
    cli_fail("cannot listen at %s: %m", path);
    admission_close(admission, &(struct logbook){0});
    return NULL;
}

int admission_descriptor(const struct admission *admission)
{
    return admission->epoll;
}

uint64_t admission_start_of(int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *text = NULL;
    const char *after_name = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    if (!after_name)
        return 0;
    enum {
        STATE = 1,
        START_TIME = 20
    };
    g_auto(GStrv) fields = g_strsplit(after_name, " ", 0);
    return g_strv_length(fields) > START_TIME && *fields[STATE] != 'Z'
               ? strtoull(fields[START_TIME], NULL, 10)
               : 0;
}

static struct member *find_member(struct admission *admission, int32_t pid)
{
    struct member *member = g_hash_table_lookup(admission->members, GINT_TO_POINTER(pid));
    if (!member) {
        member = g_new0(struct member, 1);
        member->pid = pid;
        g_hash_table_insert(admission->members, GINT_TO_POINTER(pid), member);
    }
    return member;
}

/* Keep the first cause: a process that was not admitted then finds that it has no buffers. */
static void note_gap(const struct admission *admission, struct member *member, enum gap gap)
{
    if (member->gap == GAP_NONE && !admission->session_is_stopped)
        member->gap = gap;
}

/* Takes a caller's message. Returns whether it now waits for an answer. */
static bool hear(struct admission *admission, int fd)
{
    char message[1 + PATH_MAX] = {0};
    /* The kernel gives the ID in our PID namespace, which is the daemon's. getpid gives that in the caller's.
     */
    struct ucred peer;
    if (recv(fd, message, sizeof message - 1, 0) < 1 || (uint8_t)message[0] >= COUNT_OF(gap_of_news) ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 || peer.pid <= 0)
        return false;
    enum daemon_news news = (uint8_t)message[0];
    struct member *member = find_member(admission, peer.pid);
    note_gap(admission, member, gap_of_news[news]);
    /* With another LTTNG_HOME it may get buffers from another daemon, and never notice that we lack it. */
    if (admission->daemon->home && strcmp(message + 1, admission->daemon->home) != 0)
        note_gap(admission, member, GAP_NOT_REGISTERED);
    member->started = admission_start_of(peer.pid);
    member->turn_ends = member->exited = 0;
    if (news == DAEMON_JOINING)
        g_array_append_val(admission->waiting, ((struct caller){fd, member}));
    return news == DAEMON_JOINING;
}

static void hear_all(struct admission *admission)
{
    for (int fd; (fd = accept4(admission->door, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;) {
        if (!watch(admission, fd))
            close(fd);
    }
    struct epoll_event ready[256];
    int count = epoll_wait(admission->epoll, ready, COUNT_OF(ready), 0);
    for (int i = 0; i < count; i++) {
        int fd = ready[i].data.fd;
        if (fd == admission->door)
            continue;
        epoll_ctl(admission->epoll, EPOLL_CTL_DEL, fd, NULL);
        if (!hear(admission, fd))
            close(fd);
    }
}

static bool still_runs(const struct member *member)
{
    return member->started && admission_start_of(member->pid) == member->started;
}

static void note_exit(void *pid, void *value, void *unused)
{
    struct member *member = value;
    if (member->started && !member->exited && !still_runs(member))
        member->exited = clock_wall();
}

static guint count_free_turns(struct admission *admission)
{
    for (guint i = admission->registering->len; i-- > 0;) {
        const struct member *member = admission->registering->pdata[i];
        if (clock_now() > member->turn_ends || !still_runs(member))
            g_ptr_array_remove_index_fast(admission->registering, i);
    }
    return MOST_TURNS - admission->registering->len;
}

/* With one command, since starting it takes longer than adding a process does. */
static bool track(struct admission *admission, const struct caller *callers, size_t count)
{
    g_autoptr(GString) option = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (!callers[i].member->tracked)
            g_string_append_printf(option, "%s%d", option->len ? "," : "--vpid=", callers[i].member->pid);
    }
    if (!option->len || admission->daemon_is_stuck || admission->session_is_stopped)
        return !option->len;
    promise(admission, SESSIOND_SECONDS);
    enum sessiond_outcome outcome = sessiond_command(admission->daemon, SESSIOND_SECONDS, NULL, "track", "-u",
                                                     "-s", admission->session, option->str, NULL);
    promise(admission, 0);
    admission->daemon_is_stuck = outcome == SESSIOND_TIMED_OUT;
    return outcome == SESSIOND_SUCCEEDED;
}

static void answer(struct admission *admission, struct caller caller, bool tracked)
{
    struct member *member = caller.member;
    member->tracked |= tracked;
    if (member->tracked) {
        member->turn_ends = clock_now() + LONGEST_TURN;
        g_ptr_array_add(admission->registering, member);
    } else {
        note_gap(admission, member, GAP_NOT_ADMITTED);
    }
    int32_t pid = admission->daemon_is_stuck ? 0 : member->pid;
    send(caller.fd, &pid, sizeof pid, MSG_NOSIGNAL);
    close(caller.fd);
}

void admission_serve(struct admission *admission)
{
    promise(admission, 0);
    hear_all(admission);
    if (clock_now() > admission->next_exit_check) {
        g_hash_table_foreach(admission->members, note_exit, NULL);
        admission->next_exit_check = clock_now() + EXIT_CHECK_PERIOD;
    }
    guint turns = count_free_turns(admission), count = MIN(admission->waiting->len, turns);
    if (count == 0)
        return;
    const struct caller *callers = &g_array_index(admission->waiting, struct caller, 0);
    bool tracked = track(admission, callers, count);
    for (guint i = 0; i < count; i++)
        answer(admission, callers[i], tracked);
    g_array_remove_range(admission->waiting, 0, count);
}

void admission_stop(struct admission *admission)
{
    admission->session_is_stopped = true;
}

static bool outlives(const struct member *member, uint64_t deadline)
{
    while (still_runs(member)) {
        if (clock_now() > deadline)
            return true;
        clock_sleep(10 * MILLISECOND);
    }
    return false;
}

unsigned admission_close(struct admission *admission, struct logbook *logbook)
{
    close(admission->door);
    close(admission->epoll);
    for (guint i = 0; i < admission->waiting->len; i++)
        close(g_array_index(admission->waiting, struct caller, i).fd);
    uint64_t deadline = clock_now() + TIME_TO_DIE;
    unsigned count = g_hash_table_size(admission->members);
    GHashTableIter each;
    void *value;
    for (g_hash_table_iter_init(&each, admission->members); g_hash_table_iter_next(&each, NULL, &value);) {
        struct member *member = value;
        if (member->gap == GAP_NONE && outlives(member, deadline))
            note_gap(admission, member, GAP_OUTLIVED);
        logbook->gaps[member->gap]++;
        g_autofree char *pid = g_strdup_printf("%d", member->pid);
        if (json_object_size(logbook->exits) < MOST_EXITS)
            json_object_set_new(logbook->exits, pid,
                                json_integer((json_int_t)(member->exited ?: clock_wall())));
    }
    g_array_unref(admission->waiting);
    g_ptr_array_unref(admission->registering);
    g_hash_table_destroy(admission->members);
    g_free(admission->path);
    g_free(admission);
    return count;
}
