#include "tools/remote/upload.h"

#include "base/process.h"
#include "base/settings.h"
#include "jobs/outbox.h"
#include "recipe/record.h"
#include "store/claim.h"
#include "store/folder.h"
#include "store/store.h"
#include "tools/remote/errand.h"
#include "tools/remote/shared.h"

/* For an upload that no exit waits for. */
#define BACKGROUND_TIMEOUT (15 * SECOND)
#define RETRIES_WHEN_THROTTLED 2
/* More are left in the outbox, so that a stalled server cannot tie up the children that fetches need. */
#define MAX_UPLOADING 12
/* Entries of one program differ a little in size, since they name their directory and application. */
#define SIZE_SLACK 512

static uint64_t workers_timeout(void)
{
    return settings.store == STORE_SYNC ? PACE_TIMEOUT : BACKGROUND_TIMEOUT;
}

static bool has_binary(struct span entry)
{
    return fields_find(entry_body(entry), RECORD_BINARY).data;
}

/* An entry gains a binary, and grows with machine code and carried files. */
static bool is_as_complete(struct span theirs, struct span ours)
{
    return has_binary(theirs) == has_binary(ours) ? theirs.size + SIZE_SLACK >= ours.size
                                                  : has_binary(theirs);
}

/* SERVER_ABSENT if the server has no valid entry, or one that holds less than ours. */
static enum server_result look_for(struct errand *errand, struct span ours)
{
    struct server *server = &errand->server;
    struct buffer envelope = {0}, theirs = {0};
    pace_start(&server->pace, PACE_TIMEOUT);
    enum server_result result =
        server->protocol->get(server, errand->name.text, ENVELOPE_MAX_SIZE, &envelope);
    if (result == SERVER_UNUSABLE ||
        (result == SERVER_DONE &&
         (envelope_open(&errand->secret, errand->key, buffer_span(&envelope), &theirs) ||
          !is_as_complete(buffer_span(&theirs), ours))))
        result = SERVER_ABSENT;
    buffer_free(&envelope);
    buffer_free(&theirs);
    return result;
}

static enum server_result put(struct errand *errand, struct span entry, uint64_t timeout)
{
    struct server *server = &errand->server;
    struct buffer envelope = {0};
    enum server_result result = SERVER_DONE;
    if (envelope_seal(&errand->secret, entry, &envelope)) {
        pace_start(&server->pace, timeout);
        result = server->protocol->put(server, errand->name.text, buffer_span(&envelope));
        if (result == SERVER_DONE)
            buffer_printf(&errand->notes, "uploaded %s, %zu bytes\n", digest_text(errand->key).text,
                          envelope.size);
    } else {
        buffer_printf(&errand->notes, "not uploading %s: it is too large\n", digest_text(errand->key).text);
    }
    buffer_free(&envelope);
    return result;
}

/* Some stores take one write a second for each object. So a throttled upload has usually lost to a node with
 * the same entry. If not, it is repeated now, since this node may be gone before the next retry. */
static enum server_result deliver(struct errand *errand, struct span entry, bool is_retry, uint64_t timeout)
{
    for (int tries = 0;; tries++) {
        enum server_result result = is_retry || tries ? look_for(errand, entry) : SERVER_ABSENT;
        if (result == SERVER_ABSENT)
            result = put(errand, entry, timeout);
        if (result != SERVER_THROTTLED || tries == RETRIES_WHEN_THROTTLED)
            return result;
        if (look_for(errand, entry) == SERVER_DONE)
            return SERVER_DONE;
        clock_sleep(SECOND + process_random() % (SECOND / 2 << tries));
    }
}

/* An application may have added to the entry meanwhile. It writes the entry before it puts it into
 * the outbox, so take the entry out of the outbox first, and then read it again. */
static void note_sent(struct digest key, struct span sent)
{
    struct buffer now = {0};
    outbox_note_sent(key);
    if (store_read(key, &now) == REASON_NONE && !span_equal(buffer_span(&now), sent))
        outbox_add(key);
    buffer_free(&now);
}

