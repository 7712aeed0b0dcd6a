#include "tools/worker/schedule.h"

#include "base/log.h"
#include "base/settings.h"
#include "tools/common/cli.h"
#include "tools/worker/slot.h"

#include <fcntl.h>
#include <glib.h>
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

/* In the order in which they came. A request must cost the same however many jobs there are, or the listener
 * falls behind the application: so they are also indexed by key, and what would need a walk is kept below. */
static struct job *jobs, **jobs_end = &jobs;
static GHashTable *by_key;
static bool any_urgent;
static uint64_t first_due = UINT64_MAX; /* no job is due before this */
static uint64_t last_news;
static pid_t child;
/* Shared with the child: how many of the running jobs it has begun. */
static volatile unsigned *begun;

static char *copy_of(const char *text)
{
    return text ? cli_need_memory(strdup(text)) : NULL;
}

static guint hash_key(const void *key)
{
    return (guint)digest_short(key, sizeof(struct digest));
}

static gboolean keys_equal(const void *a, const void *b)
{
    return digest_equal(*(const struct digest *)a, *(const struct digest *)b);
}

static void note_when_due(const struct job *job)
{
    any_urgent |= job->urgent;
    first_due = MIN(first_due, job->due);
}

void schedule_add(const struct worker_message *message)
{
    if (!by_key)
        by_key = g_hash_table_new(hash_key, keys_equal);
    struct job *job = g_hash_table_lookup(by_key, &message->key);
    if (!job) {
        job = cli_need_memory(malloc(sizeof *job));
        *job = (struct job){.request = message->request,
                            .key = message->key,
                            .driver = copy_of(message->driver),
                            .directory = copy_of(message->directory)};
        g_hash_table_insert(by_key, &job->key, job);
        *jobs_end = job;
        jobs_end = &job->next;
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
    note_when_due(job);
}

/* With sync the application is waiting for us, so we keep its priority. */
static void step_back(void)
{
    if (settings.store == STORE_SYNC)
        return;
    setpriority(PRIO_PROCESS, 0, 19);
    /* Each session gets an equal share of the processor, whatever its processes' priorities. So lower the
     * session's too, but not the listener's, which has to keep up with the application. */
    setsid();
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

bool schedule_run(bool hurry, bool exited, pid_t (*fork_child)(int keep))
{
    uint64_t now = clock_now();
    bool urgent_are_due = hurry || now - last_news >= QUIET;
    if (child > 0 || !jobs || !(exited || now >= first_due || (any_urgent && urgent_are_due)))
        return true;
    int slot;
    if (!slot_take(hurry, &slot))
        return false;
    const char *driver = NULL;
    for (struct job *job = jobs; job; job = job->next) {
        bool due = exited || now >= job->due || (job->urgent && urgent_are_due);
        if (!due || (driver && strcmp(driver, job->driver) != 0))
            continue;
        driver = job->driver;
        job->running = true;
        job->settled = exited || !job->urgent || !job->shapes.size;
        job->urgent = false;
        job->due = now + SETTLE;
    }
    if (!begun)
        begun = mmap(NULL, sizeof *begun, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (begun == MAP_FAILED)
        exit(EXIT_FAILURE);
    *begun = 0;
    child = fork_child(-1);
    if (child == 0) {
        run_jobs();
        _exit(EXIT_SUCCESS);
    }
    if (slot >= 0)
        close(slot);
    if (child < 0)
        schedule_reap(child);
    return true;
}

bool schedule_reap(pid_t ended)
{
    if (ended != child)
        return false;
    child = 0;
    /* The jobs after a crash get another child. The first always counts as begun, so this ends. */
    unsigned left = *begun ? *begun : 1;
    any_urgent = false;
    first_due = UINT64_MAX;
    for (jobs_end = &jobs; *jobs_end;) {
        struct job *job = *jobs_end;
        bool ran = job->running && left > 0;
        left -= ran;
        job->urgent |= job->running && !ran;
        job->running = false;
        if (ran && job->settled && !job->urgent) {
            *jobs_end = job->next;
            g_hash_table_remove(by_key, &job->key);
            buffer_free(&job->shapes);
            free(job->driver);
            free(job->directory);
            free(job);
        } else {
            note_when_due(job);
            jobs_end = &job->next;
        }
    }
    return true;
}

bool schedule_is_busy(void)
{
    return child > 0 || any_urgent;
}

bool schedule_is_empty(void)
{
    return !jobs;
}
