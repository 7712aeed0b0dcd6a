/* A stream in the clear, which needs no libcurl. */
#include "tools/remote/server.h"

#include <errno.h>
#include <glib.h>
#include <hiredis/hiredis.h>
#include <pthread.h>
#include <sys/socket.h>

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
static enum server_result tcp_open(struct server *server, const char *host, int port)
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
    if (!context || context->err)
        return server_fail(
            server, SERVER_DOWN,
            "cannot connect (%s); check the host and port in CLSHIM_REMOTE, and that the server runs",
            context ? context->errstr : "out of resources");
    server->socket = context->fd;
    return SERVER_DONE;
}

static ssize_t outcome(ssize_t count)
{
    if (count > 0)
        return count;
    return count < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : STREAM_ENDED;
}

static ssize_t tcp_send(struct server *server, struct span bytes)
{
    return outcome(send(server->socket, bytes.data, bytes.size, MSG_DONTWAIT));
}

static ssize_t tcp_receive(struct server *server, char *room, size_t size)
{
    return outcome(recv(server->socket, room, size, MSG_DONTWAIT));
}

static void tcp_close(struct server *server)
{
    redisFree(server->connection);
}

const struct stream tcp_stream = {
    .open = tcp_open,
    .send = tcp_send,
    .receive = tcp_receive,
    .close = tcp_close,
    .fix = "if it uses TLS, write rediss://",
};
