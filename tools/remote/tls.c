/* A stream through TLS. libcurl makes the connection as for HTTPS, verifies the certificate, and sends no
 * request. So every kind of server is trusted in the same way, and with any version of hiredis. */
#include "tools/remote/libcurl.h"

#include <glib.h>
#include <string.h>

static void tls_prepare(const struct server *server)
{
    libcurl_prepare(server, true);
}

static enum server_result tls_open(struct server *server, const char *host, int port)
{
    if (libcurl_open(server) != SERVER_DONE)
        return SERVER_DOWN;
    CURL *curl = server->connection;
    g_autofree char *url = strchr(host, ':') ? g_strdup_printf("https://[%s]:%d", host, port)
                                             : g_strdup_printf("https://%s:%d", host, port);
    libcurl.easy_setopt(curl, CURLOPT_URL, url);
    libcurl.easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    /* This is not HTTP: the proxy variables do not apply, and the handshake must not offer it. */
    libcurl.easy_setopt(curl, CURLOPT_PROXY, "");
    libcurl.easy_setopt(curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
    libcurl.easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    CURLcode code = libcurl_perform(server);
    if (code == CURLE_OK)
        code = libcurl.easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &server->socket);
    return code == CURLE_OK ? SERVER_DONE : libcurl_fail(server, code);
}

static ssize_t outcome(CURLcode code, size_t count)
{
    if (code == CURLE_AGAIN)
        return 0;
    return code == CURLE_OK && count ? (ssize_t)count : STREAM_ENDED;
}

static ssize_t tls_send(struct server *server, struct span bytes)
{
    size_t count = 0;
    CURLcode code = libcurl.easy_send(server->connection, bytes.data, bytes.size, &count);
    return outcome(code, count);
}

static ssize_t tls_receive(struct server *server, char *room, size_t size)
{
    size_t count = 0;
    CURLcode code = libcurl.easy_recv(server->connection, room, size, &count);
    return outcome(code, count);
}

const struct stream tls_stream = {
    .prepare = tls_prepare,
    .open = tls_open,
    .send = tls_send,
    .receive = tls_receive,
    .close = libcurl_close,
    .fix = "if it asks for a client's certificate, set tls-auth-clients no",
};
