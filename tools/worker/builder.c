#include "tools/worker/builder.h"

#include "base/log.h"
#include "base/settings.h"
#include "driver/own_cache.h"
#include "recipe/binaries.h"
#include "recipe/compose.h"
#include "recipe/losses.h"
#include "recipe/reproduce.h"
#include "recipe/state.h"
#include "recipe/update.h"
#include "store/setbacks.h"
#include "store/store.h"
#include "tools/worker/native.h"
#include "tools/worker/scratch.h"

#include <glib.h>

static struct span body_of(const struct buffer *entry)
{
    return entry->size ? entry_body(buffer_span(entry)) : span_of(NULL, 0);
}

/* A job is for our own folder's entry: a shared folder's was refused, or is to be refreshed. */
static enum reason find_key(const struct order *order, struct key *key, const struct targets *targets,
                            struct buffer *entry)
{
    enum reason reason = losses_check(&order->recipe, targets) ?: reproduce_key(key, &order->recipe, targets);
    if (order->job.data) {
        if (reason || !key_matches(key, digest_of(fields_find(order->job, RECORD_MANIFEST))))
            return REASON_INPUTS_GONE;
        store_read(key->digest, entry);
        return REASON_NONE;
    }
    reason = reason ?: losses_check_devices(&order->recipe, targets, key_has_files(key));
    while (!reason && settings.cache != CACHE_REFRESH && !store_search(key->digest, entry) &&
           !key_fits(key, body_of(entry)))
        buffer_free(entry);
    return reason;
}

/* A link's key covers the headers of its inputs, which were compiled here too. */
static enum reason check_inputs(struct compile *compile)
{
    if (compile->recipe->step != STEP_LINK)
        return key_check(compile->key, compile->recipe, compile->targets);
    struct key after;
    bool held = !reproduce_key(&after, compile->recipe, compile->targets) &&
                key_matches(&after, compile->key->digest) && after.scan.stamp == compile->key->scan.stamp &&
                key_undisturbed(compile->key);
    key_free(&after);
    return held ? REASON_NONE : REASON_INPUTS_CHANGED;
}

/* With the salt of an entry's carried files, the driver finds them and puts them in the binary. */
static enum reason begin(struct compile *compile, struct span old)
{
    const struct targets *targets = compile->targets;
    /* A build that was disturbed may have left wrong code there. */
    if (targets->quirks->shares_folders && scratch_folder())
        scratch_empty(scratch_caches());
    if (state_of(old) != ENTRY_CARRIED)
        return compose_begin(compile, true);
    compile->salt = fields_digest(old, RECORD_SALT);
    key_watch(compile->key);
    return targets->backend->restore(old, targets->quirks);
}

static bool fill(struct buffer *entry, cl_program program, const struct order *order,
                 const struct compile *compile, struct span old, uint64_t took)
{
    struct span described = order->job.data ? order->job : old;
    if (described.data)
        compose_restart(entry, described);
    else if (!compose_start(entry, program, compile, MIN(took, order->most_build_ns ?: took),
                            order->application))
        return false;
    if (entry->failed || (state_of(body_of(entry)) == ENTRY_CARRIED &&
                          state_next(body_of(entry), JOB_BINARY, order->scope) == WORK_LATER))
        return !entry->failed;
    /* The binary holds the files so far. */
    struct buffer whole = {0};
    compose_restart(&whole, body_of(entry));
    buffer_free(entry);
    *entry = whole;
    return binaries_take(entry, program, compile->targets) && compose_prove(entry, compile);
}

static enum reason make(struct buffer *entry, const struct order *order, struct compile *compile,
                        struct span old)
{
    cl_int status;
    enum reason reason = begin(compile, old);
    uint64_t started = clock_now();
    cl_program program =
        reason ? NULL : reproduce_recipe(compile->recipe, compile->salt, compile->targets, &status);
    uint64_t took = clock_now() - started;
    /* A build may have failed because a header went. */
    enum reason unfit = reason ? REASON_NONE : check_inputs(compile);
    if (unfit)
        reason = order->job.data ? REASON_INPUTS_GONE : program ? unfit : REASON_NO_BINARY;
    if (!reason && !(program && fill(entry, program, order, compile, old, took)))
        reason = REASON_NO_BINARY;
    if (program)
        compile->targets->next->clReleaseProgram(program);
    return reason;
}

/* The entry may have gained files while we built. */
static bool store(struct digest key, struct buffer *entry, const struct backend *backend)
{
    struct update update;
    struct span old = update_begin(&update, key);
    if (backend->keep)
        backend->keep(entry, old);
    bool stored = update_replace(&update, entry);
    if (stored) {
        log_note("%s: stored, %zu bytes", digest_text(key).text, entry->size);
        setbacks_note(key, true);
    }
    update_end(&update);
    return stored;
}

/* What this machine cannot do leaves no mark, since the entry travels to others. */
static bool add_machine_code(struct buffer *entry, const struct targets *targets)
{
    return targets->backend->job == JOB_NATIVE &&
           state_next(body_of(entry), JOB_NATIVE, WAIT_ALL) == WORK_NOW && native_devices_are_shared() &&
           native_add(entry, targets);
}

bool builder_add_machine_code(struct digest key, const struct targets *targets)
{
    struct buffer entry = {0};
    bool added = !store_search(key, &entry) && add_machine_code(&entry, targets) &&
                 store(key, &entry, targets->backend);
    buffer_free(&entry);
    return added;
}

/* Carried files do without a binary, but a driver finds those of a link only for the very same objects. */
enum wait_scope builder_least_scope(const struct recipe *recipe, const struct targets *targets)
{
    bool can_carry =
        recipe->step == STEP_BUILD && targets->kind_count == 1 && !own_cache_is_off(targets->quirks);
    return can_carry ? WAIT_CONTAINER : WAIT_ALL;
}

struct built builder_run(const struct order *order, const struct targets *targets)
{
    struct key key = {0};
    struct buffer old = {0}, entry = {0};
    struct compile compile = {&order->recipe, &key, .targets = targets};
    enum job_kind job = compose_job(&compile);
    struct built built = {BUILT_PRESENT, .reason = find_key(order, &key, targets, &old)};
    if (!built.reason && (state_of(body_of(&old)) == ENTRY_EMPTY ||
                          (job == JOB_BINARY && state_next(body_of(&old), job, order->scope) == WORK_NOW))) {
        built.outcome = BUILT_NEW;
        built.reason = make(&entry, order, &compile, body_of(&old));
        if (!built.reason && job == JOB_NATIVE)
            add_machine_code(&entry, targets);
        if (!built.reason &&
            !(order->guess ? entry_seal(&entry, key.digest) : store(key.digest, &entry, targets->backend)))
            built.reason = REASON_UNWRITABLE;
        if (!built.reason && order->guess)
            buffer_add_span(order->guess, buffer_span(&entry));
    }
    built.outcome = built.reason ? BUILT_FAILED : built.outcome;
    built.key = key.digest;
    g_strlcpy(built.detail, key.scan.detail, sizeof built.detail);
    compose_end(&compile, false);
    key_free(&key);
    buffer_free(&old);
    buffer_free(&entry);
    return built;
}
