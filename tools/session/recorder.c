#include "tools/session/recorder.h"

#include "base/clock.h"
#include "tools/common/cli.h"
#include "tools/session/admission.h"
#include "tools/session/channel.h"
#include "tools/session/disk.h"
#include "tools/session/relay.h"
#include "tools/session/service.h"
#include "trace/daemon.h"

#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_MS 50
#define FLUSH_SECONDS 300
#define LARGEST_MARGIN (UINT64_C(64) << 20)

struct session {
    const struct sessiond *daemon;
    const struct recording *recording;
    const char *name;
    struct admission *admission;
    /* What watches the destination: at most one of them. */
    struct disk *disk;
    struct relay *relay;
    /* Why the trace lacks its end, if it does. */
    enum gap cut;
    bool is_stopped;
    struct logbook logbook;
};

static void tell(int line, int32_t number)
{
    send(line, &number, sizeof number, MSG_NOSIGNAL);
}

static int32_t hear(int line)
{
    int32_t number;
    return TEMP_FAILURE_RETRY(recv(line, &number, sizeof number, 0)) == sizeof number ? number : -1;
}

static bool start_to_folder(struct session *session)
{
    const struct folder *folder = session->recording->folder;
    uint64_t buffers = channel_start(session->daemon, session->name, session->recording);
    uint64_t margin = MIN(MIN(buffers, LARGEST_MARGIN), disk_room(folder->path) / 4);
    if (buffers)
        session->disk = disk_watch(folder->path, margin, session->recording->max_size, folder->logbook);
    return buffers;
}

static bool start_to_relay(struct session *session)
{
    /* Then a lost relay holds nobody up, and destroying the session reveals it. */
    if (!session->recording->lossless)
        return channel_start(session->daemon, session->name, session->recording);
    int lock = sessiond_lock(session->daemon);
    if (lock < 0)
        return false;
    session->relay = relay_watch(session->recording->relay);
    bool started = channel_start(session->daemon, session->name, session->recording);
    relay_find_connection(session->relay);
    close(lock);
    return started;
}

/* The application runs on, unrecorded. */
static void stop(struct session *session)
{
    session->is_stopped = true;
    admission_stop(session->admission);
    sessiond_command(session->daemon, SESSIOND_SECONDS, NULL, "stop", "--no-wait", session->name, NULL);
}

static void stop_if_in_trouble(struct session *session)
{
    const struct recording *recording = session->recording;
    if (session->disk)
        session->cut = disk_check(session->disk);
    else if (session->relay && relay_is_lost(session->relay))
        session->cut = GAP_WRITING_FAILED;
    if (session->cut == GAP_NONE)
        return;
    const char *place = recording->folder ? recording->folder->path : recording->relay;
    if (session->cut == GAP_MAX_SIZE)
        cli_fail("recording stops here: %s has reached %s; --max-size allows more", place,
                 cli_size(recording->max_size).text);
    else
        cli_fail("recording stops here: %s %s",
                 session->cut == GAP_DISK_FULL ? "the disk has no room left for"
                                               : "LTTng no longer writes to",
                 place);
    stop(session);
}

/* Until the other end of the line says how the run went, or dies. */
static void serve(struct session *session, int line)
{
    struct pollfd watched[] = {{admission_descriptor(session->admission), POLLIN, 0}, {line, POLLIN, 0}};
    uint64_t duration = session->recording->duration_ns, deadline = 0;
    while (poll(watched, COUNT_OF(watched), TICK_MS) >= 0 && (watched[0].revents || !watched[1].revents)) {
        admission_serve(session->admission);
        if (duration && !deadline && watched[0].revents)
            deadline = clock_now() + duration;
        if (!session->is_stopped)
            stop_if_in_trouble(session);
        if (!session->is_stopped && deadline && clock_now() > deadline)
            stop(session);
    }
    struct recorder_result result;
    if (recv(line, &result, sizeof result, 0) == sizeof result) {
        session->logbook.cpu = result.cpu;
        session->logbook.ended = session->is_stopped ? (struct ending){0} : result.ended;
    }
}

/* Returns why the trace lacks its end, or GAP_NONE. */
static enum gap destroy(const struct session *session)
{
    g_autofree char *warnings = NULL;
    enum sessiond_outcome outcome =
        sessiond_command(session->daemon, FLUSH_SECONDS, &warnings, "destroy", session->name, NULL);
    if (outcome == SESSIOND_TIMED_OUT)
        return GAP_UNFINISHED;
    if (outcome == SESSIOND_SUCCEEDED && session->recording->warn_of_loss && *warnings)
        cli_fail("LTTng says: %s", warnings);
    enum gap cut = session->disk ? disk_mend(session->disk) : GAP_NONE;
    return cut == GAP_NONE && outcome == SESSIOND_FAILED ? GAP_WRITING_FAILED : cut;
}

