#include "tools/worker/jobs.h"

#include "base/log.h"
#include "base/settings.h"
#include "driver/variables.h"
#include "jobs/shapes.h"
#include "recipe/binaries.h"
#include "recipe/compose.h"
#include "recipe/reproduce.h"
#include "store/claim.h"
#include "store/store.h"
#include "store/usage.h"
#include "tools/remote/service.h"
#include "tools/worker/native.h"

#include <string.h>

/* Other workers may be at the same key, and theirs is the work that we would repeat. */
#define CLAIM_PATIENCE (120 * SECOND)

static bool prepare_site(const struct job *job, struct site *site, struct span body)
{
    return (site->cl || site_open_driver(site, job->driver)) &&
           site_choose_like(site, fields_find(body, RECORD_MANIFEST), false);
}

bool jobs_store(struct buffer *entry, struct digest key)
{
    if (!entry_seal(entry, key) || !store_write(buffer_span(entry))) {
        log_note("%s: not stored: %m", digest_text(key).text);
        return false;
    }
    log_note("%s: stored, %zu bytes", digest_text(key).text, entry->size);
    if (!fields_number(entry_body(buffer_span(entry)), RECORD_REFUSED))
        service_upload(key);
    if (usage_is_over_limit())
        usage_prune(settings.cache_max_size, 0);
    return true;
}

static bool has_shape(struct span shapes, const char *shape)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= shapes.size; at += sizeof(uint64_t)) {
        if (memcmp(shapes.data + at, shape, sizeof(uint64_t)) == 0)
            return true;
    }
    return false;
}

/* Returns whether any of `more` was new. */
static bool merge_shapes(struct buffer *merged, struct span known, struct span more)
{
    buffer_add_span(merged, known);
    for (size_t at = 0; at < more.size && merged->size < SHAPES_MAX * sizeof(uint64_t);
         at += sizeof(uint64_t)) {
        if (!has_shape(buffer_span(merged), more.data + at))
            buffer_add(merged, more.data + at, sizeof(uint64_t));
    }
    return merged->size > known.size;
}

/* The driver finds the application's compiled kernels in its own cache, and puts them in the binary. */
static bool add_late_binary(struct buffer *entry, struct span body, const struct recipe *recipe,
                            const struct targets *targets)
{
    cl_int status;
    /* Loading the old binary unpacks it there too, so that shapes from other machines are not lost. */
    cl_program old = binaries_load(body, RECORD_BINARY, recipe, targets, &status);
    cl_program program = reproduce_recipe(recipe, targets, &status);
    bool taken = program && binaries_take(entry, program, targets);
    if (program)
        targets->next->clReleaseProgram(program);
    if (old)
        targets->next->clReleaseProgram(old);
    return taken;
}

bool jobs_key_holds(struct key *key, struct digest wanted, const struct recipe *recipe,
                    const struct targets *targets)
{
    return !reproduce_key(key, recipe, targets) && key_matches(key, wanted);
}

static enum reason rebuild(const struct job *job, struct site *site, struct span body, struct span shapes)
{
    struct recipe recipe;
    struct key before = {0}, after = {0};
    struct buffer entry = {0};
    const struct targets *targets = &site->targets;
    if (!recipe_read(fields_find(body, RECORD_RECIPE), &recipe))
        return REASON_BAD_RECIPE;
    if (!prepare_site(job, site, body))
        return REASON_NO_WORKER;
    site_enter(span_of_text(job->directory));
    compose_restart(&entry, body);
    /* An early binary names a folder of its own, so what was compiled for it is not where we look. */
    if (variables_own_cache_is_off(targets->quirks))
        fields_add_number(&entry, RECORD_EARLY, 1);
    else if (!fields_number(body, RECORD_EARLY))
        fields_add(&entry, RECORD_SHAPES, job->settled ? shapes : fields_find(body, RECORD_SHAPES));

    enum reason failure = REASON_NONE;
    bool holds = jobs_key_holds(&before, job->key, &recipe, targets);
    key_watch(&before);
    if (holds && (!add_late_binary(&entry, body, &recipe, targets) ||
                  !compose_prove(&entry, &recipe, &before, targets)))
        failure = REASON_NO_BINARY;
    else if (!holds || !jobs_key_holds(&after, job->key, &recipe, targets) ||
             after.scan.stamp != before.scan.stamp || !key_undisturbed(&before))
        failure = REASON_INPUTS_GONE;
    else if (!jobs_store(&entry, job->key))
        failure = REASON_UNWRITABLE;
    key_free(&before);
    key_free(&after);
    buffer_free(&entry);
    return failure;
}

void jobs_take_late_binary(const struct job *job, struct site *site)
{
    struct claim claim = claim_take(job->key, CLAIM_PATIENCE);
    struct buffer old = {0}, shapes = {0};
    bool pending = store_read(job->key, &old) != REASON_NONE && store_read_pending(job->key, &old);
    if (old.size || store_search(job->key, &old) == REASON_NONE) {
        struct span body = entry_body(buffer_span(&old));
        bool improves = merge_shapes(&shapes, fields_find(body, RECORD_SHAPES), buffer_span(&job->shapes)) &&
                        !fields_number(body, RECORD_REFUSED);
        enum reason failure =
            pending || improves ? rebuild(job, site, body, buffer_span(&shapes)) : REASON_NONE;
        if (failure && pending)
            compose_note_failure(fields_find(body, RECORD_MANIFEST), fields_find(body, RECORD_APPLICATION),
                                 failure);
        else if (failure)
            log_note("%s: not improved: %s", digest_text(job->key).text, reason_row(failure)->name);
        store_remove_pending(job->key);
    }
    buffer_free(&old);
    buffer_free(&shapes);
    claim_drop(&claim);
}

void jobs_add_native(const struct job *job, struct site *site)
{
    struct claim claim = claim_take(job->key, CLAIM_PATIENCE);
    struct buffer entry = {0};
    struct span body =
        store_search(job->key, &entry) == REASON_NONE ? entry_body(buffer_span(&entry)) : span_of(NULL, 0);
    /* What this machine cannot do leaves no mark, since the entry travels to others. */
    if (fields_find(body, RECORD_BINARY).data && !fields_number(body, RECORD_NATIVE_TRIED) &&
        native_devices_are_shared() && prepare_site(job, site, body) && native_add(&entry, &site->targets))
        jobs_store(&entry, job->key);
    buffer_free(&entry);
    claim_drop(&claim);
}
