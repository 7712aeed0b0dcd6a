#include "jobs/remote.h"

#include "base/log.h"
#include "base/settings.h"
#include "jobs/outbox.h"
#include "jobs/worker.h"
#include "store/store.h"

#include <stdatomic.h>
#include <unistd.h>

/* The worker has its own, shorter limits; these only guard against a worker that is stuck. */
#define SILENCE (10 * REMOTE_HEARTBEAT)
#define PATIENCE (120 * SECOND)
#define CHUNK ((size_t)256 << 10)

static atomic_bool failed;

bool remote_is_on(void)
{
    return settings.remote && settings.remote_key_file && !failed;
}

void remote_prepare(void)
{
    if (remote_is_on() && !settings.disable &&
        (settings.cache == CACHE_ON || settings.cache == CACHE_READONLY))
        worker_tell(&(struct worker_message){.request = WORKER_START});
}

void remote_log(struct span lines)
{
    for (struct span line; span_split(&lines, "\n", &line);)
        log_note("remote: %.*s", (int)line.size, line.data);
}

/* Zero if the worker gave none. */
static char read_verdict(int fd)
{
    uint64_t deadline = clock_now() + PATIENCE;
    char verdict = REMOTE_WAITING;
    while (verdict == REMOTE_WAITING) {
        if (clock_now() > deadline || !worker_await(fd, SILENCE) || read(fd, &verdict, 1) != 1)
            return 0;
    }
    return verdict;
}

static void read_rest(int fd, struct buffer *entry)
{
    for (ssize_t got = 1; got > 0 && entry->size <= ENTRY_MAX_SIZE && worker_await(fd, SILENCE);) {
        size_t size = entry->size;
        char *room = buffer_extend(entry, CHUNK);
        got = room ? read(fd, room, CHUNK) : -1;
        buffer_truncate(entry, size + (got > 0 ? (size_t)got : 0));
    }
}

bool remote_fetch(struct digest key, bool lease, struct buffer *entry)
{
    if (settings.remote && !settings.remote_key_file && !atomic_exchange(&failed, true))
        log_note("remote: off for this process: CLSHIM_REMOTE_KEY_FILE is not set");
    if (!remote_is_on())
        return false;
    int fd = worker_ask(&(struct worker_message){.request = WORKER_FETCH, .key = key, .number = lease});
    char verdict = fd >= 0 ? read_verdict(fd) : 0;
    if (verdict)
        read_rest(fd, entry);
    if (fd >= 0)
        close(fd);
    if (verdict == REMOTE_FOUND && entry_check(buffer_span(entry), &key) == REASON_NONE) {
        log_note("remote: fetched %s, %zu bytes", digest_text(key).text, entry->size);
        outbox_note_sent(key);
        return true;
    }
    if (verdict == REMOTE_ABSENT || verdict == REMOTE_DOWN)
        remote_log(buffer_span(entry));
    else
        log_note("remote: off for this process: the worker does not answer");
    if (verdict != REMOTE_ABSENT)
        failed = true;
    buffer_free(entry);
    return false;
}

bool remote_takes_uploads(void)
{
    return settings.remote && settings.remote_key_file && !settings.remote_readonly;
}

void remote_publish(struct digest key)
{
    if (!remote_takes_uploads())
        return;
    worker_stay_in_container();
    if (!worker_tell(&(struct worker_message){.request = WORKER_UPLOAD, .key = key}))
        outbox_add(key);
}

void remote_abandon(struct digest key)
{
    if (remote_takes_uploads() && !failed)
        worker_tell(&(struct worker_message){.request = WORKER_ABANDON, .key = key});
}

void remote_note_hit(struct digest key)
{
    if (!outbox_is_on() || outbox_was_sent(key) || !store_has(key))
        return;
    outbox_add(key);
    worker_stay_in_container();
}
