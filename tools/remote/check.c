#include "tools/remote/check.h"

#include "base/settings.h"
#include "jobs/outbox.h"
#include "store/entry.h"
#include "tools/remote/envelope.h"
#include "tools/remote/server.h"

/* No program has this key. */
static const struct digest probe_key;

static void add_address(const struct server *server, struct buffer *message)
{
    settings_show_remote(message);
    if (server->route)
        buffer_printf(message, " at %s", server->route);
}

static bool is_failure(enum server_result result)
{
    return result == SERVER_REFUSED || result == SERVER_THROTTLED || result == SERVER_DOWN;
}

static bool can_read(struct server *server, const char *name)
{
    struct buffer value = {0};
    enum server_result result = server->protocol->get(server, name, ENVELOPE_MAX_SIZE, &value);
    buffer_free(&value);
    return !is_failure(result);
}

static bool keeps_a_probe(struct server *server, const struct secret *secret, const char *name)
{
    struct buffer entry = {0}, sent = {0}, returned = {0};
    entry_begin(&entry);
    bool sealed = entry_seal(&entry, probe_key) && envelope_seal(secret, buffer_span(&entry), &sent);
    pace_start(&server->pace, PACE_TIMEOUT);
    enum server_result result = sealed ? server->protocol->put(server, name, buffer_span(&sent))
                                       : server_fail(server, SERVER_DOWN, "out of memory");
    pace_start(&server->pace, PACE_TIMEOUT);
    bool taken = result == SERVER_DONE;
    if (taken)
        result = server->protocol->get(server, name, ENVELOPE_MAX_SIZE, &returned);
    /* It may be another node's probe by now, with another nonce. */
    buffer_free(&entry);
    bool kept = result == SERVER_DONE && !envelope_open(secret, probe_key, buffer_span(&returned), &entry);
    if (taken && !kept && !is_failure(result))
        server_fail(server, result,
                    "the server takes an upload but does not give it back; check that it stores files and "
                    "lets this user read them");
    buffer_free(&entry);
    buffer_free(&sent);
    buffer_free(&returned);
    return kept;
}

/* Adds warnings about a server that works. */
static void add_doubts(struct server *server, const char *name, struct buffer *doubts)
{
    if (!settings.jobs)
        buffer_printf(doubts, ". But with CLSHIM_JOBS=off, applications do not use it");
    /* A 403, which is a missing object on some servers and a lack of rights on others. */
    if (settings.remote_readonly && *server->problem)
        buffer_printf(doubts, ". If nothing is ever fetched: %s", server->problem);
    pace_start(&server->pace, PACE_TIMEOUT);
    if (server->protocol->renew && settings.remote_expiry &&
        server->protocol->renew(server, name) != SERVER_DONE)
        buffer_printf(doubts, ". But %s", server->problem);
}

static bool check_server(const struct secret *secret, struct buffer *message, struct buffer *doubts)
{
    struct server server;
    struct envelope_name name = envelope_name(secret, probe_key, ENVELOPE_ENCRYPTED);
    /* Before the time limit runs: libraries can be slow to load from a cluster's file system. */
    server_prepare();
    bool works = server_open(&server, -1, PACE_TIMEOUT) == SERVER_DONE && can_read(&server, name.text) &&
                 (settings.remote_readonly || keeps_a_probe(&server, secret, name.text));
    add_address(&server, message);
    if (works) {
        buffer_printf(message, " answers%s; the key's fingerprint is %s",
                      settings.remote_readonly ? " (read-only)" : " and takes uploads", secret->fingerprint);
        add_doubts(&server, name.text, doubts);
    } else {
        buffer_printf(message, ": %s", server.problem);
    }
    if (outbox_count())
        buffer_printf(works ? doubts : message,
                      ". Entries that wait for upload: %zu; `clshim wait` sends them", outbox_count());
    server_close(&server);
    return works;
}

bool remote_check(struct buffer *message, struct buffer *doubts)
{
    if (!settings.remote) {
        buffer_printf(message, "none: CLSHIM_REMOTE is not set");
        return true;
    }
    struct secret secret;
    struct buffer problem = {0};
    bool has_secret = secret_load(&secret, &problem);
    if (!has_secret)
        buffer_printf(message, "the remote is off: %s", buffer_span(&problem).data);
    buffer_free(&problem);
    return has_secret && check_server(&secret, message, doubts);
}
