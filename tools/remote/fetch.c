#include "tools/remote/fetch.h"

#include "base/settings.h"
#include "jobs/remote.h"
#include "tools/remote/errand.h"
#include "tools/remote/shared.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* What a distant but healthy server takes. Delay beyond it is charged to the process's one timeout. */
#define FAIR_DELAY (300 * MILLISECOND)
/* If two holders in a row uploaded nothing, the build fails or its result is too large. Wait for no third. */
#define MAX_HOLDERS 2
#define MAX_WASTED_BYTES (2 * ENVELOPE_MAX_SIZE)
#define KEEPER_STEP (5 * MILLISECOND)

struct fetch {
    struct errand errand;
    struct buffer entry;
    size_t useful_bytes; /* of the last download */
    bool lingers;        /* it may hold or wait for a lease, and is counted in shared->lingering */
    bool holds_lease;
};

static uint64_t allowance(void)
{
    uint64_t lost = shared->lost;
    return FAIR_DELAY + (lost < PACE_TIMEOUT - FAIR_DELAY ? PACE_TIMEOUT - FAIR_DELAY - lost : 0);
}

/* Adds the delay of the last exchange to the time that the server has cost, and starts the next. */
static void count_delay(struct fetch *fetch)
{
    struct errand *errand = &fetch->errand;
    uint64_t delay = pace_delay(&errand->server.pace, fetch->useful_bytes);
    if (delay > FAIR_DELAY)
        shared->lost += delay - FAIR_DELAY;
    pace_start(&errand->server.pace, allowance());
}

/* A bad entry counts as absent, so that the build that follows replaces it. */
static char download(struct fetch *fetch, const char *name)
{
    struct errand *errand = &fetch->errand;
    struct server *server = &errand->server;
    struct buffer envelope = {0};
    enum server_result result = server->protocol->get(server, name, ENVELOPE_MAX_SIZE, &envelope);
    const char *flaw = result == SERVER_UNUSABLE ? server->problem : NULL;
    if (result == SERVER_DONE)
        flaw = envelope_open(&errand->secret, errand->key, buffer_span(&envelope), &fetch->entry);
    fetch->useful_bytes = fetch->entry.size ? envelope.size : 0;
    /* A fast server that sends bad entries never reaches the time limit, so limit their bytes too. */
    if (flaw && atomic_fetch_add(&shared->wasted, envelope.size) + envelope.size > MAX_WASTED_BYTES)
        errand_turn_off(errand, SERVER_DOWN, "the server keeps sending bad entries");
    buffer_free(&envelope);
    if (flaw)
        buffer_printf(&errand->notes, "refused the entry for %s: %s\n", digest_text(errand->key).text, flaw);
    if (flaw || result == SERVER_ABSENT)
        return REMOTE_ABSENT;
    if (result == SERVER_DONE)
        return REMOTE_FOUND;
    errand_turn_off(errand, result, server->problem);
    return REMOTE_DOWN;
}

static bool take_lease(struct fetch *fetch)
{
    struct errand *errand = &fetch->errand;
    if (!errand_may_write() || !shared_add_lease(errand->key))
        return false;
    enum server_result result = lease_take(&errand->lease);
    if (result == SERVER_DOWN)
        errand_turn_off(errand, result, errand->server.problem);
    errand_note_write(errand, result);
    fetch->holds_lease = result == SERVER_DONE;
    if (!fetch->holds_lease)
        shared_remove_lease(errand->key);
    return fetch->holds_lease;
}

static bool await_holder(struct fetch *fetch, uint64_t deadline)
{
    struct errand *errand = &fetch->errand;
    if (shared->off || shared->waiting_off || shared->uploads_off)
        return false;
    count_delay(fetch);
    enum lease_wait outcome = lease_await(&errand->lease, deadline, allowance());
    if (outcome == LEASE_SERVER_DOWN)
        errand_turn_off(errand, SERVER_DOWN, errand->server.problem);
    if (outcome == LEASE_UNRELIABLE && !atomic_exchange(&shared->waiting_off, true))
        buffer_printf(&errand->notes,
                      "the lease on %s is stale, forged or held too long; this process waits for no more\n",
                      digest_text(errand->key).text);
    return outcome == LEASE_FREE;
}

