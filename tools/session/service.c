#include "tools/session/service.h"

#include "base/clock.h"
#include "base/files.h"
#include "tools/common/cli.h"
#include "tools/session/admission.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* LTTng's library looks for a daemon again after 5 s if it has just lost one. */
#define PATIENCE (15 * SECOND)
/* A forked child has the provider too, but never comes. */
#define PATIENCE_FOR_THE_REST SECOND

static void add_tree(GArray *pids, pid_t pid);

static void add_children(const char *task, const char *name, void *pids)
{
    g_autofree char *path = g_build_filename(task, "children", NULL), *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    for (char *rest = text; rest && *rest && *rest != '\n'; rest += strspn(rest, " "))
        add_tree(pids, (pid_t)strtol(rest, &rest, 10));
}

static void add_tree(GArray *pids, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid), *maps = NULL;
    g_autofree char *tasks = g_strdup_printf("/proc/%d/task", pid);
    if (g_file_get_contents(path, &maps, NULL, NULL) && strstr(maps, "/libclshim-trace"))
        g_array_append_val(pids, pid);
    files_each(tasks, add_children, pids);
}

/* To g_free; NULL if the process did not start with it. */
static char *variable_of(pid_t pid, const char *name_and_sign)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid), *text = NULL;
    gsize size = 0;
    g_file_get_contents(path, &text, &size, NULL);
    for (gsize at = 0; at < size; at += strlen(text + at) + 1) {
        if (g_str_has_prefix(text + at, name_and_sign))
            return g_strdup(text + at + strlen(name_and_sign));
    }
    return NULL;
}

GArray *service_find(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    if (!admission_start_of(pid)) {
        cli_fail("there is no process %d", pid);
        return NULL;
    }
    add_tree(pids, pid);
    if (!pids->len && access(path, R_OK) != 0) {
        cli_fail("cannot look into process %d: %m. Run this as its user, or as root", pid);
        return NULL;
    }
    if (!pids->len) {
        cli_fail("process %d was not started for tracing, or has not used OpenCL yet. Start it like this:\n"
                 "  CLSHIM_TRACE=sampled clshim run -- APP\n"
                 "`device` in place of `sampled` times every command, and `host` times none.",
                 pid);
        return NULL;
    }
    pid_t first = g_array_index(pids, pid_t, 0);
    g_autofree char *home = variable_of(first, "LTTNG_HOME=") ?: variable_of(first, "HOME=");
    if (home)
        setenv("LTTNG_HOME", home, 1);
    return g_steal_pointer(&pids);
}

unsigned service_track(const GArray *pids, const struct sessiond *daemon, const char *session)
{
    g_autoptr(GString) option = g_string_new(NULL);
    unsigned count = 0;
    for (uint64_t deadline = clock_now() + PATIENCE; count < pids->len && clock_now() < deadline;) {
        if (option->len)
            clock_sleep(100 * MILLISECOND);
        g_autofree char *listing = sessiond_list_applications(daemon);
        g_string_assign(option, "--vpid");
        count = 0;
        for (guint i = 0; listing && i < pids->len; i++) {
            g_autofree char *mark = g_strdup_printf("<pid><id>%d</id>", g_array_index(pids, pid_t, i));
            if (strstr(listing, mark))
                g_string_append_printf(option, "%c%d", count++ ? ',' : '=', g_array_index(pids, pid_t, i));
        }
        if (count)
            deadline = MIN(deadline, clock_now() + PATIENCE_FOR_THE_REST);
    }
    if (!count)
        cli_fail(
            "process %d does not reach LTTng's daemon in %s. If it is in a container, run this there. If it "
            "is stopped, continue it. Else start it with LTTNG_HOME set to a folder of its user's",
            g_array_index(pids, pid_t, 0), daemon->rundir);
    return count && sessiond_command(daemon, SESSIOND_SECONDS, NULL, "track", "-u", "-s", session,
                                     option->str, NULL) == SESSIOND_SUCCEEDED
               ? count
               : 0;
}

void service_wait(pid_t pid, uint64_t duration_ns)
{
    sigset_t endings, before;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, &before);
    cli_fail("recording process %d; Ctrl-C ends the recording and leaves the process running", pid);
    uint64_t started = admission_start_of(pid), end = duration_ns ? clock_now() + duration_ns : UINT64_MAX;
    for (uint64_t now; (now = clock_now()) < end && started && admission_start_of(pid) == started;) {
        if (sigtimedwait(&endings, NULL, &(struct timespec){0, (long)MIN(end - now, 50 * MILLISECOND)}) > 0)
            break;
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}
