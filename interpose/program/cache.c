#include "program/cache.h"

#include "base/log.h"
#include "base/settings.h"
#include "driver/variables.h"
#include "jobs/remote.h"
#include "jobs/shapes.h"
#include "jobs/worker.h"
#include "recipe/binaries.h"
#include "recipe/compose.h"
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

static bool may_store(void)
{
    return settings.cache != CACHE_READONLY && settings.cache_dir;
}

static bool binary_comes_late(const struct attempt *attempt)
{
    return attempt->targets.quirks->late_binary && recipe_makes_executable(&attempt->recipe);
}

static void watch_shapes(struct attempt *attempt, struct span known)
{
    if (binary_comes_late(attempt) && may_store() && !variables_own_cache_is_off(attempt->targets.quirks))
        attempt->result.shapes = shapes_create(attempt->key.digest, attempt->key.driver->path, known);
}

static void request_native(const struct attempt *attempt, struct span body)
{
    if (attempt->targets.quirks->native && settings.native && may_store() &&
        recipe_makes_executable(&attempt->recipe) && !fields_number(body, RECORD_NATIVE_TRIED))
        worker_tell(&(struct worker_message){WORKER_NATIVE, attempt->key.digest,
                                             .driver = attempt->key.driver->path});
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

static struct memory_entry *search_folders(struct attempt *attempt)
{
    struct buffer entry = {0};
    attempt->miss = store_search(attempt->key.digest, &entry);
    return attempt->miss ? NULL : memory_add(&entry);
}

/* Waits for a thread or process that is compiling the same key, or becomes that one. */
static struct memory_entry *search_after_claim(struct attempt *attempt)
{
    attempt->claim = claim_take(attempt->key.digest, waited_in_vain ? 0 : CLAIM_PATIENCE);
    if (attempt->claim.waited && !attempt->claim.held)
        waited_in_vain = true;
    /* Also without a wait: the other may have finished between our search and our claim. */
    struct memory_entry *entry = search_folders(attempt);
    /* If the other's build failed, ours will too, and those behind us should not queue up for that. */
    if (entry || attempt->claim.waited)
        claim_drop(&attempt->claim);
    return entry;
}

static struct memory_entry *search_remote(struct attempt *attempt)
{
    struct buffer entry = {0};
    bool lease = may_store() && !binary_comes_late(attempt);
    if (!remote_fetch(attempt->key.digest, lease, &entry)) {
        attempt->leased = lease;
        return NULL;
    }
    counters_add(COUNTER_REMOTE_HITS, 1);
    if (may_store())
        write_entry(buffer_span(&entry));
    claim_drop(&attempt->claim);
    return memory_add(&entry);
}

static struct memory_entry *search_memory(struct attempt *attempt)
{
    struct memory_entry *entry = memory_find(attempt->key.digest);
    if (entry && !memory_body(entry).size && memory_age(entry) > PENDING_PATIENCE) {
        memory_release(entry);
        entry = NULL;
    }
    attempt->from_memory = entry != NULL;
    return entry;
}

static struct memory_entry *search(struct attempt *attempt)
{
    struct memory_entry *entry = search_memory(attempt);
    if (entry)
        return entry;
    enum folder_state folder = folder_check();
    if (folder == FOLDER_UNSAFE || (folder == FOLDER_UNSET && !settings.shared_dirs && !remote_is_on())) {
        attempt->bypass = folder == FOLDER_UNSAFE ? REASON_CACHE_UNSAFE : REASON_NO_CACHE_DIR;
        return NULL;
    }
    if (settings.cache == CACHE_REFRESH) {
        attempt->miss = REASON_REFRESH;
        return NULL;
    }
    entry = search_folders(attempt);
    if (!entry && compose_driver_refuses(&attempt->key, &attempt->targets)) {
        attempt->bypass = REASON_BINARY_REFUSED;
        return NULL;
    }
    if (!entry && may_store() && !binary_comes_late(attempt))
        entry = search_after_claim(attempt);
    return entry ? entry : search_remote(attempt);
}

static void load(struct attempt *attempt, struct memory_entry *entry, cl_program source)
{
    struct span body = memory_body(entry);
    cl_int status;
    attempt->result.standin =
        standin_load(entry, source, &attempt->recipe, attempt->key.digest, &attempt->targets, &status);
    if (!attempt->result.standin) {
        log_note("%s: the driver did not take the binary (%d)", digest_text(attempt->key.digest).text,
                 status);
        attempt->miss = REASON_REFUSED;
        attempt->from_memory = false;
        memory_forget(attempt->key.digest);
        return;
    }
    attempt->recorded_ns = fields_number(body, RECORD_BUILD_NS);
    watch_shapes(attempt, fields_find(body, RECORD_SHAPES));
    if (!attempt->from_memory)
        request_native(attempt, body);
}

bool cache_look_up(struct attempt *attempt, cl_program source)
{
    struct memory_entry *entry = attempt->bypass ? NULL : search(attempt);
    if (!entry)
        return false;
    struct span body = memory_body(entry);
    if (!body.size)
        attempt->miss = REASON_PENDING;
    else if (fields_number(body, RECORD_REFUSED))
        attempt->bypass = REASON_BINARY_REFUSED;
    else
        load(attempt, entry, source);
    memory_release(entry);
    return attempt->result.standin != NULL;
}

static bool leave_to_worker(const struct attempt *attempt, struct buffer *entry)
{
    struct digest key = attempt->key.digest;
    if (!entry_seal(entry, key) || !store_write_pending(buffer_span(entry)))
        return false;
    /* A damaged or refused entry must go, or the worker would only try to improve it. */
    store_remove(key);
    char *directory = span_copy(fields_find(entry_body(buffer_span(entry)), RECORD_DIRECTORY));
    bool told = worker_tell(
        &(struct worker_message){WORKER_LATE_BINARY, key, 0, attempt->key.driver->path, directory});
    free(directory);
    if (!told) {
        store_remove_pending(key);
        return false;
    }
    /* An entry without a body stands for one that is on its way. */
    struct buffer marker = {0};
    entry_begin(&marker);
    if (entry_seal(&marker, key))
        memory_release(memory_add(&marker));
    buffer_free(&marker);
    return true;
}

static bool store_now(const struct attempt *attempt, cl_program built, struct buffer *entry)
{
    bool suspect = attempt->miss == REASON_REFUSED;
    if (!binaries_take(entry, built, &attempt->targets) ||
        (suspect && !compose_prove(entry, &attempt->recipe, &attempt->key, &attempt->targets)) ||
        !entry_seal(entry, attempt->key.digest))
        return false;
    struct span body = entry_body(buffer_span(entry));
    bool usable = may_store() && write_entry(buffer_span(entry)) && !fields_number(body, RECORD_REFUSED);
    if (usable) {
        remote_publish(attempt->key.digest);
        request_native(attempt, body);
    }
    memory_release(memory_add(entry));
    return usable;
}

static bool store(struct attempt *attempt, cl_program built)
{
    bool late = binary_comes_late(attempt), stored = false;
    struct buffer entry = {0};
    watch_shapes(attempt, span_of(NULL, 0));
    if (attempt->from_memory || (late && !may_store()))
        return false;
    if (compose_start(&entry, built, &attempt->recipe, &attempt->key, &attempt->targets,
                      clock_now() - attempt->started))
        /* Without a worker a late binary is taken here, however slow. */
        stored = late ? leave_to_worker(attempt, &entry) ||
                            (!worker_is_installed() && store_now(attempt, built, &entry))
                      : store_now(attempt, built, &entry);
    buffer_free(&entry);
    return stored;
}

void cache_finish(struct attempt *attempt, cl_program built)
{
    if (built && attempt->keyed && !key_still_holds(&attempt->key, &attempt->recipe, &attempt->targets)) {
        attempt->bypass = REASON_INPUTS_CHANGED;
        attempt->keyed = false;
    }
    bool stored = built && !attempt->bypass && store(attempt, built);
    if (attempt->leased && !stored)
        remote_abandon(attempt->key.digest);
    claim_drop(&attempt->claim);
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
