#include "tools/remote/server.h"

#include "base/settings.h"

#include <glib.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The build leaves out the files whose library it lacks, and these are then NULL. */
#pragma weak redis_protocol
#pragma weak http_protocol
#pragma weak s3_protocol
#pragma weak tcp_stream
#pragma weak tls_stream

static const struct scheme {
    const char *prefix;
    const struct server_protocol *protocol;
    const struct stream *stream;
    const char *libraries;
    const char *credentials_end; /* what they cannot hold unencoded, or NULL if the URL has none */
} schemes[] = {
    {"redis:", &redis_protocol, &tcp_stream, "hiredis", ""},
    {"rediss:", &redis_protocol, &tls_stream, "hiredis or libcurl", ""},
    {"http:", &http_protocol, NULL, "libcurl", "/?#"},
    {"https:", &http_protocol, NULL, "libcurl", "/?#"},
    {"s3:", &s3_protocol, NULL, "libcurl", NULL},
};

/* The setting has one of these schemes. */
static const struct scheme *scheme_in_use(void)
{
    const struct scheme *scheme = schemes;
    while (g_ascii_strncasecmp(settings.remote, scheme->prefix, strlen(scheme->prefix)) != 0)
        scheme++;
    return scheme;
}

/* A percent sign that starts no escape was meant as itself. */
static char *decode(const char *start, const char *end)
{
    char *decoded = g_uri_unescape_segment(start, end, NULL);
    return decoded ? decoded : g_strndup(start, (gsize)(end - start));
}

/* People leave an @ in a password as it is, so the last one ends the credentials. */
static void take_credentials(struct server *server, const char *url, const char *end)
{
    const char *start = strstr(url, "://") + 3;
    const char *at = end ? memrchr(start, '@', strcspn(start, end)) : NULL;
    server->url = g_strdup_printf("%.*s%s", (int)(start - url), url, at ? at + 1 : start);
    if (!at)
        return;
    const char *colon = memchr(start, ':', (size_t)(at - start));
    server->user = decode(start, colon ? colon : at);
    server->password = colon ? decode(colon + 1, at) : NULL;
}

/* Fills in a server from CLSHIM_REMOTE. False if this build cannot reach one of its kind. */
static bool describe(struct server *server)
{
    const struct scheme *scheme = scheme_in_use();
    *server =
        (struct server){.protocol = scheme->protocol, .stream = scheme->stream, .named_by = "CLSHIM_REMOTE"};
    take_credentials(server, settings.remote, scheme->credentials_end);
    return server->protocol && (server->stream || server->protocol != &redis_protocol);
}

void server_prepare(void)
{
    struct server server = {0};
    if (settings.remote && describe(&server))
        server.protocol->prepare(&server);
    server_close(&server);
}

enum server_result server_open(struct server *server, int client, uint64_t allowance)
{
    if (!describe(server))
        return server_fail(server, SERVER_DOWN,
                           "this clshim was built without %s; install the headers and build again",
                           scheme_in_use()->libraries);
    /* A server may hang up during any write, and TLS libraries write without MSG_NOSIGNAL. */
    signal(SIGPIPE, SIG_IGN);
    server->pace = (struct pace){.client = client, .last_heartbeat = clock_now()};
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
