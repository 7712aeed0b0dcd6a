#include "tools/remote/errand.h"

#include "base/settings.h"
#include "jobs/remote.h"
#include "tools/remote/shared.h"

void errand_turn_off(struct errand *errand, const char *problem)
{
    if (!atomic_exchange(&shared->off, true))
        buffer_printf(&errand->notes, "off for this process: %s\n", problem);
}

void errand_note_write(struct errand *errand, enum server_result result)
{
    if (result == SERVER_DOWN)
        errand_turn_off(errand, errand->server.problem);
    else if (result == SERVER_REFUSED && !atomic_exchange(&shared->uploads_off, true))
        buffer_printf(&errand->notes, "no uploads from this process: %s\n", errand->server.problem);
}

bool errand_may_write(void)
{
    return !settings.remote_readonly && !shared->uploads_off;
}

bool errand_begin(struct errand *errand, struct digest key)
{
    *errand = (struct errand){.key = key};
    errand->lease = (struct lease){&errand->server, &errand->secret, key, shared->holder};
    if (!settings.remote || shared->off)
        return false;
    struct buffer problem = {0};
    bool usable = secret_load(&errand->secret, &problem);
    if (usable)
        errand->name = envelope_name(&errand->secret, key);
    else
        errand_turn_off(errand, buffer_span(&problem).data);
    buffer_free(&problem);
    return usable;
}

void errand_end(struct errand *errand)
{
    remote_log(buffer_span(&errand->notes));
    buffer_free(&errand->notes);
    server_close(&errand->server);
}

bool errand_connect(struct errand *errand, int client, uint64_t allowance)
{
    bool connected = server_open(&errand->server, client, allowance) == SERVER_DONE;
    if (!connected)
        errand_turn_off(errand, errand->server.problem);
    return connected;
}
