/* Redis and Valkey. STRLEN, GET, SET and DEL are all that it needs, so that the narrowest access list will
 * do. TTL and EXPIRE renew entries. */
#include "base/settings.h"
#include "tools/remote/server.h"

#include <glib.h>
#include <hiredis/hiredis.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_PORT 6379
/* Room for any reply but a value, and for the framing of one. */
#define SHORT_REPLY 4096
#define CHUNK (64 << 10)

static const struct {
    const char *code;
    enum server_result result;
    const char *problem;
} errors[] = {
    {"NOAUTH", SERVER_DOWN, "the server wants a password; write redis://[USER]:PASSWORD@HOST"},
    {"WRONGPASS", SERVER_DOWN, "the server refuses the user or password in CLSHIM_REMOTE"},
    {"ERR AUTH", SERVER_DOWN, "the server has no password; take it out of CLSHIM_REMOTE"},
    {"ERR DB", SERVER_DOWN, "the server has no database of the number in CLSHIM_REMOTE"},
    {"ERR max number", SERVER_DOWN, "the server has too many clients; raise its maxclients"},
    {"DENIED", SERVER_DOWN, "the server is in protected mode; give it a password"},
    {"LOADING", SERVER_DOWN, "the server is still loading its data; try again later"},
    {"MOVED", SERVER_DOWN, "the server is part of a Redis Cluster; name a single server or a proxy"},
    {"WRONGTYPE", SERVER_UNUSABLE, "it is not a string"},
    {"OOM", SERVER_REFUSED, "the server is full; raise its maxmemory, or set maxmemory-policy allkeys-lru"},
    {"MISCONF", SERVER_REFUSED, "the server cannot save to its disk and takes no writes; see its log"},
    {"NOREPLICAS", SERVER_REFUSED, "the server takes no writes until enough of its replicas are up"},
    {"READONLY", SERVER_REFUSED, "the server is a read-only replica; set CLSHIM_REMOTE_READONLY=on"},
    {"NOPERM", SERVER_REFUSED,
     "the server denies this user a command; allow STRLEN and GET on clshim-*, and either SET and DEL or "
     "set CLSHIM_REMOTE_READONLY=on"},
    {"ERR unknown", SERVER_REFUSED,
     "the server answers with an error: it lacks a command; try it with redis-cli"},
    {"", SERVER_DOWN, "the server answers with an error; try it with redis-cli"},
};

static enum server_result not_redis(struct server *server)
{
    return server_fail(server, SERVER_DOWN, "the server does not answer as Redis does; check the port");
}

/* Judges one try to move bytes, and waits a little if none could. */
static enum server_result keep_pace(struct server *server, ssize_t moved, short event)
{
    if (moved == STREAM_ENDED)
        return server_fail(server, SERVER_DOWN, "the server closed the connection; see its log, and %s",
                           server->stream->fix);
    if (!pace_allows(&server->pace, (uint64_t)moved))
        return server_too_slow(server);
    if (!moved)
        poll(&(struct pollfd){.fd = server->socket, .events = event}, 1, PACE_STEP_MS);
    return SERVER_DONE;
}

static enum server_result send_request(struct server *server, struct span rest)
{
    for (ssize_t sent; rest.size; rest = span_of(rest.data + sent, rest.size - (size_t)sent)) {
        sent = server->stream->send(server, rest);
        if (keep_pace(server, sent, POLLOUT) != SERVER_DONE)
            return SERVER_DOWN;
    }
    return SERVER_DONE;
}

static enum server_result read_reply(struct server *server, redisReader *reader, size_t limit,
                                     redisReply **reply)
{
    char bytes[CHUNK];
    for (size_t total = 0; !*reply;) {
        ssize_t got = server->stream->receive(server, bytes, sizeof bytes);
        if (keep_pace(server, got, POLLIN) != SERVER_DONE)
            return SERVER_DOWN;
        /* We never ask for a collection, and hiredis would allocate whatever length one claims. */
        bool scalar = total || !got || strchr("+-:$", *bytes);
        total += (size_t)got;
        if (!scalar || total > limit + SHORT_REPLY ||
            redisReaderFeed(reader, bytes, (size_t)got) != REDIS_OK ||
            redisReaderGetReply(reader, (void **)reply) != REDIS_OK)
            return not_redis(server);
    }
    return SERVER_DONE;
}

struct answer {
    int type;             /* the type of reply that means success */
    size_t limit;         /* for a string */
    struct buffer *value; /* likewise */
    long long integer;
};

static enum server_result interpret(struct server *server, const redisReply *reply, struct answer *answer)
{
    if (reply->type == REDIS_REPLY_NIL)
        return SERVER_ABSENT;
    for (size_t i = 0; reply->type == REDIS_REPLY_ERROR && i < COUNT_OF(errors); i++) {
        if (span_starts_with(span_of(reply->str, reply->len), errors[i].code))
            return server_fail(server, errors[i].result, "%s", errors[i].problem);
    }
    if (reply->type != answer->type)
        return not_redis(server);
    answer->integer = reply->integer;
    if (answer->value)
        buffer_add(answer->value, reply->str, reply->len);
    return SERVER_DONE;
}

