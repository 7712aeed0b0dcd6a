#include "tools/remote/service.h"

#include "base/settings.h"
#include "jobs/remote.h"
#include "store/folder.h"
#include "store/store.h"
#include "tools/remote/lease.h"
#include "tools/remote/shared.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* What a distant but healthy server takes. Delay beyond it is charged to the process's one timeout. */
#define FAIR_DELAY (300 * MILLISECOND)
/* For an upload that nobody waits for. */
#define BACKGROUND_TIMEOUT (15 * SECOND)
/* If two holders in a row brought no entry, the build fails or its result does not fit. Do not queue up. */
#define MAX_HOLDERS 2
#define MAX_WASTED_BYTES (2 * ENVELOPE_MAX_SIZE)
#define KEEPER_STEP (5 * MILLISECOND)

struct session {
    struct secret secret;
    struct server server;
    struct lease lease;
    struct digest key;
    size_t useful_bytes;
    bool holds_lease;
    struct buffer notes; /* lines for the log */
};

void service_start(void)
{
    shared_start();
    server_prepare();
}

void service_finish(void)
{
    shared->finishing = true;
}

static void turn_off(struct session *session, const char *problem)
{
    if (!atomic_exchange(&shared->off, true))
        buffer_printf(&session->notes, "off for this process: %s\n", problem);
}

static void note_write(struct session *session, enum server_result result)
{
    if (result == SERVER_DOWN)
        turn_off(session, session->server.problem);
    else if (result == SERVER_REFUSED && !atomic_exchange(&shared->uploads_off, true))
        buffer_printf(&session->notes, "no uploads from this process: %s\n", session->server.problem);
}

static bool may_write(void)
{
    return !settings.remote_readonly && !shared->uploads_off;
}

static uint64_t allowance(void)
{
    uint64_t lost = shared->lost;
    return FAIR_DELAY + (lost < PACE_TIMEOUT - FAIR_DELAY ? PACE_TIMEOUT - FAIR_DELAY - lost : 0);
}

/* Ends an exchange that the application waited for, and starts the next. */
static void charge(struct session *session)
{
    uint64_t delay = pace_delay(&session->server.pace, session->useful_bytes);
    if (delay > FAIR_DELAY)
        shared->lost += delay - FAIR_DELAY;
    pace_start(&session->server.pace, allowance());
}

static bool prepare(struct session *session, struct digest key)
{
    *session = (struct session){.key = key};
    session->lease = (struct lease){&session->server, &session->secret, key, shared->holder};
    if (!settings.remote || shared->off)
        return false;
    struct buffer problem = {0};
    bool usable = secret_load(&session->secret, &problem);
    if (!usable)
        turn_off(session, buffer_span(&problem).data);
    buffer_free(&problem);
    return usable;
}

static void end(struct session *session)
{
    remote_log(buffer_span(&session->notes));
    buffer_free(&session->notes);
    server_close(&session->server);
}

static bool connect_to_server(struct session *session, int client, uint64_t timeout)
{
    bool connected = server_open(&session->server, client, timeout) == SERVER_DONE;
    if (!connected)
        turn_off(session, session->server.problem);
    return connected;
}

/* A bad entry counts as absent, so that the build that follows replaces it. */
static char download(struct session *session, struct buffer *entry)
{
    struct server *server = &session->server;
    struct buffer envelope = {0};
    enum server_result result = server->protocol->get(
        server, envelope_name(&session->secret, session->key).text, ENVELOPE_MAX_SIZE, &envelope);
    const char *flaw = result == SERVER_UNUSABLE ? server->problem : NULL;
    if (result == SERVER_DONE)
        flaw = envelope_open(&session->secret, session->key, buffer_span(&envelope), entry);
    session->useful_bytes = entry->size ? envelope.size : 0;
    /* Rubbish that comes quickly takes little time, but must not be fetched again for every program. */
    if (flaw && atomic_fetch_add(&shared->wasted, envelope.size) + envelope.size > MAX_WASTED_BYTES)
        turn_off(session, "the server keeps sending bad entries");
    buffer_free(&envelope);
    if (flaw)
        buffer_printf(&session->notes, "refused the entry for %s: %s\n", digest_text(session->key).text,
                      flaw);
    if (flaw || result == SERVER_ABSENT)
        return REMOTE_ABSENT;
    if (result == SERVER_DONE)
        return REMOTE_FOUND;
    turn_off(session, server->problem);
    return REMOTE_DOWN;
}

static bool take_lease(struct session *session)
{
    if (!may_write() || !shared_add_lease(session->key))
        return false;
    enum server_result result = lease_take(&session->lease);
    note_write(session, result);
    session->holds_lease = result == SERVER_DONE;
    if (!session->holds_lease)
        shared_remove_lease(session->key);
    return session->holds_lease;
}

static bool await_holder(struct session *session, uint64_t deadline)
{
    if (shared->off || shared->waiting_off || shared->uploads_off)
        return false;
    charge(session);
    enum lease_wait outcome = lease_await(&session->lease, deadline, allowance());
    if (outcome == LEASE_SERVER_DOWN)
        turn_off(session, session->server.problem);
    if (outcome == LEASE_UNRELIABLE && !atomic_exchange(&shared->waiting_off, true))
        buffer_printf(&session->notes,
                      "the lease on %s is stale, forged or held too long; this process waits for no more\n",
                      digest_text(session->key).text);
    return outcome == LEASE_FREE;
}

