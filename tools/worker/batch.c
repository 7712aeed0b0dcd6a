#include "tools/worker/batch.h"

#include "base/settings.h"
#include "store/claim.h"
#include "store/store.h"
#include "tools/common/cli.h"
#include "tools/worker/jobs.h"
#include "tools/worker/scratch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define JOB_SECONDS 3600
/* Another worker may be at the same key, and its work is what we would repeat. */
#define CLAIM_PATIENCE (120 * SECOND)

enum progress {
    WAITING,
    BEGUN,
    ENDED,
};

/* In memory that is shared with the child. */
struct batch_item {
    struct store_item file;
    volatile enum progress progress;
    volatile enum reason failure; /* the parent notes it, since the child may be killed at any moment */
};

bool batch_process_has_ended(pid_t process)
{
    int fd = (int)syscall(SYS_pidfd_open, process, 0);
    bool ended =
        fd < 0 ? kill(process, 0) != 0 && errno == ESRCH : poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) > 0;
    if (fd >= 0)
        close(fd);
    return ended;
}

/* A job that is written again is a new one. */
static char *name_of(const struct store_item *file)
{
    return g_strdup_printf("%s %" G_GUINT64_FORMAT, digest_text(file->key).text, file->used);
}

static bool is_foreign(const struct batch *batch, struct span job)
{
    return !fields_number(job, JOB_KIND) || (batch->environment_id != BATCH_ANY_ENVIRONMENT &&
                                             batch->environment_id != fields_number(job, JOB_ENVIRONMENT));
}

/* Making machine code takes GPU memory, which the application may need. */
static bool is_due(const struct batch *batch, struct span job)
{
    pid_t process = (pid_t)fields_number(job, JOB_PROCESS);
    return fields_number(job, JOB_KIND) != JOB_NATIVE || batch->scope == WAIT_ALL ||
           process == batch->application || batch_process_has_ended(process);
}

static struct digest group_of(struct span job)
{
    const struct span parts[] = {fields_find(job, JOB_DRIVER), fields_find(job, JOB_ENVIRONMENT),
                                 fields_find(job, JOB_UPLOADS)};
    return digest_of_pieces(parts, COUNT_OF(parts));
}

static void drop_items(struct batch *batch)
{
    if (!batch->count)
        return;
    scratch_sweep();
    munmap(batch->items, batch->count * sizeof *batch->items);
    batch->count = 0;
}

bool batch_gather(struct batch *batch)
{
    struct store_item *files;
    struct digest group = {{0}};
    size_t count;
    g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(struct batch_item));
    if (!batch->tried)
        batch->tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    drop_items(batch);
    store_list_pending(&files, &count);
    /* The oldest first. */
    for (size_t i = count; i-- > 0;) {
        struct buffer file = {0};
        g_autofree char *name = name_of(&files[i]);
        if (g_hash_table_contains(batch->tried, name) || !store_read_pending(files[i].key, &file))
            continue;
        struct span job = entry_body(buffer_span(&file));
        struct batch_item item = {.file = files[i]};
        if (is_foreign(batch, job)) {
            g_hash_table_add(batch->tried, g_steal_pointer(&name));
        } else if (is_due(batch, job) && (!chosen->len || digest_equal(group, group_of(job)))) {
            group = group_of(job);
            batch->uploads = fields_number(job, JOB_UPLOADS);
            g_array_append_val(chosen, item);
        }
        buffer_free(&file);
    }
    free(files);
    if (!chosen->len)
        return false;
    batch->count = chosen->len;
    batch->items = mmap(NULL, batch->count * sizeof *batch->items, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cli_need_memory(batch->items == MAP_FAILED ? NULL : batch->items);
    memcpy(batch->items, chosen->data, batch->count * sizeof *batch->items);
    return true;
}

/* Unless the application has left a newer one meanwhile. */
static void retire_job(struct digest key, struct span file)
{
    struct buffer now = {0};
    if (store_read_pending(key, &now) && span_equal(buffer_span(&now), file))
        store_remove_pending(key);
    buffer_free(&now);
}

/* CLSHIM_STORE=sync asks only for the binaries of the application's own programs. */
static enum wait_scope scope_for(const struct batch *batch, struct span job)
{
    bool is_own = (pid_t)fields_number(job, JOB_PROCESS) == batch->application;
    return batch->scope == WAIT_SYNC && !is_own ? WAIT_CONTAINER : batch->scope;
}

static enum reason run_job(const struct batch *batch, struct digest key, struct build_context *context)
{
    struct buffer file = {0};
    if (!store_read_pending(key, &file))
        return REASON_NONE;
    struct span job = entry_body(buffer_span(&file));
    enum entry_work work = jobs_next(key, job, scope_for(batch, job));
    if (work == WORK_NOW && batch->environment_id == BATCH_ANY_ENVIRONMENT && !context->cl)
        build_context_set_variables(fields_find(job, RECORD_MANIFEST));
    enum reason failure = work == WORK_NOW ? jobs_run(key, job, context) : REASON_NONE;
    if (work != WORK_LATER && !failure)
        retire_job(key, buffer_span(&file));
    buffer_free(&file);
    return failure;
}

void batch_run(struct batch *batch)
{
    struct build_context context = {0};
    /* `clshim wait` may have a remote where the application had none. */
    settings.remote_readonly |= batch->environment_id == BATCH_ANY_ENVIRONMENT && !batch->uploads;
    /* First the jobs that no other worker is at. */
    for (int round = 0; round < 2; round++) {
        for (struct batch_item *item = batch->items; item < batch->items + batch->count; item++) {
            if (item->progress != WAITING)
                continue;
            /* Not the key's own claim: an application must not wait for a process of low priority. */
            struct claim claim =
                claim_take(digest_pair(item->file.key, (struct digest){{0}}), round ? CLAIM_PATIENCE : 0);
            if (round || claim.held || !claim.waited) {
                item->progress = BEGUN;
                alarm(JOB_SECONDS);
                item->failure = run_job(batch, item->file.key, &context);
                item->progress = ENDED;
            }
            claim_drop(&claim);
        }
    }
}

static void give_up(struct digest key, enum reason failure)
{
    struct buffer file = {0};
    if (store_read_pending(key, &file)) {
        jobs_note_failure(key, entry_body(buffer_span(&file)), failure);
        store_remove_pending(key);
    }
    buffer_free(&file);
}

void batch_finish(struct batch *batch, bool crashed)
{
    bool any_began = false;
    for (size_t i = 0; i < batch->count; i++)
        any_began |= batch->items[i].progress != WAITING;
    for (struct batch_item *item = batch->items; item < batch->items + batch->count; item++) {
        /* In its own environment it may still succeed. */
        if (item->failure && batch->environment_id == BATCH_ANY_ENVIRONMENT)
            batch->left_over++;
        else if (item->failure || (item->progress == BEGUN && crashed))
            give_up(item->file.key, item->failure ? item->failure : REASON_NO_BINARY);
        /* The jobs after a crash get another child, unless that would never end. */
        if (item->progress != WAITING || !any_began)
            g_hash_table_add(batch->tried, name_of(&item->file));
    }
    drop_items(batch);
}

void batch_reset(struct batch *batch)
{
    drop_items(batch);
    g_clear_pointer(&batch->tried, g_hash_table_unref);
}