/* The format is hiredis's: each word is one argument, whatever it holds. */
static enum server_result command(struct server *server, struct answer *answer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *request = NULL;
    int size = redisvFormatCommand(&request, format, arguments);
    va_end(arguments);
    redisReader *reader = redisReaderCreate();
    redisReply *reply = NULL;
    enum server_result result = size > 0 && reader ? send_request(server, span_of(request, (size_t)size))
                                                   : server_fail(server, SERVER_DOWN, "out of memory");
    if (result == SERVER_DONE)
        result = read_reply(server, reader, answer->limit, &reply);
    if (result == SERVER_DONE && reply)
        result = interpret(server, reply, answer);
    freeReplyObject(reply);
    if (reader)
        redisReaderFree(reader);
    free(request);
    return result;
}

#define STATUS (&(struct answer){.type = REDIS_REPLY_STATUS})
#define INTEGER (&(struct answer){.type = REDIS_REPLY_INTEGER})

static enum server_result log_in(struct server *server, guint64 database)
{
    enum server_result result = SERVER_DONE;
    /* As for redis-cli, credentials without a colon are a password. */
    const char *password = server->password ? server->password : server->user;
    if (server->password && *server->user)
        result = command(server, STATUS, "AUTH %s %s", server->user, password);
    else if (password && *password)
        result = command(server, STATUS, "AUTH %s", password);
    if (result == SERVER_DONE && database)
        result = command(server, STATUS, "SELECT %d", (int)database);
    return result == SERVER_ABSENT ? not_redis(server) : result == SERVER_DONE ? result : SERVER_DOWN;
}

/* Leaves `number` as it is if the URL has no such part. */
static bool take_number(const GMatchInfo *match, const char *part, guint64 largest, guint64 *number)
{
    g_autofree char *digits = g_match_info_fetch_named(match, part);
    return !digits || !*digits || g_ascii_string_to_unsigned(digits, 10, 0, largest, number, NULL);
}

static void redis_prepare(const struct server *server)
{
    if (server->stream->prepare)
        server->stream->prepare(server);
}

static enum server_result redis_connect(struct server *server)
{
    g_autoptr(GRegex) form =
        g_regex_new("^\\w+://(?|\\[(?<host>[^]/]+)]|(?<host>[^][/:?# ]+))(:(?<port>\\d*))?"
                    "(/+(?<database>\\d*)/*)?(#.*)?$",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    guint64 port = DEFAULT_PORT, database = 0;
    if (!g_regex_match(form, server->url, 0, &match) || !take_number(match, "port", G_MAXUINT16, &port) ||
        !take_number(match, "database", G_MAXINT, &database))
        return server_fail(
            server, SERVER_DOWN,
            "CLSHIM_REMOTE is malformed; write redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]");
    g_autofree char *host = g_match_info_fetch_named(match, "host");
    enum server_result result = server->stream->open(server, host, (int)port);
    return result == SERVER_DONE ? log_in(server, database) : result;
}

static enum server_result redis_get(struct server *server, const char *name, size_t limit,
                                    struct buffer *value)
{
    struct answer length = {.type = REDIS_REPLY_INTEGER};
    enum server_result result = command(server, &length, "STRLEN %s", name);
    if (result != SERVER_DONE)
        return result;
    if (length.integer == 0)
        return SERVER_ABSENT;
    if ((unsigned long long)length.integer > limit)
        return server_fail(server, SERVER_UNUSABLE, "it is too large");
    return command(server, &(struct answer){.type = REDIS_REPLY_STRING, .limit = limit, .value = value},
                   "GET %s", name);
}

static enum server_result redis_put(struct server *server, const char *name, struct span value)
{
    enum server_result result =
        settings.remote_expiry
            ? command(server, STATUS, "SET %s %b EX %d", name, value.data, value.size, settings.remote_expiry)
            : command(server, STATUS, "SET %s %b", name, value.data, value.size);
    return result == SERVER_ABSENT ? not_redis(server) : result;
}

/* Never shortens a life: the node that wrote the value may have chosen a longer one, or an endless one. */
static enum server_result redis_renew(struct server *server, const char *name)
{
    struct answer left = {.type = REDIS_REPLY_INTEGER};
    enum server_result result = command(server, &left, "TTL %s", name);
    if (result == SERVER_DONE && left.integer >= 0 && left.integer <= settings.remote_expiry)
        result = command(server, INTEGER, "EXPIRE %s %d", name, settings.remote_expiry);
    if (result != SERVER_REFUSED)
        return result;
    return server_fail(
        server, result,
        "hits do not renew entries, which expire even while in use; allow TTL and EXPIRE, or set "
        "CLSHIM_REMOTE_EXPIRY=off where entries are uploaded");
}

static enum server_result redis_put_expiring(struct server *server, const char *name, struct span value,
                                             uint64_t lifetime, bool exists)
{
    return command(server, STATUS, "SET %s %b PX %d %s", name, value.data, value.size,
                   (int)(lifetime / MILLISECOND), exists ? "XX" : "NX");
}

static enum server_result redis_remove(struct server *server, const char *name)
{
    return command(server, INTEGER, "DEL %s", name);
}

static void redis_disconnect(struct server *server)
{
    server->stream->close(server);
}

const struct server_protocol redis_protocol = {
    .prepare = redis_prepare,
    .connect = redis_connect,
    .get = redis_get,
    .put = redis_put,
    .renew = redis_renew,
    .put_expiring = redis_put_expiring,
    .remove = redis_remove,
    .disconnect = redis_disconnect,
};