static char take_lease_or_await_entry(struct session *session, struct buffer *entry)
{
    uint64_t deadline = clock_now() + LEASE_LONGEST;
    char verdict = REMOTE_ABSENT;
    for (int holders = 0; verdict == REMOTE_ABSENT && holders < MAX_HOLDERS; holders++) {
        /* Look again even with the lease: its last holder may have finished since we looked. */
        if (take_lease(session))
            return download(session, entry);
        if (!await_holder(session, deadline))
            break;
        verdict = download(session, entry);
    }
    return verdict;
}

static bool send_all(int client, struct span rest)
{
    for (ssize_t sent; rest.size; rest = span_of(rest.data + sent, rest.size - (size_t)sent)) {
        sent = TEMP_FAILURE_RETRY(send(client, rest.data, rest.size, MSG_NOSIGNAL));
        if (sent <= 0)
            return false;
    }
    return true;
}

/* The worker may hold a copy of the socket, so closing ours would not end the stream. */
static bool answer(int client, char verdict, struct span content)
{
    bool heard = send_all(client, span_of(&verdict, 1)) && send_all(client, content);
    shutdown(client, SHUT_WR);
    return heard;
}

/* When it stops, the lease stays until it expires: the upload may be on its way. */
static void keep_lease(struct session *session)
{
    uint64_t started = clock_now(), renewed = started;
    while (shared_has_lease(session->key) && !shared->finishing && clock_now() - started < LEASE_LONGEST) {
        clock_sleep(KEEPER_STEP);
        if (clock_now() - renewed < LEASE_RENEWAL)
            continue;
        renewed = clock_now();
        pace_start(&session->server.pace, PACE_TIMEOUT);
        enum server_result result = lease_renew(&session->lease);
        note_write(session, result);
        if (result != SERVER_DONE)
            return;
    }
}

/* Even a read-only node renews, or the entries that such nodes use would expire. A failure costs only that.
 */
static void renew_entry(struct session *session)
{
    struct server *server = &session->server;
    if (!server->protocol->renew || !settings.remote_expiry || shared->renewals_off || shared->off)
        return;
    pace_start(&server->pace, PACE_TIMEOUT);
    if (server->protocol->renew(server, envelope_name(&session->secret, session->key).text) != SERVER_DONE &&
        !atomic_exchange(&shared->renewals_off, true))
        buffer_printf(&session->notes, "%s\n", server->problem);
}

void service_fetch(int client, struct digest key, bool lease)
{
    struct session session;
    struct buffer entry = {0};
    char verdict = REMOTE_DOWN;
    bool lingers = false;
    if (prepare(&session, key) && connect_to_server(&session, client, allowance())) {
        verdict = download(&session, &entry);
        lingers = verdict == REMOTE_ABSENT && lease && session.server.protocol->put_expiring;
        if (lingers && ++shared->lingering <= SERVICE_MAX_LINGERING)
            verdict = take_lease_or_await_entry(&session, &entry);
        charge(&session);
    }
    if (verdict == REMOTE_ABSENT)
        buffer_printf(&session.notes, "no entry for %s%s\n", digest_text(key).text,
                      session.holds_lease ? "; building it for the fleet" : "");
    bool heard = answer(client, verdict, buffer_span(verdict == REMOTE_FOUND ? &entry : &session.notes));
    if (verdict != REMOTE_FOUND)
        buffer_truncate(&session.notes, 0);
    buffer_free(&entry);
    session.server.pace.client = -1;
    if (session.holds_lease && verdict == REMOTE_ABSENT && heard)
        keep_lease(&session);
    else if (session.holds_lease && shared_remove_lease(key) && !shared->off)
        lease_release(&session.lease);
    shared->lingering -= lingers;
    if (verdict == REMOTE_FOUND)
        renew_entry(&session);
    end(&session);
}

static bool seal_own_entry(struct session *session, struct buffer *envelope)
{
    struct buffer entry = {0};
    bool found = folder_check() == FOLDER_USABLE && store_read(session->key, &entry) == REASON_NONE;
    bool sealed = found && envelope_seal(&session->secret, buffer_span(&entry), envelope);
    if (!sealed)
        buffer_printf(&session->notes, "not uploading %s: %s\n", digest_text(session->key).text,
                      found ? "it is too large" : "it is not in the cache");
    buffer_free(&entry);
    return sealed;
}

static void upload(struct session *session, struct span envelope)
{
    struct server *server = &session->server;
    enum server_result result =
        server->protocol->put(server, envelope_name(&session->secret, session->key).text, envelope);
    note_write(session, result);
    if (result == SERVER_DONE)
        buffer_printf(&session->notes, "uploaded %s, %zu bytes\n", digest_text(session->key).text,
                      envelope.size);
}

static void conclude(struct digest key, bool built)
{
    struct session session;
    struct buffer envelope = {0};
    bool usable = prepare(&session, key);
    bool sealed = usable && built && may_write() && seal_own_entry(&session, &envelope);
    bool leased = usable && shared_has_lease(key);
    uint64_t timeout = settings.store == STORE_SYNC ? PACE_TIMEOUT : BACKGROUND_TIMEOUT;
    if ((sealed || leased) && connect_to_server(&session, -1, timeout)) {
        if (sealed)
            upload(&session, buffer_span(&envelope));
        pace_start(&session.server.pace, timeout);
        if (leased && !shared->off)
            note_write(&session, lease_release(&session.lease));
    }
    shared_remove_lease(key);
    end(&session);
    buffer_free(&envelope);
}

void service_upload(struct digest key)
{
    conclude(key, true);
}

void service_abandon(struct digest key)
{
    conclude(key, false);
}
