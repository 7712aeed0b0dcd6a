#include "tools/session/sessiond.h"

#include "base/clock.h"
#include "base/files.h"
#include "tools/common/cli.h"
#include "tools/common/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROOT_RUNDIR "/var/run/lttng"
/* LTTng's socket paths must fit 108 bytes. */
#define MAX_TEMPORARY_PATH 48
/* A daemon needs several descriptors for each CPU and session, so 1024 are too few for a node full of ranks.
 * But it starts by closing every possible one, and some containers allow a billion. */
#define DAEMON_FILES 131072
/* The kernel gives the first PID namespace this number on every machine. */
#define FIRST_PID_NAMESPACE 0xeffffffc
#define MAX_ARGUMENTS 16
#define PROBE_SECONDS 10
#define LOCK_PATIENCE (120 * SECOND)
#define STOP_PATIENCE (10 * SECOND)

struct output {
    char *out;
    char *err;
};

static void output_free(struct output *output)
{
    g_free(output->out);
    g_free(output->err);
}

/* An alarm survives exec, but not the fork that makes a daemon. */
static void limit_child(void *seconds)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(*(unsigned *)seconds);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = MIN(files.rlim_max, DAEMON_FILES);
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static enum sessiond_outcome run(const char *const arguments[], const char *home, unsigned seconds,
                                 struct output *output)
{
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "LD_PRELOAD");
    /* From 2.14 on, a daemon refuses to start with this. It is meant for applications. */
    environment = g_environ_unsetenv(environment, "LTTNG_UST_ALLOW_BLOCKING");
    g_autoptr(GError) error = NULL;
    int status;
    if (home)
        environment = g_environ_setenv(environment, "LTTNG_HOME", home, true);
    *output = (struct output){0};
    if (!g_spawn_sync("/", (char **)arguments, environment, G_SPAWN_SEARCH_PATH, limit_child, &seconds,
                      &output->out, &output->err, &status, &error)) {
        output->err = g_strdup(error->message);
        return SESSIOND_FAILED;
    }
    g_strstrip(output->err);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        return SESSIOND_TIMED_OUT;
    return status == 0 ? SESSIOND_SUCCEEDED : SESSIOND_FAILED;
}

static bool explain(enum sessiond_outcome outcome, const char *what, const struct output *output)
{
    if (outcome == SESSIOND_TIMED_OUT)
        cli_fail("LTTng's session daemon does not answer `%s`; if it is stuck, end it and try again", what);
    else if (outcome == SESSIOND_FAILED)
        cli_fail("`%s` failed: %s", what, output->err);
    return outcome == SESSIOND_SUCCEEDED;
}

enum sessiond_outcome sessiond_command(const struct sessiond *daemon, unsigned seconds, char **warnings, ...)
{
    const char *arguments[MAX_ARGUMENTS + 1] = {"lttng", "--no-sessiond"};
    va_list list;
    va_start(list, warnings);
    for (int i = 2; i < MAX_ARGUMENTS && (arguments[i] = va_arg(list, const char *)); i++)
        continue;
    va_end(list);
    struct output output;
    g_autofree char *what = g_strconcat("lttng ", arguments[2], NULL);
    enum sessiond_outcome outcome = run(arguments, daemon->scratch, seconds, &output);
    explain(outcome, what, &output);
    if (warnings)
        *warnings = g_steal_pointer(&output.err);
    output_free(&output);
    return outcome;
}

static enum sessiond_outcome list_sessions(const char *home, bool *any)
{
    struct output output;
    enum sessiond_outcome outcome = run((const char *[]){"lttng", "--no-sessiond", "--mi=xml", "list", NULL},
                                        home, PROBE_SECONDS, &output);
    *any = output.out && strstr(output.out, "<session>");
    output_free(&output);
    return outcome;
}

char *sessiond_list_applications(const struct sessiond *daemon)
{
    struct output output;
    run((const char *[]){"lttng", "--no-sessiond", "--mi=xml", "list", "-u", NULL}, daemon->scratch,
        PROBE_SECONDS, &output);
    g_free(output.err);
    return output.out;
}

static const char *temporary_folder(void)
{
    const char *folder = g_get_tmp_dir();
    bool usable = *folder == '/' && strlen(folder) <= MAX_TEMPORARY_PATH && !strchr(folder, ':') &&
                  access(folder, W_OK) == 0;
    return usable ? folder : "/tmp";
}

/* Not the user's home, which the nodes of a cluster share, while a daemon serves one node. Containers may
 * share the temporary folder too, and a daemon serves one PID namespace. */
