#include "recipe/storing.h"

#include "base/files.h"
#include "base/log.h"
#include "base/settings.h"
#include "jobs/remote.h"
#include "jobs/worker.h"
#include "recipe/compose.h"
#include "store/store.h"
#include "store/usage.h"

#include <stdlib.h>
#include <unistd.h>

bool storing_is_allowed(void)
{
    return settings.cache != CACHE_READONLY && settings.cache_dir;
}

/* No worker is started just for this: a sandbox may kill a process that starts another. */
static void keep_within_limit(void)
{
    if (usage_is_over_limit() &&
        !(worker_was_started() && worker_tell(&(struct worker_message){.request = WORKER_PRUNE})))
        usage_prune(settings.cache_max_size, 0);
}

bool storing_write(struct span entry)
{
    if (!store_write(entry)) {
        log_note("%s: not stored: %m", digest_text(entry_key(entry)).text);
        return false;
    }
    keep_within_limit();
    return true;
}

bool storing_fetch(struct digest key, bool lease, struct buffer *entry)
{
    bool fetched = remote_fetch(key, lease, entry);
    if (fetched && storing_is_allowed())
        storing_write(buffer_span(entry));
    return fetched;
}

/* One that has changed since the key was taken does no harm: the worker checks the key. */
static void add_headers(struct buffer *job, struct span manifest)
{
    FIELDS_EACH (file, manifest) {
        struct span name = fields_find(file.value, PAIR_NAME);
        char *path = file.tag == MANIFEST_FILE ? span_copy(name) : NULL;
        struct buffer content = {0};
        if (path && files_read(path, ENTRY_MAX_SIZE, &content))
            recipe_add_pair(job, JOB_HEADER, name, buffer_span(&content));
        buffer_free(&content);
        free(path);
    }
}

enum reason storing_queue(enum job_kind kind, struct span body, const char *driver, struct span manifest)
{
    struct buffer job = {0};
    char *directory = getcwd(NULL, 0);
    compose_restart(&job, body);
    fields_add_number(&job, JOB_KIND, kind);
    fields_add_text(&job, JOB_DRIVER, driver);
    fields_add_number(&job, JOB_ENVIRONMENT, worker_environment_id());
    fields_add_number(&job, JOB_PROCESS, (uint64_t)getpid());
    fields_add_text(&job, JOB_DIRECTORY, directory);
    fields_add_number(&job, JOB_UPLOADS, remote_takes_uploads());
    add_headers(&job, manifest);
    bool written = entry_seal(&job, digest_of(fields_find(body, RECORD_MANIFEST))) &&
                   store_write_pending(buffer_span(&job));
    free(directory);
    buffer_free(&job);
    if (!written)
        return REASON_UNWRITABLE;
    if (kind == JOB_NATIVE || remote_takes_uploads())
        worker_stay_in_container();
    bool told = worker_tell(&(struct worker_message){.request = WORKER_JOBS});
    keep_within_limit();
    return told ? REASON_NONE : REASON_NO_WORKER;
}

void storing_queue_upload(struct span body, const char *driver)
{
    struct buffer job = {0};
    if (remote_takes_uploads() &&
        !(store_read_pending(digest_of(fields_find(body, RECORD_MANIFEST)), &job) &&
          fields_number(entry_body(buffer_span(&job)), JOB_ENVIRONMENT) == worker_environment_id()))
        storing_queue(JOB_UPLOAD, body, driver, span_of(NULL, 0));
    buffer_free(&job);
}
