#include "tools/remote/upload.h"

#include "base/settings.h"
#include "store/folder.h"
#include "store/store.h"
#include "tools/remote/errand.h"
#include "tools/remote/shared.h"

/* For an upload that nobody waits for. */
#define BACKGROUND_TIMEOUT (15 * SECOND)

static bool seal_own_entry(struct errand *errand, struct buffer *envelope)
{
    struct buffer entry = {0};
    bool found = folder_check() == FOLDER_USABLE && store_read(errand->key, &entry) == REASON_NONE;
    bool sealed = found && envelope_seal(&errand->secret, buffer_span(&entry), envelope);
    if (!sealed)
        buffer_printf(&errand->notes, "not uploading %s: %s\n", digest_text(errand->key).text,
                      found ? "it is too large" : "it is not in the cache");
    buffer_free(&entry);
    return sealed;
}

static void put(struct errand *errand, struct span envelope)
{
    struct server *server = &errand->server;
    enum server_result result = server->protocol->put(server, errand->name.text, envelope);
    errand_note_write(errand, result);
    if (result == SERVER_DONE)
        buffer_printf(&errand->notes, "uploaded %s, %zu bytes\n", digest_text(errand->key).text,
                      envelope.size);
    if (result == SERVER_UNUSABLE)
        buffer_printf(&errand->notes, "not uploading %s: %s\n", digest_text(errand->key).text,
                      server->problem);
}

static void conclude(struct digest key, bool built)
{
    struct errand errand;
    struct buffer envelope = {0};
    bool usable = errand_begin(&errand, key);
    bool sealed = usable && built && errand_may_write() && seal_own_entry(&errand, &envelope);
    bool leased = usable && shared_has_lease(key);
    uint64_t timeout = settings.store == STORE_SYNC ? PACE_TIMEOUT : BACKGROUND_TIMEOUT;
    if ((sealed || leased) && errand_connect(&errand, -1, timeout)) {
        if (sealed)
            put(&errand, buffer_span(&envelope));
        pace_start(&errand.server.pace, timeout);
        if (leased && !shared->off)
            errand_note_write(&errand, lease_release(&errand.lease));
    }
    shared_remove_lease(key);
    errand_end(&errand);
    buffer_free(&envelope);
}

void upload_entry(struct digest key)
{
    conclude(key, true);
}

void upload_abandon(struct digest key)
{
    conclude(key, false);
}