static char *home_on_this_host(void)
{
    struct stat status;
    g_autofree char *home =
        stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != FIRST_PID_NAMESPACE
            ? g_strdup_printf("%s/clshim-%u-%jx", temporary_folder(), getuid(), (uintmax_t)status.st_ino)
            : g_strdup_printf("%s/clshim-%u", temporary_folder(), getuid());
    if ((mkdir(home, 0700) != 0 && errno != EEXIST) || lstat(home, &status) != 0)
        cli_fail("cannot create %s: %m", home);
    else if (!S_ISDIR(status.st_mode) || status.st_uid != getuid() || (status.st_mode & 077))
        cli_fail("%s is not a private folder of yours; remove it, or set LTTNG_HOME to one", home);
    else
        return g_steal_pointer(&home);
    return NULL;
}

/* Tells one daemon from a later one with the same process ID. The lock file holds that of the one we started.
 */
struct identity {
    int64_t pid;
    uint64_t started;
};

static struct identity identify(const char *rundir)
{
    g_autofree char *path = g_build_filename(rundir, "lttng-sessiond.pid", NULL);
    g_autofree char *text = NULL;
    struct stat status;
    if (stat(path, &status) != 0 || !g_file_get_contents(path, &text, NULL, NULL))
        return (struct identity){0};
    return (struct identity){strtol(text, NULL, 10), clock_from_timespec(status.st_mtim)};
}

/* Such a daemon knows our processes by other IDs than we do, or not at all. It notes the ID that it has
 * there, and its socket tells the one that it has here. */
static bool runs_in_another_namespace(const char *rundir)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/client-lttng-sessiond", rundir);
    struct ucred peer;
    int64_t noted = identify(rundir).pid;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool answers = connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                   getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0;
    close(fd);
    /* The note is read twice, since one daemon may have just given way to another. */
    return answers && noted > 0 && peer.pid != noted && identify(rundir).pid == noted;
}

static bool has_usable_daemon(const char *home)
{
    g_autofree char *rundir = g_build_filename(home, ".lttng", NULL);
    bool any;
    return list_sessions(home, &any) == SESSIOND_SUCCEEDED && !runs_in_another_namespace(rundir);
}

/* 213 for 2.13; 0 if it does not say. */
static int find_version(void)
{
    struct output output;
    run((const char *[]){"lttng", "--version", NULL}, NULL, PROBE_SECONDS, &output);
    char *dot = output.out ? strchr(output.out, '.') : NULL;
    int version =
        dot && dot > output.out ? 100 * g_ascii_digit_value(dot[-1]) + (int)strtol(dot + 1, NULL, 10) : 0;
    output_free(&output);
    return version;
}

static char *choose_home(void)
{
    const char *chosen = getenv("LTTNG_HOME"), *own = getenv("HOME");
    if (chosen && *chosen)
        return paths_absolute(chosen, NULL);
    if (own && *own == '/' && has_usable_daemon(own))
        return g_strdup(own);
    return home_on_this_host();
}

/* From 2.14 on, LTTNG_RUNDIR moves a daemon's files, and another variable leads applications there. */
static char *use_chosen_rundir(int version)
{
    const char *chosen = getenv("LTTNG_RUNDIR");
    if (version < 214 || !chosen || !*chosen)
        return NULL;
    char *rundir = paths_absolute(chosen, NULL);
    setenv("LTTNG_RUNDIR", rundir, 1);
    setenv("LTTNG_UST_APP_PATH", getenv("LTTNG_UST_CTL_PATH") ?: rundir, 0);
    return rundir;
}

bool sessiond_locate(struct sessiond *daemon)
{
    *daemon = (struct sessiond){0};
    g_autofree char *client = g_find_program_in_path("lttng");
    if (!client) {
        cli_fail("there is no `lttng` in PATH; install LTTng's tools (on Debian and Ubuntu: lttng-tools)");
        return false;
    }
    daemon->version = find_version();
    daemon->rundir = use_chosen_rundir(daemon->version);
    if (getuid() != 0 && !(daemon->home = choose_home()))
        return false;
    if (!daemon->rundir)
        daemon->rundir =
            daemon->home ? g_build_filename(daemon->home, ".lttng", NULL) : g_strdup(ROOT_RUNDIR);
    if (runs_in_another_namespace(daemon->rundir)) {
        cli_fail("the LTTng session daemon of %s runs in another PID namespace, and cannot tell our "
                 "processes from others. Run `clshim trace` in that namespace%s",
                 daemon->rundir,
                 daemon->home ? ", or set LTTNG_HOME to another folder"
                              : ", or hide that folder from this one");
        return false;
    }
    /* `lttng create` notes the current session in its home, and the user's note must stay as it is. So the
     * command gets a home of its own, with a link to the daemon. An application may change its user, and must
     * still reach the socket that we put here. */
    daemon->scratch = g_build_filename(temporary_folder(), "clshim-XXXXXX", NULL);
    char link[PATH_MAX];
    if (mkdtemp(daemon->scratch) && chmod(daemon->scratch, daemon->home ? 0700 : 0711) == 0 &&
        files_path(link, "%s/.lttng", daemon->scratch) && symlink(daemon->rundir, link) == 0)
        return true;
    cli_fail("cannot create a folder in %s: %m", temporary_folder());
    return false;
}

