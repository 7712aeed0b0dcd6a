#include "program/cache.h"

#include "backends/carried.h"
#include "base/log.h"
#include "base/settings.h"
#include "driver/own_cache.h"
#include "jobs/remote.h"
#include "jobs/worker.h"
#include "program/carrier.h"
#include "recipe/binaries.h"
#include "recipe/compose.h"
#include "recipe/salt.h"
#include "recipe/storing.h"
#include "recipe/toolchain.h"
#include "store/counters.h"
#include "store/folder.h"
#include "store/recent.h"
#include "store/store.h"

#include <stdlib.h>
#include <string.h>

/* How long to wait for another's compile. After one such wait in vain, this process waits no more. */
#define CLAIM_PATIENCE (30 * SECOND)
/* How long to assume that the worker has not finished an entry, before looking at the disk again. */
#define PENDING_PATIENCE (30 * SECOND)

static atomic_bool waited_in_vain;

static bool binary_comes_late(const struct request *request)
{
    return request->targets.quirks->late_binary && recipe_makes_executable(&request->recipe);
}

static void start_carrier(struct request *request, struct span body)
{
    const struct targets *targets = &request->targets;
    if (storing_is_allowed() && recipe_makes_executable(&request->recipe) && targets->kind_count == 1)
        request->result.carrier = carrier_create(request->key.digest, body, targets->quirks,
                                                 request->key.driver->path, request->looked_up);
}

static void ask_for_machine_code(const struct request *request, struct span body)
{
    if (request->targets.quirks->binary_is_ptx && settings.native && storing_is_allowed() &&
        recipe_makes_executable(&request->recipe) && !fields_number(body, RECORD_TRIED))
        storing_queue(JOB_NATIVE, body, request->key.driver->path, span_of(NULL, 0));
}

/* A link's headers are its inputs', and only their keys name them. */
static enum reason ask_for_binary(const struct request *request, struct span body)
{
    return storing_queue(JOB_BINARY, body, request->key.driver->path, key_literal(&request->key));
}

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
    if (!request->reason)
        remote_note_hit(request->key.digest);
    return request->reason ? NULL : remember(request, &entry);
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
    bool lease = storing_is_allowed() && !binary_comes_late(request);
    if (!storing_fetch(request->key.digest, lease, &entry)) {
        request->leased = lease;
        return NULL;
    }
    counters_add(COUNTER_REMOTE_HITS, 1);
    claim_drop(&request->claim);
    return remember(request, &entry);
}