/* One attempt at an entry of the outbox. SERVER_DONE if it needs no other. */
static enum server_result attempt(struct errand *errand, bool is_retry, uint64_t timeout)
{
    struct buffer entry = {0};
    enum reason state = folder_check() == FOLDER_USABLE ? store_read(errand->key, &entry) : REASON_ABSENT;
    /* A read may fail only for a while, as on a network file system, so the entry keeps waiting. */
    if (state == REASON_UNREADABLE)
        return SERVER_UNUSABLE;
    if (state != REASON_NONE) {
        outbox_remove(errand->key);
        return SERVER_DONE;
    }
    enum server_result result = server_open(&errand->server, -1, PACE_TIMEOUT);
    if (result == SERVER_DONE)
        result = deliver(errand, buffer_span(&entry), is_retry, timeout);
    if (result == SERVER_DONE)
        note_sent(errand->key, buffer_span(&entry));
    if (result == SERVER_DONE && !is_retry)
        outbox_note_retry(true);
    if (result == SERVER_UNUSABLE)
        buffer_printf(&errand->notes, "not uploading %s yet: %s\n", digest_text(errand->key).text,
                      errand->server.problem);
    errand_note_write(errand, result);
    buffer_free(&entry);
    return result;
}

/* Keeps retries away from an entry that is being uploaded. */
static struct claim claim_upload(struct digest key)
{
    return claim_take(digest_pair(outbox_id(), key), 0);
}

static void release_lease(struct errand *errand)
{
    struct server *server = &errand->server;
    pace_start(&server->pace, PACE_TIMEOUT);
    if (server->connection || server_open(server, -1, PACE_TIMEOUT) == SERVER_DONE)
        errand_note_write(errand, lease_release(&errand->lease));
}

static void conclude(struct digest key, bool built)
{
    struct errand errand;
    bool usable = errand_begin(&errand, key), leased = shared_has_lease(key);
    enum server_result result = SERVER_DONE;
    if (built && outbox_is_on() && store_has(key)) {
        struct claim claim = claim_upload(key);
        outbox_add(key);
        bool within_limit = ++shared->uploading <= MAX_UPLOADING || leased;
        if (usable && within_limit && errand_may_write())
            result = attempt(&errand, false, workers_timeout());
        shared->uploading--;
        claim_drop(&claim);
    }
    if (usable && leased && !shared->off && result != SERVER_DOWN)
        release_lease(&errand);
    shared_remove_lease(key);
    errand_end(&errand);
}

void upload_entry(struct digest key)
{
    conclude(key, true);
}

void upload_abandon(struct digest key)
{
    conclude(key, false);
}

static enum server_result retry_entry(struct digest key, uint64_t timeout)
{
    struct errand errand;
    struct claim claim = claim_upload(key);
    enum server_result result = errand_begin(&errand, key) ? SERVER_DONE : SERVER_DOWN;
    if (result == SERVER_DONE && (claim.held || !claim.waited))
        result = attempt(&errand, true, timeout);
    claim_drop(&claim);
    errand_end(&errand);
    return result;
}

/* Stops at the first failure that is the server's. It starts at a random entry, so that one which always
 * fails does not hold up the rest. Returns whether nothing failed. */
static bool retry_all(uint64_t timeout, uint64_t deadline)
{
    struct buffer keys = {0};
    outbox_list(&keys);
    size_t count = keys.size / sizeof(struct digest), first = (uint32_t)process_random();
    bool succeeded = true;
    for (size_t i = 0; i < count && clock_now() < deadline; i++) {
        enum server_result result = retry_entry(((struct digest *)keys.data)[(first + i) % count], timeout);
        succeeded &= result == SERVER_DONE;
        if (result != SERVER_DONE && result != SERVER_UNUSABLE)
            break;
    }
    buffer_free(&keys);
    return succeeded;
}

/* The worker looks once a second, and once more when its application exits. It does not stay for retries. */
bool upload_retry_is_due(void)
{
    static uint64_t looked;
    static bool looked_last;
    uint64_t now = clock_now();
    if (looked_last || (!shared->finishing && now - looked < SECOND))
        return false;
    looked = now;
    looked_last = shared->finishing;
    return now - shared->failed_at >= SECOND && !outbox_is_paused() && outbox_count() &&
           folder_check() == FOLDER_USABLE;
}

void upload_retry(void)
{
    /* One of the processes that share the cache folder is enough. */
    struct claim claim = claim_take(outbox_id(), 0);
    if (claim.held || !claim.waited)
        outbox_note_retry(retry_all(workers_timeout(), UINT64_MAX));
    claim_drop(&claim);
}

size_t upload_flush(uint64_t deadline)
{
    if (folder_check() == FOLDER_USABLE && retry_all(BACKGROUND_TIMEOUT, deadline))
        outbox_note_retry(true);
    return outbox_count();
}
