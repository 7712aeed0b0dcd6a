#include "program/cache.h"

#include "base/log.h"
#include "base/numbers.h"
#include "base/settings.h"
#include "driver/own_cache.h"
#include "jobs/remote.h"
#include "program/ahead.h"
#include "program/carrier.h"
#include "recipe/binaries.h"
#include "recipe/salt.h"
#include "recipe/state.h"
#include "recipe/storing.h"
#include "recipe/toolchain.h"
#include "recipe/update.h"
#include "store/counters.h"
#include "store/folder.h"
#include "store/recent.h"
#include "store/setbacks.h"
#include "store/store.h"

/* How long to wait for another's compile. After one such wait in vain, this process waits no more. */
#define CLAIM_PATIENCE (30 * SECOND)
/* Counted as lost by an entry whose carried files cannot serve its builds, so that its binary is due. */
#define LOST_FOR_GOOD (3600 * SECOND)

static atomic_bool waited_in_vain;

static struct recent_entry *remember(struct request *request, struct buffer *entry)
{
    struct recent_entry *kept = recent_add(entry);
    request->reason = kept ? REASON_NONE : REASON_NO_MEMORY;
    return kept;
}

static struct recent_entry *search_folders(struct request *request)
{
    struct buffer entry = {0};
    request->reason = store_search(request->key.digest, &entry);
    if (request->reason)
        return NULL;
    remote_note_hit(request->key.digest);
    return remember(request, &entry);
}

/* Waits for a thread or process that is compiling the same key, or becomes that one. */
static struct recent_entry *search_after_claim(struct request *request)
{
    request->claim = claim_take(request->key.digest, waited_in_vain ? 0 : CLAIM_PATIENCE);
    if (request->claim.waited && !request->claim.held)
        waited_in_vain = true;
    if (request->targets.draft && !toolchain_cannot_hit())
        request_settle_key(request);
    if (!request->has_key)
        return NULL;
    /* Also without a wait: the other may have finished between our search and our claim. */
    struct recent_entry *entry = search_folders(request);
    /* If the other's build failed, ours will too, and those behind us should not queue up for that. */
    if (entry || request->claim.waited)
        claim_drop(&request->claim);
    return entry;
}

static struct recent_entry *search_remote(struct request *request)
{
    struct buffer entry = {0};
    bool lease = storing_is_allowed() && compose_job(&request->compile) != JOB_BINARY;
    if (!storing_fetch(request->key.digest, lease, &entry)) {
        request->leased = lease;
        return NULL;
    }
    counters_add(COUNTER_REMOTE_HITS, 1);
    claim_drop(&request->claim);
    return remember(request, &entry);
}

/* From here on the guess is like an entry that this process compiled. */
static struct recent_entry *search_guesses(struct request *request)
{
    struct buffer entry = {0};
    request->guessed = ahead_take(request, &entry);
    if (!request->guessed)
        return NULL;
    if (update_put(request->key.digest, &entry)) {
        bool is_whole = state_of(entry_body(buffer_span(&entry))) != ENTRY_CARRIED;
        (is_whole ? remote_publish : storing_offer)(request->key.digest);
        request->leased &= !is_whole;
    }
    claim_drop(&request->claim);
    return remember(request, &entry);
}

/* An entry that has no binary yet may have got one in the folder. */
static struct recent_entry *search_memory(struct request *request)
{
    struct recent_entry *entry = recent_find(request->key.digest), *newer = NULL;
    if (entry && state_of(recent_body(entry)) <= ENTRY_CARRIED && (newer = search_folders(request))) {
        recent_release(entry);
        entry = newer;
    }
    request->from_memory = entry != NULL;
    return entry;
}

