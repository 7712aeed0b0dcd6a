/* HTTP and HTTPS: GET and PUT of one file for each value, in the folder that the URL names. */
#include "base/settings.h"
#include "tools/remote/web.h"

#include <glib.h>
#include <string.h>

/* The name goes after the path and before the query, which may hold a token. */
static char *url_for(const struct server *server, const char *name)
{
    size_t path_end = strcspn(server->url, "?#");
    return g_strdup_printf("%.*s%s%s%s", (int)path_end, server->url,
                           server->url[path_end - 1] == '/' ? "" : "/", name, server->url + path_end);
}

static enum server_result http_get(struct server *server, const char *name, size_t limit,
                                   struct buffer *value)
{
    g_autofree char *url = url_for(server, name);
    struct web_exchange get = {.url = url, .download = value, .limit = limit};
    enum server_result result = web_perform(server, &get);
    if (result != SERVER_DONE || get.status == 200)
        return result;
    if (get.status == 404 || get.status == 410)
        return SERVER_ABSENT;
    /* Object stores say 403 for a missing object to those who may not list the bucket. */
    return web_fail(server, &get, get.status == 403 ? SERVER_ABSENT : SERVER_DOWN);
}

static enum server_result http_put(struct server *server, const char *name, struct span value)
{
    g_autofree char *url = url_for(server, name);
    /* "Expect" would cost a second with servers that ignore it. Azure's store insists on the last one. */
    struct web_exchange put = {
        .url = url,
        .headers = {"Expect:", "Content-Type: application/octet-stream", "x-ms-blob-type: BlockBlob"},
        .upload = value};
    enum server_result result = web_perform(server, &put);
    return result == SERVER_DONE && put.status >= 300 ? web_fail(server, &put, SERVER_REFUSED) : result;
}

static void http_prepare(const struct server *server)
{
    libcurl_prepare(server, web_is_secure(server->url));
}

static enum server_result http_connect(struct server *server)
{
    if (web_open(server) != SERVER_DONE)
        return SERVER_DOWN;
    CURL *curl = server->connection;
    if (settings.remote_token) {
        libcurl.easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        libcurl.easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, settings.remote_token);
    } else {
        libcurl.easy_setopt(curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
        libcurl.easy_setopt(curl, CURLOPT_USERNAME, server->user);
        libcurl.easy_setopt(curl, CURLOPT_PASSWORD, server->password);
    }
    return SERVER_DONE;
}

const struct server_protocol http_protocol = {
    .prepare = http_prepare,
    .connect = http_connect,
    .get = http_get,
    .put = http_put,
    .disconnect = libcurl_close,
};
