#include "tools/worker/jobs.h"

#include "backends/carried.h"
#include "base/log.h"
#include "base/settings.h"
#include "recipe/binaries.h"
#include "recipe/compose.h"
#include "recipe/reproduce.h"
#include "store/store.h"
#include "store/usage.h"
#include "tools/remote/upload.h"
#include "tools/worker/cache_redirect.h"
#include "tools/worker/copies.h"
#include "tools/worker/native.h"
#include "tools/worker/scratch.h"

#include <glib.h>

#define MOST_UNLAUNCHED_WHEN_SMALL 8

static enum reason prepare_driver(struct span job, struct build_context *context)
{
    g_autofree char *driver = span_copy(fields_find(job, JOB_DRIVER));
    if (!context->cl && !cache_redirect_begin() && fields_number(job, JOB_KIND) == JOB_BINARY)
        return REASON_UNWRITABLE;
    return context->cl || (driver && build_context_open_driver(context, driver)) ? REASON_NONE
                                                                                 : REASON_NO_WORKER;
}

static bool choose_devices(struct span job, struct build_context *context)
{
    return build_context_choose_like(context, fields_find(job, RECORD_MANIFEST), false);
}

/* Absent if there is none. */
static struct span read_body(struct digest key, struct buffer *entry)
{
    return store_search(key, entry) ? span_of(NULL, 0) : entry_body(buffer_span(entry));
}

bool jobs_store(struct buffer *entry, struct digest key, const struct quirks *quirks)
{
    struct buffer old = {0};
    struct claim claim = carried_claim(key);
    carried_keep(entry, read_body(key, &old), quirks);
    bool stored = entry_seal(entry, key) && store_write(buffer_span(entry));
    if (stored)
        log_note("%s: stored, %zu bytes", digest_text(key).text, entry->size);
    else
        log_note("%s: not stored: %m", digest_text(key).text);
    claim_drop(&claim);
    buffer_free(&old);
    if (stored && !fields_number(entry_body(buffer_span(entry)), RECORD_REFUSED))
        upload_entry(key);
    if (stored && usage_is_over_limit())
        usage_prune(settings.cache_max_size, 0);
    return stored;
}

bool jobs_key_holds(struct key *key, struct digest wanted, const struct recipe *recipe,
                    const struct targets *targets)
{
    return !reproduce_key(key, recipe, targets) && key_matches(key, wanted);
}

/* The driver finds the application's compiled kernels in its own cache, and puts them in the binary. */
static bool add_binary(struct buffer *entry, const struct recipe *recipe, const struct targets *targets)
{
    cl_int status;
    cl_program program = reproduce_recipe(recipe, targets, &status);
    if (!program)
        return false;
    cache_redirect_add_launched(targets->quirks);
    bool taken = binaries_take(entry, program, targets);
    targets->next->clReleaseProgram(program);
    return taken;
}

static enum reason build_here(struct digest key, struct span job, const struct recipe *recipe,
                              const struct targets *targets)
{
    struct key before = {0}, after = {0};
    struct buffer entry = {0};
    compose_restart(&entry, job);
    bool holds = jobs_key_holds(&before, key, recipe, targets);
    key_watch(&before);
    bool built =
        holds && add_binary(&entry, recipe, targets) && compose_prove(&entry, recipe, &before, targets);
    /* A build may have failed because a header went. */
    holds = holds && jobs_key_holds(&after, key, recipe, targets) && after.scan.stamp == before.scan.stamp &&
            key_undisturbed(&before);
    enum reason failure = !holds                                     ? REASON_INPUTS_GONE
                          : !built                                   ? REASON_NO_BINARY
                          : jobs_store(&entry, key, targets->quirks) ? REASON_NONE
                                                                     : REASON_UNWRITABLE;
    key_free(&before);
    key_free(&after);
    buffer_free(&entry);
    return failure;
}

/* A build that was disturbed may have left wrong code, so each starts anew. */
static void prepare_scratch(struct span job, struct span body, const struct targets *targets)
{
    scratch_empty();
    carried_restore(body, targets->quirks);
    cache_redirect_add_objects(fields_find(job, RECORD_MANIFEST), targets);
    cache_redirect_add_marks();
}

/* The real headers come first: under other -I folders the driver does not find the launched kernels. */
static enum reason take_binary(struct digest key, struct span job, struct span body,
                               struct build_context *context)
{
    struct recipe recipe;
    struct buffer options = {0};
    if (!recipe_read(fields_find(job, RECORD_RECIPE), &recipe))
        return REASON_BAD_RECIPE;
    enum reason failure = prepare_driver(job, context);
    if (failure || !choose_devices(job, context))
        return failure ? failure : REASON_NO_WORKER;
    prepare_scratch(job, body, &context->targets);
    build_context_enter(fields_find(job, JOB_DIRECTORY));
    failure = build_here(key, job, &recipe, &context->targets);
    if (failure != REASON_INPUTS_GONE)
        return failure;
    prepare_scratch(job, body, &context->targets);
    if (copies_lay_out(job, &recipe, &options))
        failure = build_here(key, job, &recipe, &context->targets);
    buffer_free(&options);
    return failure;
}

/* What this machine cannot do leaves no mark, since the entry travels to others. */
static enum reason add_native(struct digest key, struct span job, struct buffer *entry,
                              struct build_context *context)
{
    enum reason failure = prepare_driver(job, context);
    if (!failure && native_devices_are_shared() && choose_devices(job, context) &&
        native_add(entry, &context->targets))
        jobs_store(entry, key, context->targets.quirks);
    return failure;
}

enum reason jobs_run(struct digest key, struct span job, struct build_context *context)
{
    struct buffer entry = {0};
    struct span body = read_body(key, &entry);
    enum job_kind kind = fields_number(job, JOB_KIND);
    enum reason failure = REASON_NONE;
    /* With CLSHIM_CACHE=refresh, or after a refusal, a shared folder's entry does not count. */
    bool lacks_binary = carried_is_all(body) || !store_has(key);
    if (kind == JOB_BINARY && lacks_binary)
        failure = take_binary(key, job, body, context);
    else if (kind == JOB_NATIVE && fields_find(body, RECORD_BINARY).data &&
             !fields_number(body, RECORD_TRIED))
        failure = add_native(key, job, &entry, context);
    else
        upload_entry(key);
    buffer_free(&entry);
    return failure;
}

bool jobs_is_large(struct digest key)
{
    struct buffer entry = {0};
    struct span body = read_body(key, &entry);
    bool is_large = carried_is_all(body) && carried_count_unlaunched(body) > MOST_UNLAUNCHED_WHEN_SMALL;
    buffer_free(&entry);
    return is_large;
}

void jobs_note_failure(struct digest key, struct span job, enum reason failure)
{
    if (fields_number(job, JOB_KIND) != JOB_BINARY)
        return;
    struct buffer entry = {0};
    struct claim claim = carried_claim(key);
    struct span body = read_body(key, &entry);
    if (!body.data) {
        compose_note_failure(fields_find(job, RECORD_MANIFEST), fields_find(job, RECORD_APPLICATION),
                             failure);
    } else if (failure == REASON_NO_BINARY && carried_is_all(body)) {
        log_note("%s: stays without a binary", digest_text(key).text);
        fields_add_number(&entry, RECORD_TRIED, 1);
        if (entry_seal(&entry, key))
            store_write(buffer_span(&entry));
    }
    claim_drop(&claim);
    buffer_free(&entry);
}