static struct recent_entry *search(struct request *request)
{
    struct recent_entry *entry = search_memory(request);
    if (entry)
        return entry;
    enum folder_state folder = folder_check();
    if (folder == FOLDER_UNSAFE || (folder == FOLDER_UNSET && !settings.shared_dirs && !remote_is_on())) {
        request->reason = folder == FOLDER_UNSAFE ? REASON_CACHE_UNSAFE : REASON_NO_CACHE_DIR;
        return NULL;
    }
    if (settings.cache == CACHE_REFRESH) {
        request->reason = REASON_REFRESH;
        return NULL;
    }
    entry = search_folders(request);
    if (!entry && compose_driver_refuses(&request->key, &request->targets)) {
        request->reason = REASON_BINARY_REFUSED;
        return NULL;
    }
    /* Without files to carry, another's compile would leave nothing to wait for. */
    if (!entry && storing_is_allowed() &&
        !(compose_job(&request->compile) == JOB_BINARY && own_cache_is_off(request->targets.quirks)))
        entry = search_after_claim(request);
    entry = entry ? entry : search_remote(request);
    return entry ? entry : search_guesses(request);
}

/* Whether this process has had another program with this key, which differs in what the key leaves out. */
static bool is_twin(const struct key *key, struct digest literal)
{
    static struct lock lock;
    static struct buffer keys, firsts;
    uint64_t number = digest_short(&literal, sizeof literal);
    lock_take(&lock);
    if (numbers_add(&keys, digest_short(&key->digest, sizeof key->digest)))
        numbers_add(&firsts, number);
    bool answer = !numbers_have(&firsts, number);
    lock_drop(&lock);
    return answer;
}

/* From one entry, twins would share their program-scope variables. So all but the first get a key that leaves
 * nothing out. */
static void separate_twins(struct key *key, const struct quirks *quirks)
{
    if (!quirks->shares_folders || key_literal(key).data == key->manifest.data)
        return;
    struct digest literal = digest_of(key_literal(key));
    if (is_twin(key, literal))
        key_matches(key, literal);
}

static struct recent_entry *find_entry(struct request *request)
{
    separate_twins(&request->key, request->targets.quirks);
    struct recent_entry *entry = search(request);
    while (entry && !key_fits(&request->key, recent_body(entry))) {
        recent_release(entry);
        separate_twins(&request->key, request->targets.quirks);
        entry = search(request);
    }
    return entry;
}

/* For an entry that has just been used or stored: leaves the worker its job, and follows the launches. */
static enum reason follow_up(struct request *request, struct span body)
{
    const struct targets *targets = &request->targets;
    enum job_kind job = compose_job(&request->compile);
    if (!storing_is_allowed() || !recipe_makes_executable(&request->recipe))
        return REASON_NONE;
    if (targets->kind_count == 1)
        request->result.carrier = carrier_create(request->key.digest, body, targets, request->looked_up);
    if (request->from_memory && job != JOB_BINARY)
        return REASON_NONE;
    /* A link's headers are its inputs', and only their keys name them. */
    return storing_queue(job, body, request->key.driver->path,
                         job == JOB_BINARY ? key_literal(&request->key) : span_of(NULL, 0));
}

static enum reason restore(const struct request *request, struct span body)
{
    const struct targets *targets = &request->targets;
    return targets->backend->restore ? targets->backend->restore(body, targets->quirks) : REASON_NONE;
}

static enum reason load(struct request *request, struct recent_entry *entry, cl_program source)
{
    cl_int status;
    request->result.standin =
        standin_load(entry, source, &request->recipe, request->key.digest, &request->targets, &status);
    if (!request->result.standin) {
        log_note("%s: the driver did not take the binary (%d)", digest_text(request->key.digest).text,
                 status);
        request->from_memory = false;
        recent_forget(request->key.digest);
        return REASON_REFUSED;
    }
    request->recorded_ns = fields_number(recent_body(entry), RECORD_BUILD_NS);
    follow_up(request, recent_body(entry));
    return REASON_NONE;
}

