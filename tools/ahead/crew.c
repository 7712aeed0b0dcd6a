#include "tools/ahead/crew.h"

#include "base/clock.h"
#include "tools/worker/scratch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TASK_SECONDS 3600

static _Noreturn void work(const struct crew *crew, int fd, void *report, pid_t parent)
{
    static char task[CREW_MAX_TASK];
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A driver's crash must not leave a core file in an application's directory. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    for (size_t i = 0; i < crew->count; i++)
        close(crew->helpers[i]->fd);
    for (ssize_t size;
         getppid() == parent && (size = TEMP_FAILURE_RETRY(recv(fd, task, sizeof task, 0))) > 0;) {
        alarm(TASK_SECONDS);
        crew->serve(span_of(task, (size_t)size), report);
        alarm(0);
        send(fd, "", 1, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

struct helper *crew_hire(struct crew *crew)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    void *report = mmap(NULL, CREW_MAX_REPORT, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t parent = getpid(), process = report == MAP_FAILED ? -1 : fork();
    close(ends[process != 0]);
    if (process == 0)
        work(crew, ends[1], report, parent);
    if (process < 0) {
        close(ends[0]);
        munmap(report, CREW_MAX_REPORT);
        return NULL;
    }
    struct helper *helper = g_new(struct helper, 1);
    *helper = (struct helper){.report = report, .process = process, .fd = ends[0]};
    crew->helpers = g_renew(struct helper *, crew->helpers, crew->count + 1);
    return crew->helpers[crew->count++] = helper;
}

void crew_give(struct helper *helper, struct span task)
{
    memset(helper->report, 0, CREW_MAX_REPORT);
    helper->state = HELPER_BUSY;
    /* It then shows as dead. */
    if (task.size > CREW_MAX_TASK || send(helper->fd, task.data, task.size, MSG_NOSIGNAL | MSG_DONTWAIT) <= 0)
        shutdown(helper->fd, SHUT_RDWR);
}

static void reap(struct crew *crew, int flags)
{
    for (guint i = crew->dismissed ? crew->dismissed->len : 0; i-- > 0;) {
        if (TEMP_FAILURE_RETRY(waitpid(g_array_index(crew->dismissed, pid_t, i), NULL, flags)) != 0)
            g_array_remove_index_fast(crew->dismissed, i);
    }
}

struct helper *crew_wait(struct crew *crew, int other, int timeout_ms)
{
    static struct pollfd *events;
    events = g_renew(struct pollfd, events, crew->count + 1);
    for (size_t i = 0; i <= crew->count; i++)
        events[i] = (struct pollfd){i < crew->count ? crew->helpers[i]->fd : other, POLLIN, 0};
    reap(crew, WNOHANG);
    poll(events, crew->count + 1, timeout_ms);
    for (size_t i = 0; i < crew->count; i++) {
        char byte;
        if (!events[i].revents)
            continue;
        crew->helpers[i]->state = recv(events[i].fd, &byte, 1, 0) == 1 ? HELPER_IDLE : HELPER_DEAD;
        return crew->helpers[i];
    }
    return NULL;
}

void crew_dismiss(struct crew *crew, struct helper *helper)
{
    for (size_t i = 0; i < crew->count; i++) {
        if (crew->helpers[i] == helper)
            crew->helpers[i] = crew->helpers[crew->count - 1];
    }
    crew->count--;
    /* If it leads a process group, that holds any linker that its driver has started. */
    kill(-helper->process, SIGKILL);
    kill(helper->process, SIGKILL);
    if (!crew->dismissed)
        crew->dismissed = g_array_new(false, false, sizeof(pid_t));
    g_array_append_val(crew->dismissed, helper->process);
    close(helper->fd);
    munmap(helper->report, CREW_MAX_REPORT);
    g_free(helper);
}

void crew_end(struct crew *crew)
{
    while (crew->count)
        crew_dismiss(crew, crew->helpers[0]);
    if (!crew->dismissed)
        return;
    reap(crew, 0);
    scratch_sweep();
    g_clear_pointer(&crew->dismissed, g_array_unref);
    g_clear_pointer(&crew->helpers, g_free);
}

double crew_time_used(struct crew *crew)
{
    uint64_t used = 0;
    for (size_t i = 0; i < crew->count; i++) {
        struct helper *helper = crew->helpers[i];
        struct timespec time;
        clockid_t clock;
        if (clock_getcpuclockid(helper->process, &clock) != 0 || clock_gettime(clock, &time) != 0)
            continue;
        used += clock_from_timespec(time) - helper->cpu_ns;
        helper->cpu_ns = clock_from_timespec(time);
    }
    return (double)used / SECOND;
}
