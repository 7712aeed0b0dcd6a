#include "tools/session/recorder.h"

#include "tools/common/cli.h"
#include "tools/session/sessiond.h"
#include "trace/daemon.h"

#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
/* A launch with its device times takes about 200 bytes. */
#define BEST_BUFFER (16 * MIB)
#define LEAST_BUFFER (128 * KIB)
#define HOST_BUDGET (512 * MIB)
#define SUBBUFFERS 8
#define FLUSH_SECONDS 300

/* Buffers are per CPU and live in /dev/shm, of which a container often has only 64 MiB. */
static uint64_t choose_buffer_size(unsigned recorders_here)
{
    uint64_t budget = HOST_BUDGET;
    struct statvfs shared;
    if (statvfs("/dev/shm", &shared) == 0 && shared.f_blocks)
        budget = MIN(budget, (uint64_t)shared.f_bavail * shared.f_frsize / 2);
    uint64_t share = budget / recorders_here / (uint64_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
    return CLAMP(share, LEAST_BUFFER, BEST_BUFFER);
}

static bool configure(const struct sessiond *daemon, const char *name, const struct recording *recording)
{
    uint64_t size =
        recording->buffer_size ? recording->buffer_size : choose_buffer_size(recording->recorders_here);
    uint64_t subbuffer = (uint64_t)getpagesize();
    while (subbuffer * 2 * SUBBUFFERS <= size)
        subbuffer *= 2;
    g_autofree char *sizing = g_strdup_printf("--subbuf-size=%" PRIu64, subbuffer);
    /* The buffers belong to the user and not to the process, so that a crash loses nothing. */
    return sessiond_command(daemon, SESSIOND_SECONDS, NULL, "enable-channel", "-u", "-s", name,
                            "--buffers-uid", sizing, "--num-subbuf=" G_STRINGIFY(SUBBUFFERS),
                            recording->lossless ? "--blocking-timeout=inf" : "--discard", "clshim", NULL) &&
           sessiond_command(daemon, SESSIOND_SECONDS, NULL, "enable-event", "-u", "-s", name, "-c", "clshim",
                            "clshim:*", NULL) &&
           sessiond_command(daemon, SESSIOND_SECONDS, NULL, "untrack", "-u", "-s", name, "--vpid", "--all",
                            NULL) &&
           sessiond_command(daemon, SESSIOND_SECONDS, NULL, "start", name, NULL);
}

static struct sockaddr_un door_address(const struct sessiond *daemon)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/recorder", daemon->scratch);
    return address;
}

static int open_door(const struct sessiond *daemon)
{
    struct sockaddr_un address = door_address(daemon);
    int door = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (door >= 0 && bind(door, (struct sockaddr *)&address, sizeof address) == 0 &&
        chmod(address.sun_path, 0666) == 0 && listen(door, SOMAXCONN) == 0)
        return door;
    cli_fail("cannot listen at %s: %m", address.sun_path);
    if (door >= 0)
        close(door);
    return -1;
}

/* LTTng can choose processes by ID at no cost per event, but does not follow their children. So each process
 * tells us its ID at its first OpenCL call, and waits until we hang up. */
static void admit(const struct sessiond *daemon, const char *name, int door, GHashTable *admitted)
{
    int caller = accept4(door, NULL, NULL, SOCK_CLOEXEC);
    if (caller < 0)
        return;
    int32_t pid;
    if (poll(&(struct pollfd){caller, POLLIN, 0}, 1, DAEMON_RECORDER_PATIENCE_MS) == 1 &&
        recv(caller, &pid, sizeof pid, MSG_DONTWAIT) == sizeof pid && pid > 0 &&
        g_hash_table_add(admitted, GINT_TO_POINTER(pid))) {
        g_autofree char *option = g_strdup_printf("--vpid=%d", pid);
        sessiond_command(daemon, SESSIOND_SECONDS, NULL, "track", "-u", "-s", name, option, NULL);
    }
    close(caller);
}

static int32_t admit_until_told(const struct sessiond *daemon, const char *name, int door, int line)
{
    g_autoptr(GHashTable) admitted = g_hash_table_new(NULL, NULL);
    struct pollfd watched[] = {{door, POLLIN, 0}, {line, POLLIN, 0}};
    while (poll(watched, COUNT_OF(watched), -1) > 0 && (watched[0].revents || !watched[1].revents))
        admit(daemon, name, door, admitted);
    return (int32_t)g_hash_table_size(admitted);
}

static void destroy(const struct sessiond *daemon, const char *name, bool warn_of_loss)
{
    g_autofree char *warnings = NULL;
    if (!sessiond_command(daemon, FLUSH_SECONDS, &warnings, "destroy", name, NULL))
        cli_fail("the trace may lack its end");
    else if (warn_of_loss && *warnings)
        cli_fail("LTTng says: %s", warnings);
}

/* LTTng makes this folder even if nothing comes, and the next run would take it for a trace. */
static void remove_if_empty(const char *folder)
{
    g_autofree char *streams = g_build_filename(folder, "ust", NULL);
    rmdir(streams);
}

static void tell(int line, int32_t number)
{
    send(line, &number, sizeof number, MSG_NOSIGNAL);
}

static int32_t hear(int line)
{
    int32_t number;
    return TEMP_FAILURE_RETRY(recv(line, &number, sizeof number, 0)) == sizeof number ? number : -1;
}

/* Says 0 when the session runs, and the number of processes when all is over. */
static void keep_session(const struct sessiond *daemon, const struct recording *recording, int line)
{
    g_autofree char *name = g_strdup_printf("%s-%08x", recording->label, g_random_int());
    g_autofree char *destination = recording->folder ? g_strconcat("--output=", recording->folder, NULL)
                                                     : g_strconcat("--set-url=", recording->relay, NULL);
    int door = open_door(daemon);
    int32_t processes = -1;
    bool created = door >= 0 && sessiond_create_session(daemon, name, destination);
    if (created && configure(daemon, name, recording)) {
        tell(line, 0);
        processes = admit_until_told(daemon, name, door, line);
    }
    if (door >= 0)
        close(door);
    if (created)
        destroy(daemon, name, recording->warn_of_loss);
    if (recording->folder)
        remove_if_empty(recording->folder);
    sessiond_leave(daemon);
    tell(line, processes);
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
    struct sockaddr_un address = door_address(daemon);
    setenv(DAEMON_RECORDER_VARIABLE, address.sun_path, 1);
    if (daemon->home)
        setenv("LTTNG_HOME", daemon->home, 1);
    /* Here the trace is the point of the run, and the daemon has just answered: a busy one is worth the wait.
     */
    setenv("LTTNG_UST_REGISTER_TIMEOUT", G_STRINGIFY(DAEMON_RECORDER_PATIENCE_MS), 0);
    if (lossless)
        setenv("LTTNG_UST_ALLOW_BLOCKING", "1", 1);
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
            recorder_finish(recorder);
    }
    sessiond_free(&daemon);
    return started;
}

int recorder_finish(struct recorder *recorder)
{
    shutdown(recorder->line, SHUT_WR);
    int processes = hear(recorder->line);
    close(recorder->line);
    waitpid(recorder->pid, NULL, 0);
    return processes;
}
