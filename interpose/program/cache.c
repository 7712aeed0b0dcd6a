#include "program/cache.h"

#include "base/log.h"
#include "base/settings.h"
#include "driver/variables.h"
#include "jobs/remote.h"
#include "jobs/shapes.h"
#include "jobs/worker.h"
#include "recipe/binaries.h"
#include "recipe/compose.h"
#include "recipe/toolchain.h"
#include "store/counters.h"
#include "store/folder.h"
#include "store/memory.h"
#include "store/store.h"
#include "store/usage.h"

#include <stdlib.h>
#include <string.h>

/* How long to wait for another's compile. After one such wait in vain, this process waits no more. */
#define CLAIM_PATIENCE (30 * SECOND)
/* How long to assume that the worker has not finished an entry, before looking at the disk again. */
#define PENDING_PATIENCE (30 * SECOND)

static atomic_bool waited_in_vain;

/* Whether this process may write entries: to the folder, through the worker, or to the remote. */
static bool may_store(void)
{
    return settings.cache != CACHE_READONLY && settings.cache_dir;
}

static bool binary_comes_late(const struct request *request)
{
    return request->targets.quirks->late_binary && recipe_makes_executable(&request->recipe);
}

static void watch_shapes(struct request *request, struct span known)
{
    if (binary_comes_late(request) && may_store() && !variables_own_cache_is_off(request->targets.quirks))
        request->result.shapes = shapes_create(request->key.digest, request->key.driver->path, known);
}

static void ask_for_machine_code(const struct request *request, struct span body)
{
    if (request->targets.quirks->binary_is_ptx && settings.native && may_store() &&
        recipe_makes_executable(&request->recipe) && !fields_number(body, RECORD_NATIVE_TRIED))
        worker_tell(&(struct worker_message){WORKER_NATIVE, request->key.digest,
                                             .driver = request->key.driver->path});
}

static bool write_entry(struct span entry)
{
    if (!store_write(entry)) {
        log_note("%s: not stored: %m", digest_text(entry_key(entry)).text);
        return false;
    }
    if (usage_is_over_limit() && !worker_tell(&(struct worker_message){.request = WORKER_PRUNE}))
        usage_prune(settings.cache_max_size, 0);
    return true;
}

static struct memory_entry *remember(struct request *request, struct buffer *entry)
{
    struct memory_entry *kept = memory_add(entry);
    request->reason = kept ? REASON_NONE : REASON_NO_MEMORY;
    return kept;
}

static struct memory_entry *search_folders(struct request *request)
{
    struct buffer entry = {0};
    request->reason = store_search(request->key.digest, &entry);
    return request->reason ? NULL : remember(request, &entry);
}

/* Waits for a thread or process that is compiling the same key, or becomes that one. */
static struct memory_entry *search_after_claim(struct request *request)
{
    request->claim = claim_take(request->key.digest, waited_in_vain ? 0 : CLAIM_PATIENCE);
    if (request->claim.waited && !request->claim.held)
        waited_in_vain = true;
    if (request->targets.draft && !toolchain_cannot_hit())
        request_settle_key(request);
    if (!request->has_key)
        return NULL;
    /* Also without a wait: the other may have finished between our search and our claim. */
    struct memory_entry *entry = search_folders(request);
    /* If the other's build failed, ours will too, and those behind us should not queue up for that. */
    if (entry || request->claim.waited)
        claim_drop(&request->claim);
    return entry;
}

static struct memory_entry *search_remote(struct request *request)
{
    struct buffer entry = {0};
    bool lease = may_store() && !binary_comes_late(request);
    if (!remote_fetch(request->key.digest, lease, &entry)) {
        request->leased = lease;
        return NULL;
    }
    counters_add(COUNTER_REMOTE_HITS, 1);
    if (may_store())
        write_entry(buffer_span(&entry));
    claim_drop(&request->claim);
    return remember(request, &entry);
}

static struct memory_entry *search_memory(struct request *request)
{
    struct memory_entry *entry = memory_find(request->key.digest);
    if (entry && !memory_body(entry).size && memory_age(entry) > PENDING_PATIENCE) {
        memory_release(entry);
        entry = NULL;
    }
    request->from_memory = entry != NULL;
    return entry;
}

static struct memory_entry *search(struct request *request)
{
    struct memory_entry *entry = search_memory(request);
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
    if (!entry && may_store() && !binary_comes_late(request))
        entry = search_after_claim(request);
    return entry ? entry : search_remote(request);
}