static void close_logbook(struct session *session, bool unused)
{
    const struct recording *recording = session->recording;
    if (session->cut != GAP_NONE) {
        session->logbook.gaps[session->cut] = 1;
        /* The disk may have no room for them. */
        json_object_clear(session->logbook.exits);
    }
    session->logbook.of_service = recording->service;
    session->logbook.ranks = recording->rank.in_job;
    session->logbook.is_rank = recording->rank.number >= 0;
    bool written = recording->folder && logbook_write(recording->folder->logbook, &session->logbook);
    if (recording->warn_of_loss || !written) {
        json_auto_t *description = logbook_describe(&session->logbook);
        logbook_say_missing(description);
    }
    if (recording->folder && unused)
        folder_release(recording->folder);
}

/* Says 0 when the session runs, and the number of processes when all is over. */
static void keep_session(const struct sessiond *daemon, const struct recording *recording, int line)
{
    g_autofree char *name = recording->rank.number < 0
                                ? g_strdup_printf("clshim-%08x", g_random_int())
                                : g_strdup_printf("rank-%d-%08x", recording->rank.number, g_random_int());
    g_autofree char *destination = recording->folder ? g_strconcat("--output=", recording->folder->path, NULL)
                                                     : g_strconcat("--set-url=", recording->relay, NULL);
    struct session session = {daemon, recording, name, .admission = admission_open(daemon, name),
                              .logbook.exits = json_object()};
    bool created = session.admission && sessiond_create_session(daemon, name, destination);
    bool started = created && (recording->folder ? start_to_folder(&session) : start_to_relay(&session));
    int32_t processes = 0;
    if (started && recording->service) {
        processes = (int32_t)service_track(recording->service, daemon, name);
        started = processes > 0;
        session.logbook.gaps[GAP_NOT_REGISTERED] = started ? recording->service->len - (guint)processes : 0;
    }
    if (started) {
        /* So that the first process finds a sign of life. */
        admission_serve(session.admission);
        tell(line, 0);
        serve(&session, line);
    }
    processes += session.admission ? (int32_t)admission_close(session.admission, &session.logbook) : 0;
    enum gap cut = created ? destroy(&session) : GAP_NONE;
    if (session.cut == GAP_NONE)
        session.cut = cut;
    /* If it did not start, the caller releases the folder. */
    close_logbook(&session, started && processes == 0);
    logbook_free(&session.logbook);
    g_clear_pointer(&session.disk, disk_free);
    g_clear_pointer(&session.relay, relay_free);
    sessiond_leave(daemon);
    tell(line, started ? processes : -1);
}

static void detach(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    int null = open("/dev/null", O_RDWR);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
}

static void lead_application_to(const struct sessiond *daemon, bool lossless)
{
    const char *outer = getenv(DAEMON_RECORDER_VARIABLE);
    g_autofree char *own = admission_path(daemon);
    g_autofree char *all = outer ? g_strconcat(outer, ":", own, NULL) : g_strdup(own);
    setenv(DAEMON_RECORDER_VARIABLE, all, 1);
    if (daemon->home)
        setenv("LTTNG_HOME", daemon->home, 1);
    /* The trace is the point of the run, and the daemon has just answered: a busy one is worth the wait. */
    setenv("LTTNG_UST_REGISTER_TIMEOUT", G_STRINGIFY(SESSIOND_SECONDS) "000", 0);
    if (lossless)
        setenv("LTTNG_UST_ALLOW_BLOCKING", "1", 1);
}

static void wait_for(const struct recorder *recorder)
{
    close(recorder->line);
    waitpid(recorder->pid, NULL, 0);
}

bool recorder_start(struct recorder *recorder, const struct recording *recording)
{
    struct sessiond daemon;
    int line[2];
    bool started = sessiond_locate(&daemon);
    if (started &&
        (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, line) != 0 || (recorder->pid = fork()) < 0)) {
        cli_fail("cannot start a process: %m");
        sessiond_leave(&daemon);
        started = false;
    }
    if (started && recorder->pid == 0) {
        close(line[0]);
        detach();
        keep_session(&daemon, recording, line[1]);
        _exit(EXIT_SUCCESS);
    }
    if (started) {
        close(line[1]);
        recorder->line = line[0];
        lead_application_to(&daemon, recording->lossless);
        started = hear(recorder->line) == 0;
        if (!started)
            wait_for(recorder);
    }
    sessiond_free(&daemon);
    return started;
}

int recorder_finish(struct recorder *recorder, struct recorder_result result)
{
    /* In case it was stopped. */
    kill(recorder->pid, SIGCONT);
    send(recorder->line, &result, sizeof result, MSG_NOSIGNAL);
    int processes = hear(recorder->line);
    wait_for(recorder);
    return processes;
}