static char take_lease_or_await_entry(struct fetch *fetch)
{
    uint64_t deadline = clock_now() + LEASE_LONGEST;
    char verdict = REMOTE_ABSENT;
    for (int holders = 0; verdict == REMOTE_ABSENT && holders < MAX_HOLDERS; holders++) {
        /* Look again even with the lease: its last holder may have finished since we looked. */
        if (take_lease(fetch))
            return download(fetch, fetch->errand.name.text);
        if (!await_holder(fetch, deadline))
            break;
        verdict = download(fetch, fetch->errand.name.text);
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

/* Renews the lease while the application builds. It does not release it: the upload does that. */
static void keep_lease(struct errand *errand)
{
    uint64_t started = clock_now(), renewed = started;
    while (shared_has_lease(errand->key) && !shared->finishing && clock_now() - started < LEASE_LONGEST) {
        clock_sleep(KEEPER_STEP);
        if (clock_now() - renewed < LEASE_RENEWAL)
            continue;
        renewed = clock_now();
        pace_start(&errand->server.pace, PACE_TIMEOUT);
        enum server_result result = lease_renew(&errand->lease);
        errand_note_write(errand, result);
        if (result != SERVER_DONE)
            return;
    }
}

/* Even a read-only node renews, or the entries that such nodes use would expire. */
static void renew_entry(struct errand *errand)
{
    struct server *server = &errand->server;
    if (!server->protocol->renew || !settings.remote_expiry || shared->renewals_off || shared->off)
        return;
    pace_start(&server->pace, PACE_TIMEOUT);
    enum server_result result = server->protocol->renew(server, errand->name.text);
    if (result == SERVER_DOWN)
        errand_turn_off(errand, result, server->problem);
    else if (result == SERVER_REFUSED && !atomic_exchange(&shared->renewals_off, true))
        buffer_printf(&errand->notes, "%s\n", server->problem);
}

static char find(struct fetch *fetch, int client, bool lease)
{
    struct errand *errand = &fetch->errand;
    if (server_open(&errand->server, client, allowance()) != SERVER_DONE) {
        errand_turn_off(errand, SERVER_DOWN, errand->server.problem);
        return REMOTE_DOWN;
    }
    char verdict = download(fetch, errand->name.text);
    if (verdict == REMOTE_ABSENT && !shared->off) {
        count_delay(fetch);
        errand->name = envelope_name(&errand->secret, errand->key, ENVELOPE_PLAIN);
        verdict = download(fetch, errand->name.text);
        if (verdict != REMOTE_FOUND)
            errand->name = envelope_name(&errand->secret, errand->key, ENVELOPE_ENCRYPTED);
    }
    fetch->lingers = verdict == REMOTE_ABSENT && lease && errand->server.protocol->put_expiring;
    if (fetch->lingers && ++shared->lingering <= FETCH_MAX_LINGERING)
        verdict = take_lease_or_await_entry(fetch);
    count_delay(fetch);
    return verdict;
}

/* Without an entry the application gets the notes, and logs them itself. False if it has gone. */
static bool tell(struct fetch *fetch, int client, char verdict)
{
    struct buffer *notes = &fetch->errand.notes;
    if (verdict == REMOTE_ABSENT)
        buffer_printf(notes, "no entry for %s%s\n", digest_text(fetch->errand.key).text,
                      fetch->holds_lease ? "; building it for the fleet" : "");
    struct buffer *content = verdict == REMOTE_FOUND ? &fetch->entry : notes;
    bool heard = send_all(client, span_of(&verdict, 1)) && send_all(client, buffer_span(content));
    /* The worker may hold a copy of the socket, so closing ours would not end the stream. */
    shutdown(client, SHUT_WR);
    buffer_free(content);
    fetch->errand.server.pace.client = -1;
    return heard;
}

void fetch_serve(int client, struct digest key, bool lease)
{
    struct fetch fetch = {0};
    struct errand *errand = &fetch.errand;
    char verdict = REMOTE_DOWN;
    if (errand_begin(errand, key) && !shared->off)
        verdict = find(&fetch, client, lease);
    bool heard = tell(&fetch, client, verdict);
    if (fetch.holds_lease && verdict == REMOTE_ABSENT && heard)
        keep_lease(errand);
    else if (fetch.holds_lease && shared_remove_lease(key) && !shared->off)
        lease_release(&errand->lease);
    shared->lingering -= fetch.lingers;
    if (verdict == REMOTE_FOUND)
        renew_entry(errand);
    errand_end(errand);
}
