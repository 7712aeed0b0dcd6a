#include "tools/remote/errand.h"

#include "base/settings.h"
#include "jobs/remote.h"
#include "tools/remote/shared.h"

void errand_turn_off(struct errand *errand, enum server_result result, const char *problem)
{
    if (!atomic_exchange(&shared->off, true))
        buffer_printf(&errand->notes, "off for this process: %s\n", problem);
    if (result == SERVER_THROTTLED)
        return;
    shared->uploads_off = true;
    shared->failed_at = clock_now();
}

void errand_note_write(struct errand *errand, enum server_result result)
{
    if (result == SERVER_DONE || result == SERVER_ABSENT)
        return;
    shared->failed_at = clock_now();
    /* An entry that is too large says nothing of the next. */
    if (result != SERVER_UNUSABLE && !atomic_exchange(&shared->uploads_off, true))
        buffer_printf(&errand->notes, "uploads are put off: %s\n", errand->server.problem);
}

bool errand_may_write(void)
{
    return !settings.remote_readonly && !shared->uploads_off;
}

bool errand_begin(struct errand *errand, struct digest key)
{
    *errand = (struct errand){.key = key};
    errand->lease = (struct lease){&errand->server, &errand->secret, key, shared->holder};
    if (!settings.remote)
        return false;
    struct buffer problem = {0};
    bool usable = secret_load(&errand->secret, &problem);
    if (usable)
        errand->name = envelope_name(&errand->secret, key, ENVELOPE_ENCRYPTED);
    else
        errand_turn_off(errand, SERVER_DOWN, buffer_span(&problem).data);
    buffer_free(&problem);
    return usable;
}

void errand_end(struct errand *errand)
{
    remote_log(buffer_span(&errand->notes));
    buffer_free(&errand->notes);
    server_close(&errand->server);
}
