/* Redis and Valkey. Only STRLEN, GET, SET and DEL, so that the narrowest access list will do. */
#include "tools/remote/server.h"

#include <glib.h>
#include <hiredis/hiredis.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>

#define DEFAULT_PORT 6379
/* Room for any reply but a value, and for the framing of one. */
#define SHORT_REPLY 4096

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
    {"READONLY", SERVER_REFUSED, "the server is a read-only replica; set CLSHIM_REMOTE_READONLY=on"},
    {"NOPERM", SERVER_REFUSED,
     "the server denies this user a command; allow STRLEN and GET on clshim-*, and either SET and DEL or "
     "set CLSHIM_REMOTE_READONLY=on"},
    {"", SERVER_DOWN, "the server answers with an error; try it with redis-cli"},
};

static enum server_result not_redis(struct server *server)
{
    return server_fail(server, SERVER_DOWN, "the server does not answer as Redis does; check the port");
}

static enum server_result lost(struct server *server)
{
    if (((redisContext *)server->connection)->err == REDIS_ERR_PROTOCOL)
        return not_redis(server);
    return server_fail(server, SERVER_DOWN, "the server closed the connection; see its log");
}

static bool await(struct server *server, short event)
{
    struct pollfd socket = {.fd = ((redisContext *)server->connection)->fd, .events = event};
    while (pace_allows(&server->pace, 0)) {
        if (poll(&socket, 1, PACE_STEP_MS) > 0)
            return true;
    }
    return false;
}

static enum server_result send_command(struct server *server)
{
    redisContext *context = server->connection;
    for (int done = 0; !done;) {
        size_t before = sdslen(context->obuf);
        if (!await(server, POLLOUT))
            return server_too_slow(server);
        if (redisBufferWrite(context, &done) != REDIS_OK)
            return lost(server);
        pace_allows(&server->pace, before - sdslen(context->obuf));
    }
    return SERVER_DONE;
}

/* Not redisGetReply, which takes any number of bytes at any pace. */
static enum server_result read_reply(struct server *server, size_t limit, redisReply **reply)
{
    redisContext *context = server->connection;
    const redisReader *reader = context->reader;
    for (size_t total = 0; !*reply;) {
        size_t before = reader->len;
        if (!await(server, POLLIN))
            return server_too_slow(server);
        if (redisBufferRead(context) != REDIS_OK)
            return lost(server);
        total += reader->len - before;
        pace_allows(&server->pace, reader->len - before);
        /* We never ask for a collection, and hiredis would allocate whatever length one claims. */
        bool scalar = reader->ridx >= 0 || strchr("+-:$", reader->buf[reader->pos]);
        if (total > limit + SHORT_REPLY || !scalar)
            return not_redis(server);
        if (redisGetReplyFromReader(context, (void **)reply) != REDIS_OK)
            return lost(server);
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
    int appended = redisvAppendCommand(server->connection, format, arguments);
    va_end(arguments);
    redisReply *reply = NULL;
    enum server_result result = appended == REDIS_OK ? send_command(server) : lost(server);
    if (result == SERVER_DONE)
        result = read_reply(server, answer->limit, &reply);
    if (result == SERVER_DONE && reply)
        result = interpret(server, reply, answer);
    freeReplyObject(reply);
    return result;
}

#define STATUS (&(struct answer){.type = REDIS_REPLY_STATUS})

struct dial {
    char *host;
    int port;
    redisContext *context;
};

static void *dial_and_wait(void *argument)
{
    struct dial *dial = argument;
    dial->context = redisConnect(dial->host, dial->port);
    return NULL;
}

/* On a thread, because hiredis puts no limit on looking up a name. */
static enum server_result dial(struct server *server, const char *host, int port)
{
    struct dial *dial = g_new(struct dial, 1);
    *dial = (struct dial){.host = g_strdup(host), .port = port};
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, dial_and_wait, dial) == 0;
    while (started) {
        uint64_t until = clock_wall() + PACE_STEP_MS * MILLISECOND;
        if (!pthread_timedjoin_np(thread, NULL, &(struct timespec){until / SECOND, until % SECOND}))
            break;
        if (!pace_allows(&server->pace, 0)) {
            /* The thread keeps `dial`, until this short-lived process ends. */
            pthread_detach(thread);
            return server_too_slow(server);
        }
    }
    redisContext *context = server->connection = dial->context;
    g_free(dial->host);
    g_free(dial);
    /* The timeout makes a long write come back, so that its pace can be judged. */
    if (context && !context->err && redisSetTimeout(context, (struct timeval){.tv_sec = 1}) == REDIS_OK)
        return SERVER_DONE;
    return server_fail(
        server, SERVER_DOWN,
        "cannot connect (%s); check the host and port in CLSHIM_REMOTE, and that the server runs",
        context ? context->errstr : "out of resources");
}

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

static bool parse_database(const char *path, guint64 *database)
{
    g_autofree char *number = g_strstrip(g_strdelimit(g_strdup(path), "/", ' '));
    return !*number || g_ascii_string_to_unsigned(number, 10, 0, G_MAXINT, database, NULL);
}

static enum server_result redis_connect(struct server *server)
{
    g_autofree char *host = NULL, *path = NULL, *query = NULL;
    int port;
    guint64 database = 0;
    if (!g_uri_split(server->url, G_URI_FLAGS_NONE, NULL, NULL, &host, &port, &path, &query, NULL, NULL) ||
        !host || !*host || query || !parse_database(path, &database))
        return server_fail(
            server, SERVER_DOWN,
            "CLSHIM_REMOTE is malformed; write redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]");
    enum server_result result = dial(server, host, port < 0 ? DEFAULT_PORT : port);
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
    enum server_result result = command(server, STATUS, "SET %s %b", name, value.data, value.size);
    return result == SERVER_ABSENT ? not_redis(server) : result;
}

static enum server_result redis_put_expiring(struct server *server, const char *name, struct span value,
                                             uint64_t lifetime, bool exists)
{
    return command(server, STATUS, "SET %s %b PX %d %s", name, value.data, value.size,
                   (int)(lifetime / MILLISECOND), exists ? "XX" : "NX");
}

static enum server_result redis_remove(struct server *server, const char *name)
{
    return command(server, &(struct answer){.type = REDIS_REPLY_INTEGER}, "DEL %s", name);
}

static void redis_disconnect(struct server *server)
{
    redisFree(server->connection);
}

const struct server_protocol redis_protocol = {
    .connect = redis_connect,
    .get = redis_get,
    .put = redis_put,
    .put_expiring = redis_put_expiring,
    .remove = redis_remove,
    .disconnect = redis_disconnect,
};
