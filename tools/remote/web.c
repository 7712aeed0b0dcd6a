#include "tools/remote/web.h"

#include <glib.h>
#include <string.h>

struct transfer {
    CURL *curl;
    struct web_exchange *exchange;
    struct span unsent;
    size_t page_size;
    bool cut_short;
};

static size_t give_bytes(char *room, size_t size, size_t count, void *context)
{
    struct span *rest = &((struct transfer *)context)->unsent;
    size = MIN(size * count, rest->size);
    if (size) {
        memcpy(room, rest->data, size);
        *rest = span_of(rest->data + size, rest->size - size);
    }
    return size;
}

/* libcurl sends an upload again if a connection that it kept has been closed. */
static int go_back(void *context, curl_off_t offset, int origin)
{
    struct transfer *transfer = context;
    struct span all = transfer->exchange->upload;
    transfer->unsent = span_of(all.data + offset, all.size - (size_t)offset);
    return CURL_SEEKFUNC_OK;
}

static size_t take_bytes(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct web_exchange *exchange = transfer->exchange;
    libcurl.easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &exchange->status);
    size *= count;
    size_t taken;
    if (exchange->status == 200 && exchange->download) {
        taken = MIN(size, exchange->limit - exchange->download->size);
        buffer_add(exchange->download, bytes, taken);
    } else {
        taken = MIN(size, sizeof exchange->page - 1 - transfer->page_size);
        memcpy(exchange->page + transfer->page_size, bytes, taken);
        transfer->page_size += taken;
    }
    transfer->cut_short = taken < size;
    return taken;
}

bool web_is_secure(const char *url)
{
    return g_ascii_strncasecmp(url, "https:", strlen("https:")) == 0;
}

enum server_result web_open(struct server *server)
{
    if (libcurl_open(server) != SERVER_DONE)
        return SERVER_DOWN;
    libcurl.easy_setopt(server->connection, CURLOPT_USERAGENT, "clshim/" CLSHIM_VERSION);
    libcurl.easy_setopt(server->connection, CURLOPT_READFUNCTION, give_bytes);
    libcurl.easy_setopt(server->connection, CURLOPT_SEEKFUNCTION, go_back);
    libcurl.easy_setopt(server->connection, CURLOPT_WRITEFUNCTION, take_bytes);
    return SERVER_DONE;
}

enum server_result web_perform(struct server *server, struct web_exchange *exchange)
{
    CURL *curl = server->connection;
    struct transfer transfer = {.curl = curl, .exchange = exchange, .unsent = exchange->upload};
    struct curl_slist *headers = NULL;
    for (size_t i = 0; i < COUNT_OF(exchange->headers) && exchange->headers[i]; i++)
        headers = libcurl.slist_append(headers, exchange->headers[i]);
    libcurl.easy_setopt(curl, CURLOPT_URL, exchange->url);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    libcurl.easy_setopt(curl, exchange->upload.data ? CURLOPT_UPLOAD : CURLOPT_HTTPGET, 1L);
    libcurl.easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)exchange->upload.size);
    libcurl.easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)exchange->limit);
    libcurl.easy_setopt(curl, CURLOPT_READDATA, &transfer);
    libcurl.easy_setopt(curl, CURLOPT_SEEKDATA, &transfer);
    libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
    CURLcode code = libcurl_perform(server);
    libcurl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &exchange->status);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, NULL);
    libcurl.slist_free_all(headers);

    bool cut_short = transfer.cut_short || code == CURLE_FILESIZE_EXCEEDED;
    if (cut_short && exchange->status == 200 && exchange->download)
        return server_fail(server, SERVER_UNUSABLE, "it is too large");
    /* A server that refuses an upload may hang up while we are still sending. */
    bool refused = exchange->upload.data && exchange->status >= 300;
    return code == CURLE_OK || cut_short || refused ? SERVER_DONE : libcurl_fail(server, code);
}

bool web_is_throttling(long status)
{
    return status == 429 || status == 503;
}

static const char *fix_for(long status)
{
    if (web_is_throttling(status))
        return "it is overloaded, or throttles requests";
    switch (status) {
    case 301 ... 308:
        return "redirects are not followed, so name the final address";
    case 401:
    case 403:
        return "check the user and password, or the token";
    case 404:
    case 409:
        return "create the folder on the server";
    case 405:
    case 501:
        return "allow the method there (nginx: dav_methods PUT)";
    case 413:
        return "raise the server's limit on uploads (nginx: client_max_body_size 128m)";
    case 507:
        return "the server is full";
    default:
        return "see the server's log";
    }
}

enum server_result web_fail(struct server *server, const struct web_exchange *exchange,
                            enum server_result result)
{
    if (web_is_throttling(exchange->status))
        result = SERVER_THROTTLED;
    else if (exchange->status == 413 && exchange->upload.data)
        result = SERVER_UNUSABLE;
    return server_fail(server, result, "the server answers %s with status %ld; %s%s",
                       exchange->upload.data ? "PUT" : "GET", exchange->status, fix_for(exchange->status),
                       result == SERVER_REFUSED ? ", or set CLSHIM_REMOTE_READONLY=on" : "");
}
