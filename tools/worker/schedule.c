#include "tools/worker/schedule.h"

#include "base/log.h"
#include "base/settings.h"
#include "tools/common/cli.h"
#include "tools/worker/listener.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* How long the application must bring nothing new before we compete with it. */
#define QUIET (5 * SECOND)
/* How long after that its launches have surely run, and the binary is taken once more. */
#define SETTLE (60 * SECOND)
#define JOB_SECONDS 3600

static struct job *jobs;
static uint64_t last_news;
static pid_t child;
/* Shared with the child: how many of the running jobs it has begun. */
static volatile unsigned *begun;

static char *copy_of(const char *text)
{
    return text ? cli_need_memory(strdup(text)) : NULL;
}

void schedule_add(const struct worker_message *message)
{
    struct job **link = &jobs;
    while (*link && !digest_equal((*link)->key, message->key))
        link = &(*link)->next;
    struct job *job = *link;
    if (!job) {
        job = *link = cli_need_memory(malloc(sizeof *job));
        *job = (struct job){.request = message->request,
                            .key = message->key,
                            .driver = copy_of(message->driver),
                            .directory = copy_of(message->directory)};
    }
    for (size_t at = 0; at < job->shapes.size; at += sizeof message->number) {
        if (memcmp(job->shapes.data + at, &message->number, sizeof message->number) == 0)
            return;
    }
    if (message->number)
        buffer_add(&job->shapes, &message->number, sizeof message->number);
    last_news = clock_now();
    /* An application that always has something new must not put off the old for ever. */
    job->due = job->urgent ? job->due : last_news + SETTLE;
    job->urgent = true;
}

/* With sync the application is waiting for us, so we keep its priority. */
static void step_back(void)
{
    if (settings.store == STORE_SYNC)
        return;
    setpriority(PRIO_PROCESS, 0, 19);
    /* A session of its own gets an equal share of the processor, whatever its processes' priorities. */
    int fd = open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC);
    if (fd >= 0 && write(fd, "19", 2) != 2)
        log_note("worker: cannot lower the session's priority: %m");
    if (fd >= 0)
        close(fd);
}

static void run_jobs(void)
{
    struct site site = {0};
    step_back();
    for (const struct job *job = jobs; job; job = job->next) {
        if (!job->running)
            continue;
        ++*begun;
        alarm(JOB_SECONDS);
        if (job->request == WORKER_NATIVE)
            jobs_add_native(job, &site);
        else
            jobs_take_late_binary(job, &site);
    }
}

void schedule_run(bool hurry, bool exited)
{
    if (child > 0)
        return;
    uint64_t now = clock_now();
    const char *driver = NULL;
    for (struct job *job = jobs; job; job = job->next) {
        bool due = exited || now >= job->due || (job->urgent && (hurry || now - last_news >= QUIET));
        if (!due || (driver && strcmp(driver, job->driver) != 0))
            continue;
        driver = job->driver;
        job->running = true;
        job->settled = exited || !job->urgent || !job->shapes.size;
        job->urgent = false;
        job->due = now + SETTLE;
    }
    if (!driver)
        return;
    if (!begun)
        begun = mmap(NULL, sizeof *begun, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (begun == MAP_FAILED)
        exit(EXIT_FAILURE);
    *begun = 0;
    child = listener_fork(-1);
    if (child == 0) {
        run_jobs();
        _exit(EXIT_SUCCESS);
    }
    if (child < 0)
        schedule_reap(child);
}

bool schedule_reap(pid_t ended)
{
    if (ended != child)
        return false;
    child = 0;
    /* The jobs after a crash get another child. The first always counts as begun, so this ends. */
    unsigned left = *begun ? *begun : 1;
    for (struct job **link = &jobs; *link;) {
        struct job *job = *link;
        bool ran = job->running && left > 0;
        left -= ran;
        job->urgent |= job->running && !ran;
        job->running = false;
        if (ran && job->settled && !job->urgent) {
            *link = job->next;
            buffer_free(&job->shapes);
            free(job->driver);
            free(job->directory);
            free(job);
        } else {
            link = &job->next;
        }
    }
    return true;
}

bool schedule_is_busy(void)
{
    for (const struct job *job = jobs; job; job = job->next) {
        if (job->urgent || job->running)
            return true;
    }
    return false;
}

bool schedule_is_empty(void)
{
    return !jobs;
}
