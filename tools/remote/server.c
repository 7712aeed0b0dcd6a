#include "tools/remote/server.h"

#include "base/settings.h"

#include <glib.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A percent sign that starts no escape was meant as itself. */
static char *decode(const char *start, const char *end)
{
    char *decoded = g_uri_unescape_segment(start, end, NULL);
    return decoded ? decoded : g_strndup(start, (gsize)(end - start));
}

/* People leave an @ in a password as it is, so the last one ends the credentials. Only an HTTP URL can have
 * one after the host. */
static void take_credentials(struct server *server, const char *url)
{
    const char *start = strstr(url, "://") + 3;
    const char *at = memrchr(start, '@', strcspn(start, server->protocol == &http_protocol ? "/?#" : ""));
    server->url = g_strdup_printf("%.*s%s", (int)(start - url), url, at ? at + 1 : start);
    if (!at)
        return;
    const char *colon = memchr(start, ':', (size_t)(at - start));
    server->user = decode(start, colon ? colon : at);
    server->password = colon ? decode(colon + 1, at) : NULL;
}

static const struct server_protocol *protocol(void)
{
    return g_ascii_strncasecmp(settings.remote, "redis:", strlen("redis:")) == 0 ? &redis_protocol
                                                                                 : &http_protocol;
}

void server_prepare(void)
{
    if (settings.remote && protocol()->prepare)
        protocol()->prepare();
}

enum server_result server_open(struct server *server, int client, uint64_t allowance)
{
    server_prepare();
    *server =
        (struct server){.protocol = protocol(), .pace = {.client = client, .last_heartbeat = clock_now()}};
    /* hiredis writes without MSG_NOSIGNAL. */
    signal(SIGPIPE, SIG_IGN);
    take_credentials(server, settings.remote);
    pace_start(&server->pace, allowance);
    return server->protocol->connect(server);
}

void server_close(struct server *server)
{
    if (server->connection)
        server->protocol->disconnect(server);
    g_free(server->url);
    g_free(server->user);
    g_free(server->password);
}

enum server_result server_fail(struct server *server, enum server_result result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(server->problem, sizeof server->problem, format, arguments);
    va_end(arguments);
    return result;
}

enum server_result server_too_slow(struct server *server)
{
    return server_fail(server, SERVER_DOWN,
                       "the server did not answer in time; check its load, and the network on the way to it");
}