/* The one place that decides what a build makes of the entry that it found. */
static enum reason use(struct request *request, struct recent_entry *entry, cl_program source)
{
    struct span body = recent_body(entry), recipe = fields_find(body, RECORD_RECIPE);
    switch (state_of(body)) {
    case ENTRY_EMPTY:
    case ENTRY_CARRIED:
        /* The driver finds its files by the options, so with the headers in another folder it cannot. */
        if (!span_equal(fields_find(recipe, RECIPE_OPTIONS), request->recipe.options))
            return REASON_PENDING;
        enum reason obstacle = state_of(body) == ENTRY_CARRIED ? restore(request, body) : REASON_NONE;
        request->awaited = obstacle ? NULL : recent_retain(entry);
        return obstacle ?: REASON_PENDING;
    case ENTRY_BINARY:
    case ENTRY_MACHINE_CODE:
        return restore(request, body) ?: load(request, entry, source);
    case ENTRY_REFUSED:
        break;
    }
    return REASON_BINARY_REFUSED;
}

void cache_look_up(struct request *request, cl_program source)
{
    request->looked_up = own_cache_now();
    struct recent_entry *entry = request->reason ? NULL : find_entry(request);
    bool is_executable = recipe_makes_executable(&request->recipe);
    if (is_executable && reason_row(request->reason)->outcome == OUTCOME_BYPASS)
        backend_note_unknown_program();
    else if (is_executable && request->targets.backend->before_build)
        request->targets.backend->before_build(&request->key, request->targets.quirks);
    if (entry)
        request->reason = use(request, entry, source);
    recent_release(entry);
}

/* Where the driver's cache may hold code of an old header, each compile needs its salt to be right. */
static void back_off_if_due(struct request *request)
{
    struct digest key = request->key.digest;
    if (salt_is_set(
            salt_choose(&request->recipe, key_has_files(&request->key), false, request->targets.quirks)))
        return;
    request->risks_setback =
        settings.cache == CACHE_REFRESH || settings.store == STORE_SYNC || !setbacks_defer(key);
    if (request->risks_setback)
        return;
    request->compile.salt = (struct digest){{0}};
    request->not_stored = REASON_BACKING_OFF;
    if (store_has_pending(key))
        worker_tell(&(struct worker_message){.request = WORKER_JOBS});
}

void cache_prepare_compile(struct request *request)
{
    bool is_miss = reason_row(request->reason)->outcome == OUTCOME_MISS;
    if (request->awaited) {
        request->compile.salt = fields_digest(recent_body(request->awaited), RECORD_SALT);
    } else if (is_miss || (request->has_key && request->recipe.step == STEP_COMPILE)) {
        /* An object that is not stored may still be the input of a link that is. */
        request->not_stored = compose_begin(&request->compile, storing_try_folder());
        if (is_miss && salt_is_set(request->compile.salt))
            back_off_if_due(request);
        request->has_key &= !request->not_stored || request->recipe.step != STEP_COMPILE;
    }
}

/* The driver has built the program with the salt of an entry that has no binary. */
static void conclude_carried(struct request *request)
{
    struct span body = recent_body(request->awaited);
    const struct targets *targets = &request->targets;
    struct buffer lost = {0};
    struct update update;
    if (state_of(body) == ENTRY_EMPTY)
        return;
    bool was_hit = targets->backend->used_files &&
                   targets->backend->used_files(body, targets->quirks, request->looked_up);
    if (was_hit) {
        log_note("%s: the driver found the carried files", digest_text(request->key.digest).text);
        request->reason = REASON_NONE;
        request->recorded_ns = fields_number(body, RECORD_BUILD_NS);
    }
    if (!storing_is_allowed())
        return;
    body = update_begin(&update, request->key.digest);
    if (!was_hit && state_of(body) == ENTRY_CARRIED && request->recipe.step == STEP_LINK &&
        !own_cache_is_off(targets->quirks)) {
        /* Its objects have been compiled again. The next miss carries the files that go with the new ones. */
        store_remove(request->key.digest);
        compose_restart(&lost, body);
        follow_up(request, entry_body(buffer_span(&lost)));
    } else if (body.data) {
        /* A binary would have taken about half the time of a hit. */
        fields_add_number(&lost, RECORD_LOST_NS,
                          was_hit ? (clock_now() - request->started) / 2 : LOST_FOR_GOOD);
        if (state_next(body, JOB_BINARY, WAIT_NONE) == WORK_LATER)
            update_add(&update, &lost);
        follow_up(request, entry_body(buffer_span(&update.entry)));
    }
    update_end(&update);
    buffer_free(&lost);
}