/* Keeps a daemon from being started twice, or stopped between another's look at it and that one's session. */
int sessiond_lock(const struct sessiond *daemon)
{
    g_autofree char *path = g_build_filename(daemon->rundir, "clshim.lock", NULL);
    g_mkdir_with_parents(daemon->rundir, daemon->home ? 0700 : 0755);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    for (uint64_t deadline = clock_now() + LOCK_PATIENCE; fd >= 0; clock_sleep(5 * MILLISECOND)) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            return fd;
        if (errno != EWOULDBLOCK || clock_now() > deadline)
            break;
    }
    cli_fail("cannot lock %s: %m", path);
    if (fd >= 0)
        close(fd);
    return -1;
}

static bool make_sure_it_runs(const struct sessiond *daemon, int lock)
{
    bool any;
    struct output output = {0};
    enum sessiond_outcome outcome = list_sessions(daemon->scratch, &any);
    if (outcome != SESSIOND_FAILED)
        return explain(outcome, "lttng list", &output);
    outcome = run((const char *[]){"lttng-sessiond", "--daemonize", "--no-kernel", NULL}, daemon->home,
                  SESSIOND_SECONDS, &output);
    if (outcome == SESSIOND_SUCCEEDED) {
        struct identity ours = identify(daemon->rundir);
        files_write(lock, 0, span_of(&ours, sizeof ours));
    } else if (list_sessions(daemon->scratch, &any) == SESSIOND_SUCCEEDED) {
        /* Somebody started one by hand at the same moment. */
        outcome = SESSIOND_SUCCEEDED;
    }
    bool running = explain(outcome, "lttng-sessiond --daemonize", &output);
    output_free(&output);
    return running;
}

bool sessiond_create_session(const struct sessiond *daemon, const char *name, const char *destination)
{
    int lock = sessiond_lock(daemon);
    if (lock < 0)
        return false;
    /* From 2.15 on the default is CTF 2, which libbabeltrace2 2.0 cannot read. */
    const char *format = daemon->version >= 215 ? "--trace-format=ctf-1.8" : NULL;
    bool created =
        make_sure_it_runs(daemon, lock) && sessiond_command(daemon, SESSIOND_SECONDS, NULL, "create", name,
                                                            destination, format, NULL) == SESSIOND_SUCCEEDED;
    close(lock);
    return created;
}

static void stop_if_ours_and_idle(const struct sessiond *daemon, int lock)
{
    struct identity ours, running = identify(daemon->rundir);
    bool any;
    if (pread(lock, &ours, sizeof ours, 0) != sizeof ours || running.pid <= 1 || ours.pid != running.pid ||
        ours.started != running.started || list_sessions(daemon->scratch, &any) != SESSIOND_SUCCEEDED || any)
        return;
    kill((pid_t)running.pid, SIGTERM);
    /* The next one can start only when this has gone. Unlike kill, the link does not count a zombie. */
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", (int)running.pid);
    for (uint64_t deadline = clock_now() + STOP_PATIENCE;
         access(program, F_OK) == 0 && clock_now() < deadline;)
        clock_sleep(2 * MILLISECOND);
}

static void remove_file(const char *path, const char *name, void *context)
{
    unlink(path);
}

void sessiond_leave(const struct sessiond *daemon)
{
    int lock = sessiond_lock(daemon);
    if (lock >= 0) {
        stop_if_ours_and_idle(daemon, lock);
        close(lock);
    }
    files_each(daemon->scratch, remove_file, NULL);
    rmdir(daemon->scratch);
}

void sessiond_free(struct sessiond *daemon)
{
    g_free(daemon->home);
    g_free(daemon->rundir);
    g_free(daemon->scratch);
}
