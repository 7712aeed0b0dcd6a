#include "tools/worker/schedule.h"

#include "base/log.h"
#include "tools/worker/batch.h"
#include "tools/worker/slot.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long the application must bring nothing new before we compete with it. */
#define QUIET (5 * SECOND)
/* An application that always has something new must not put off the old for ever. */
#define LONGEST_DELAY (60 * SECOND)

static struct batch batch;
static bool has_news; /* the queue may hold a job for us */
static uint64_t first_news, last_news;
static pid_t child;
static int place = -1;
static bool has_place;

void schedule_start(uint64_t environment_id)
{
    batch.environment_id = environment_id;
}

void schedule_note_news(void)
{
    last_news = clock_now();
    first_news = has_news ? first_news : last_news;
    has_news = true;
}

void schedule_note_exit(pid_t application)
{
    /* Only now may its jobs take GPU memory. */
    has_news |= !batch.application && last_news;
    batch.application = application;
}

static void leave_place(void)
{
    if (place >= 0)
        close(place);
    place = -1;
    has_place = false;
}

void schedule_set_scope(enum wait_scope scope)
{
    has_news |= scope || (batch.scope && batch.scope != WAIT_ALL);
    if (scope == batch.scope)
        return;
    /* It has a priority that cannot be raised, or work that nobody waits for. Its jobs stay in the queue. */
    if (child > 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        child = 0;
    }
    leave_place();
    batch_reset(&batch);
    batch.scope = scope;
}

void schedule_lower_session(void)
{
    setsid();
    int fd = open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC);
    if (fd >= 0 && write(fd, "19", 2) != 2)
        log_note("worker: cannot lower the session's priority: %m");
    if (fd >= 0)
        close(fd);
}

/* Limits the workers that stay after their application exits. The others may quit, because those that stay
 * scan the queue again. */
static bool may_stay(void)
{
    has_place =
        has_place || (batch.application && !batch.scope && slot_take(batch.environment_id, false, &place));
    return has_place || !batch.application || batch.scope;
}

bool schedule_run(pid_t (*fork_child)(int keep))
{
    uint64_t now = clock_now();
    bool is_due =
        batch.scope || batch.application || now - last_news >= QUIET || now - first_news >= LONGEST_DELAY;
    if (child > 0 || !has_news || !is_due)
        return true;
    has_news = (batch.count || batch_gather(&batch)) && may_stay();
    int slot = -1;
    if (!has_news)
        batch_reset(&batch);
    if (!has_news || !slot_take(SLOT_TO_COMPILE, batch.scope, &slot))
        return !has_news;
    child = fork_child(-1);
    if (child == 0) {
        if (!batch.scope) {
            setpriority(PRIO_PROCESS, 0, 19);
            schedule_lower_session();
        }
        batch_run(&batch);
        _exit(EXIT_SUCCESS);
    }
    if (slot >= 0)
        close(slot);
    if (child < 0)
        schedule_reap(child, 0);
    return true;
}

bool schedule_reap(pid_t ended, int status)
{
    if (ended != child)
        return false;
    child = 0;
    batch_finish(&batch, status != 0);
    leave_place();
    return true;
}

bool schedule_is_idle(void)
{
    return !has_news;
}