/* Returns why the entry is not in the folder, or will not get there. */
static enum reason put(struct request *request, struct buffer *entry)
{
    struct digest key = request->key.digest;
    if (!entry_seal(entry, key) || !storing_is_allowed())
        return REASON_UNWRITABLE;
    struct span body = entry_body(buffer_span(entry));
    enum entry_state state = state_of(body);
    if (state == ENTRY_EMPTY) {
        /* A damaged or refused entry must go, or the worker would take it for finished. */
        store_remove(key);
        return follow_up(request, body);
    }
    if (!update_put(key, entry))
        return REASON_UNWRITABLE;
    if (state == ENTRY_REFUSED)
        return REASON_BINARY_REFUSED;
    (state == ENTRY_CARRIED ? storing_offer : remote_publish)(key);
    follow_up(request, body);
    return REASON_NONE;
}

/* The entry is also kept in memory, even if it could not be written. */
static bool store(struct request *request, cl_program built)
{
    const struct compile *compile = &request->compile;
    bool is_late = compose_job(compile) == JOB_BINARY;
    struct buffer entry = {0};
    if (request->not_stored || (is_late && !storing_is_allowed()))
        return false;
    bool composed = compose_start(&entry, built, compile, clock_now() - request->started,
                                  span_of_text(program_invocation_short_name));
    if (composed && is_late && request->reason == REASON_PENDING)
        fields_add_number(&entry, RECORD_LOST_NS, LOST_FOR_GOOD);
    /* Without a worker or files to carry, even a late binary is taken here, however slow that is. */
    if (composed &&
        (!is_late || (state_of(entry_body(buffer_span(&entry))) == ENTRY_EMPTY && !worker_is_installed())))
        composed = binaries_take(&entry, built, &request->targets) &&
                   (request->reason != REASON_REFUSED || compose_prove(&entry, compile));
    enum reason failure = composed ? put(request, &entry) : REASON_NO_BINARY;
    request->not_stored = storing_is_wanted() ? failure : REASON_NONE;
    if (composed && entry_check(buffer_span(&entry), NULL) == REASON_NONE)
        recent_release(recent_add(&entry));
    buffer_free(&entry);
    return !failure;
}

void cache_finish(struct request *request, cl_program built)
{
    bool stored = false;
    if (built && reason_row(request->reason)->outcome == OUTCOME_MISS) {
        if (request->awaited)
            conclude_carried(request);
        else
            stored = store(request, built);
    }
    /* An entry that took the place of another folder's may lose it again in the same way. */
    if (built && request->risks_setback)
        setbacks_note(request->key.digest,
                      stored && request->reason != REASON_PENDING && store_has(request->key.digest));
    if (!built)
        request->not_stored = REASON_NONE;
    compose_end(&request->compile, !built);
    if (request->leased && !stored)
        remote_abandon(request->key.digest);
    claim_drop(&request->claim);
}

void cache_distrust(struct digest key)
{
    struct buffer refusal = {0};
    struct update update;
    log_note("%s: a kernel of the binary differs from the record", digest_text(key).text);
    recent_forget(key);
    if (!storing_is_allowed())
        return;
    struct span body = update_begin(&update, key);
    if (body.data) {
        compose_refusal(&refusal, body);
        update_replace(&update, &refusal);
    }
    update_end(&update);
    buffer_free(&refusal);
}