static void load(struct request *request, struct memory_entry *entry, cl_program source)
{
    struct span body = memory_body(entry);
    cl_int status;
    request->result.standin =
        standin_load(entry, source, &request->recipe, request->key.digest, &request->targets, &status);
    if (!request->result.standin) {
        log_note("%s: the driver did not take the binary (%d)", digest_text(request->key.digest).text,
                 status);
        request->reason = REASON_REFUSED;
        request->from_memory = false;
        memory_forget(request->key.digest);
        return;
    }
    request->recorded_ns = fields_number(body, RECORD_BUILD_NS);
    watch_shapes(request, fields_find(body, RECORD_SHAPES));
    if (!request->from_memory)
        ask_for_machine_code(request, body);
}

void cache_look_up(struct request *request, cl_program source)
{
    struct memory_entry *entry = request->reason ? NULL : search(request);
    while (entry && !key_fits(&request->key, memory_body(entry))) {
        memory_release(entry);
        entry = search(request);
    }
    if (!entry)
        return;
    struct span body = memory_body(entry);
    if (!body.size)
        request->reason = REASON_PENDING;
    else if (fields_number(body, RECORD_REFUSED))
        request->reason = REASON_BINARY_REFUSED;
    else
        load(request, entry, source);
    memory_release(entry);
}

static enum reason leave_to_worker(const struct request *request, struct buffer *entry)
{
    struct digest key = request->key.digest;
    if (!entry_seal(entry, key) || !store_write_pending(buffer_span(entry)))
        return REASON_UNWRITABLE;
    /* A damaged or refused entry must go, or the worker would only try to improve it. */
    store_remove(key);
    char *directory = span_copy(fields_find(entry_body(buffer_span(entry)), RECORD_DIRECTORY));
    bool told = worker_tell(
        &(struct worker_message){WORKER_LATE_BINARY, key, 0, request->key.driver->path, directory});
    free(directory);
    if (!told) {
        store_remove_pending(key);
        return REASON_NO_WORKER;
    }
    /* An entry without a body stands for one that is on its way. */
    struct buffer marker = {0};
    entry_begin(&marker);
    if (entry_seal(&marker, key))
        memory_release(memory_add(&marker));
    buffer_free(&marker);
    return REASON_NONE;
}

/* With a cache that may not be written, the entry is still kept in memory. */
static enum reason store_now(const struct request *request, cl_program built, struct buffer *entry)
{
    bool suspect = request->reason == REASON_REFUSED;
    if (!binaries_take(entry, built, &request->targets) ||
        (suspect && !compose_prove(entry, &request->recipe, &request->key, &request->targets)))
        return REASON_NO_BINARY;
    if (!entry_seal(entry, request->key.digest))
        return REASON_UNWRITABLE;
    struct span body = entry_body(buffer_span(entry));
    enum reason failure = !may_store() || !write_entry(buffer_span(entry)) ? REASON_UNWRITABLE
                          : fields_number(body, RECORD_REFUSED)            ? REASON_BINARY_REFUSED
                                                                           : REASON_NONE;
    if (!failure) {
        remote_publish(request->key.digest);
        ask_for_machine_code(request, body);
    }
    memory_release(memory_add(entry));
    return failure;
}

static bool store(struct request *request, cl_program built)
{
    bool late = binary_comes_late(request);
    struct buffer entry = {0};
    watch_shapes(request, span_of(NULL, 0));
    if (request->reason == REASON_PENDING || (late && !may_store()))
        return false;
    enum reason failure = REASON_NO_BINARY;
    /* If the worker is not installed, a late binary is taken here, however slow that is. */
    if (compose_start(&entry, built, &request->recipe, &request->key, &request->targets,
                      clock_now() - request->started, program_invocation_short_name))
        failure = late && worker_is_installed() ? leave_to_worker(request, &entry)
                                                : store_now(request, built, &entry);
    request->not_stored = may_store() ? failure : REASON_NONE;
    buffer_free(&entry);
    return !failure;
}

void cache_finish(struct request *request, cl_program built)
{
    bool stored = built && reason_row(request->reason)->outcome == OUTCOME_MISS && store(request, built);
    if (request->leased && !stored)
        remote_abandon(request->key.digest);
    claim_drop(&request->claim);
}

void cache_distrust(struct digest key)
{
    struct buffer entry = {0}, refusal = {0};
    log_note("%s: a kernel of the binary differs from the record", digest_text(key).text);
    memory_forget(key);
    if (may_store() && store_search(key, &entry) == REASON_NONE) {
        compose_restart(&refusal, entry_body(buffer_span(&entry)));
        fields_add_number(&refusal, RECORD_REFUSED, 1);
        if (entry_seal(&refusal, key))
            write_entry(buffer_span(&refusal));
    }
    buffer_free(&entry);
    buffer_free(&refusal);
}
