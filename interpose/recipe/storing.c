#include "recipe/storing.h"

#include "base/files.h"
#include "base/log.h"
#include "base/settings.h"
#include "jobs/outbox.h"
#include "jobs/remote.h"
#include "recipe/compose.h"
#include "recipe/state.h"
#include "recipe/update.h"
#include "store/folder.h"
#include "store/store.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_bool folder_was_tried, folder_refused;

bool storing_is_wanted(void)
{
    return settings.cache != CACHE_READONLY && settings.cache_dir;
}

bool storing_is_allowed(void)
{
    return storing_is_wanted() && !folder_refused;
}

/* The second try is for a folder that was deleted under the first. The errors named are not the folder's. */
bool storing_try_folder(void)
{
    if (storing_is_allowed() && !atomic_exchange(&folder_was_tried, true) && !folder_takes_files() &&
        !folder_takes_files() && errno != EMFILE && errno != ENFILE && errno != ENOMEM && errno != EFBIG) {
        log_note("store: this process stores nothing, since it cannot write to %s: %m", settings.cache_dir);
        folder_refused = true;
    }
    return storing_is_allowed();
}

bool storing_fetch(struct digest key, bool lease, struct buffer *entry)
{
    bool fetched = remote_fetch(key, lease, entry);
    if (fetched && storing_is_allowed())
        update_put(key, entry);
    return fetched;
}

void storing_offer(struct digest key)
{
    if (!remote_takes_uploads())
        return;
    outbox_add(key);
    worker_stay_in_container();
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

static bool write_job(struct digest key, enum job_kind kind, struct span body, const char *driver,
                      struct span manifest)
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
    bool written = entry_seal(&job, key) && store_write_pending(buffer_span(&job));
    free(directory);
    buffer_free(&job);
    return written;
}

enum reason storing_queue(enum job_kind kind, struct span body, const char *driver, struct span manifest)
{
    enum entry_work work = state_next(body, kind, settings.store == STORE_SYNC ? WAIT_SYNC : WAIT_NONE);
    if (work == WORK_NONE)
        return REASON_NONE;
    struct digest key = digest_of(fields_find(body, RECORD_MANIFEST));
    if (work == WORK_LATER && store_has_pending(key))
        return REASON_NONE;
    if (!write_job(key, kind, body, driver, manifest))
        return REASON_UNWRITABLE;
    if (state_next(body, kind, WAIT_CONTAINER) == WORK_NOW)
        worker_stay_in_container();
    bool told = work == WORK_LATER || worker_tell(&(struct worker_message){.request = WORKER_JOBS});
    update_keep_within_limit();
    return told ? REASON_NONE : REASON_NO_WORKER;
}
