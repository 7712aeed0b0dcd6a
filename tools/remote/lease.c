#include "tools/remote/lease.h"

#include "base/process.h"

#include <stdio.h>
#include <string.h>

#define PURPOSE "lease"
#define FIRST_PAUSE (5 * MILLISECOND)
#define LONGEST_PAUSE (500 * MILLISECOND)

struct value {
    struct digest key;
    uint64_t holder;
    uint64_t renewal;
    struct tag tag;
};

struct name {
    char text[sizeof(struct envelope_name) + 8];
};

static struct name name_of(const struct lease *lease)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%s-lease",
             envelope_name(lease->secret, lease->key, ENVELOPE_ENCRYPTED).text);
    return name;
}

static struct span covered(const struct value *value)
{
    return span_of(value, offsetof(struct value, tag));
}

static enum server_result write_value(const struct lease *lease, bool exists)
{
    struct value value = {.key = lease->key, .holder = lease->holder, .renewal = clock_now()};
    value.tag = secret_sign(lease->secret, PURPOSE, covered(&value));
    return lease->server->protocol->put_expiring(lease->server, name_of(lease).text,
                                                 span_of(&value, sizeof value), LEASE_LIFETIME, exists);
}

static enum server_result read_value(const struct lease *lease, struct value *value)
{
    struct buffer bytes = {0};
    enum server_result result =
        lease->server->protocol->get(lease->server, name_of(lease).text, sizeof *value, &bytes);
    *value = (struct value){0};
    if (bytes.size == sizeof *value)
        memcpy(value, bytes.data, sizeof *value);
    buffer_free(&bytes);
    bool genuine = secret_verify(lease->secret, PURPOSE, covered(value), &value->tag) &&
                   digest_equal(value->key, lease->key);
    return result == SERVER_DONE && !genuine ? SERVER_UNUSABLE : result;
}

static enum server_result check_ours(const struct lease *lease)
{
    struct value value;
    enum server_result result = read_value(lease, &value);
    bool another = result == SERVER_UNUSABLE || (result == SERVER_DONE && value.holder != lease->holder);
    return another ? SERVER_ABSENT : result;
}

enum server_result lease_take(const struct lease *lease)
{
    return write_value(lease, false);
}

enum server_result lease_renew(const struct lease *lease)
{
    enum server_result result = check_ours(lease);
    return result == SERVER_DONE ? write_value(lease, true) : result;
}

enum server_result lease_release(const struct lease *lease)
{
    enum server_result result = check_ours(lease);
    return result == SERVER_DONE ? lease->server->protocol->remove(lease->server, name_of(lease).text)
                                 : result;
}

/* A tenth of the time so far: little is lost on a short build, and a long one costs the server few requests.
 * The random part keeps nodes that started together from asking together. */
static void pause_after(uint64_t waited)
{
    uint64_t pause = FIRST_PAUSE + waited / 10;
    pause = pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE;
    clock_sleep(pause / 2 + process_random() % (pause / 2));
}

enum lease_wait lease_await(const struct lease *lease, uint64_t deadline, uint64_t allowance)
{
    struct value seen = {0}, value;
    uint64_t started = clock_now(), renewed = started;
    for (;; seen = value) {
        uint64_t asked = clock_now();
        pace_start(&lease->server->pace, allowance);
        enum server_result result = read_value(lease, &value);
        if (result == SERVER_ABSENT)
            return LEASE_FREE;
        if (result != SERVER_DONE)
            return result == SERVER_UNUSABLE ? LEASE_UNRELIABLE : LEASE_SERVER_DOWN;
        if (value.holder == lease->holder || (seen.holder && value.holder != seen.holder))
            return LEASE_FREE;
        if (value.renewal > seen.renewal)
            renewed = clock_now();
        value.renewal = value.renewal > seen.renewal ? value.renewal : seen.renewal;
        if (asked > renewed + LEASE_LIFETIME + LEASE_RENEWAL / 10 || asked > deadline)
            return LEASE_UNRELIABLE;
        pause_after(clock_now() - started);
    }
}