static struct recent_entry *search_memory(struct request *request)
{
    struct recent_entry *entry = recent_find(request->key.digest);
    if (entry && carried_is_all(recent_body(entry)) && recent_age(entry) > PENDING_PATIENCE) {
        recent_release(entry);
        entry = NULL;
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
    if (!entry && storing_is_allowed() && !binary_comes_late(request))
        entry = search_after_claim(request);
    return entry ? entry : search_remote(request);
}

static void load(struct request *request, struct recent_entry *entry, cl_program source)
{
    struct span body = recent_body(entry);
    cl_int status;
    request->result.standin =
        standin_load(entry, source, &request->recipe, request->key.digest, &request->targets, &status);
    if (!request->result.standin) {
        log_note("%s: the driver did not take the binary (%d)", digest_text(request->key.digest).text,
                 status);
        request->reason = REASON_REFUSED;
        request->from_memory = false;
        recent_forget(request->key.digest);
        return;
    }
    request->recorded_ns = fields_number(body, RECORD_BUILD_NS);
    start_carrier(request, body);
    if (!request->from_memory)
        ask_for_machine_code(request, body);
}

/* The driver does not look in the entry's folder if, say, the headers lie elsewhere this time. */
static void hit_if_files_were_used(struct request *request, struct span body)
{
    const struct quirks *quirks = request->targets.quirks;
    struct span folder = carried_folder(body, quirks);
    FILES_PATH(top);
    if (!folder.size || !own_cache_find(quirks, top) ||
        !own_cache_was_used(quirks, top, folder, request->looked_up))
        return;
    log_note("%s: the driver found the carried files", digest_text(request->key.digest).text);
    request->reason = REASON_NONE;
    request->recorded_ns = fields_number(body, RECORD_BUILD_NS);
    start_carrier(request, body);
    /* The worker that had the job may have ended with its container. */
    if (storing_is_allowed() && !request->from_memory && !fields_number(body, RECORD_TRIED))
        ask_for_binary(request, body);
}

/* PoCL finds its files by the whole source, and so by PyOpenCL's random name. The entry's source has the name
 * that goes with them. */
static void load_if_name_differs(struct request *request, struct recent_entry *entry, cl_program source)
{
    struct span body = recent_body(entry), stored = fields_find(body, RECORD_RECIPE);
    cl_int status;
    if (!request->files_are_back || request->targets.other ||
        span_equal(fields_find(stored, RECIPE_SOURCE), request->recipe.source) ||
        !span_equal(fields_find(stored, RECIPE_OPTIONS), request->recipe.options))
        return;
    struct standin *standin =
        standin_load(entry, source, &request->recipe, request->key.digest, &request->targets, &status);
    if (standin)
        hit_if_files_were_used(request, body);
    request->files_are_back = false;
    if (request->reason)
        standin_release(standin);
    else
        request->result.standin = standin;
}

void cache_look_up(struct request *request, cl_program source)
{
    request->looked_up = own_cache_now();
    struct recent_entry *entry = request->reason ? NULL : search(request);
    while (entry && !key_fits(&request->key, recent_body(entry))) {
        recent_release(entry);
        entry = search(request);
    }
    if (!entry)
        return;
    struct span body = recent_body(entry);
    request->files_are_back = carried_restore(body, request->targets.quirks);
    if (carried_is_all(body)) {
        request->reason = REASON_PENDING;
        request->awaited = recent_retain(entry);
        load_if_name_differs(request, entry, source);
    } else if (fields_number(body, RECORD_REFUSED)) {
        request->reason = REASON_BINARY_REFUSED;
    } else {
        load(request, entry, source);
    }
    recent_release(entry);
}

/* Adds the files of the program's folder in the driver's cache, if it can be told which that is. */
static bool add_own_folder(const struct request *request, uint64_t built_at, struct buffer *entry)
{
    const struct quirks *quirks = request->targets.quirks;
    struct buffer folder = {0}, names = {0}, fields = {0};
    size_t size = entry->size;
    FILES_PATH(top);
    if (request->targets.kind_count == 1 && own_cache_find(quirks, top) &&
        own_cache_find_used(quirks, top, request->looked_up, built_at, &folder)) {
        own_cache_list(quirks, top, buffer_span(&folder), 0, &names);
        fields_add(entry, RECORD_OWN_FOLDER, buffer_span(&folder));
        carried_add(&fields, span_of(NULL, 0), quirks, top, buffer_span(&names));
        buffer_add_span(entry, buffer_span(&fields));
    }
    bool added = !fields.failed && carried_names_kernels(entry_body(buffer_span(entry)));
    if (!added)
        buffer_truncate(entry, size);
    buffer_free(&folder);
    buffer_free(&names);
    buffer_free(&fields);
    return added;
}

/* Until the worker has the binary, the entry is the files that it carries. If it has none it stays in memory,
 * so that this process does not ask again. */
static enum reason leave_to_worker(struct request *request, struct buffer *entry, bool carries)
{
    struct digest key = request->key.digest;
    if (!entry_seal(entry, key) || (carries && !storing_write(buffer_span(entry))))
        return REASON_UNWRITABLE;
    /* A damaged or refused entry must go, or the worker would take it for finished. */
    if (!carries)
        store_remove(key);
    struct span body = entry_body(buffer_span(entry));
    enum reason failure = ask_for_binary(request, body);
    start_carrier(request, body);
    recent_release(recent_add(entry));
    return carries ? REASON_NONE : failure;
}

/* With a cache that may not be written, the entry is still kept in memory. */
static enum reason store_now(struct request *request, cl_program built, struct buffer *entry)
{
    bool suspect = request->reason == REASON_REFUSED;
    if (!binaries_take(entry, built, &request->targets) ||
        (suspect && !compose_prove(entry, &request->recipe, &request->key, &request->targets)))
        return REASON_NO_BINARY;
    if (!entry_seal(entry, request->key.digest))
        return REASON_UNWRITABLE;
    struct span body = entry_body(buffer_span(entry));
    enum reason failure = !storing_is_allowed() || !storing_write(buffer_span(entry)) ? REASON_UNWRITABLE
                          : fields_number(body, RECORD_REFUSED)                       ? REASON_BINARY_REFUSED
                                                                                      : REASON_NONE;
    if (!failure) {
        remote_publish(request->key.digest);
        ask_for_machine_code(request, body);
        start_carrier(request, body);
    }
    recent_release(recent_add(entry));
    return failure;
}

static bool store(struct request *request, cl_program built)
{
    bool late = binary_comes_late(request);
    struct buffer entry = {0};
    if ((request->awaited && request->from_memory) || (late && !storing_is_allowed()))
        return false;
    enum reason failure = REASON_NO_BINARY;
    uint64_t built_at = own_cache_now();
    if (compose_start(&entry, built, &request->recipe, &request->key, &request->targets,
                      clock_now() - request->started, program_invocation_short_name)) {
        bool carries = late && add_own_folder(request, built_at, &entry);
        /* Without a worker or files to carry, a late binary is taken here, however slow that is. */
        failure = carries || (late && worker_is_installed()) ? leave_to_worker(request, &entry, carries)
                                                             : store_now(request, built, &entry);
    }
    request->not_stored = storing_is_allowed() ? failure : REASON_NONE;
    buffer_free(&entry);
    return !failure;
}

void cache_finish(struct request *request, cl_program built)
{
    if (built && request->reason == REASON_PENDING && request->files_are_back)
        hit_if_files_were_used(request, recent_body(request->awaited));
    if (built && request->reason == REASON_INPUTS_CHANGED)
        salt_mark_disturbed(&request->recipe, request->targets.quirks);
    bool stored = built && reason_row(request->reason)->outcome == OUTCOME_MISS && store(request, built);
    if (request->leased && !stored)
        remote_abandon(request->key.digest);
    claim_drop(&request->claim);
}

void cache_distrust(struct digest key)
{
    struct buffer entry = {0}, refusal = {0};
    log_note("%s: a kernel of the binary differs from the record", digest_text(key).text);
    recent_forget(key);
    if (storing_is_allowed() && store_search(key, &entry) == REASON_NONE) {
        compose_restart(&refusal, entry_body(buffer_span(&entry)));
        fields_add_number(&refusal, RECORD_REFUSED, 1);
        if (entry_seal(&refusal, key))
            storing_write(buffer_span(&refusal));
    }
    buffer_free(&entry);
    buffer_free(&refusal);
}
