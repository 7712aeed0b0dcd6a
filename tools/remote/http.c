/* HTTP and HTTPS: GET and PUT of one file for each value, in the folder that the URL names. */
#include "tools/remote/server.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#define LIBCURL_FUNCTIONS(X)                                                                                 \
    X(easy_init)                                                                                             \
    X(easy_setopt)                                                                                           \
    X(easy_perform) X(easy_getinfo) X(easy_strerror) X(easy_cleanup) X(slist_append) X(slist_free_all)
#define DECLARE(name) typeof(curl_##name) *(name);
#define LOOK_UP(name) libcurl.name = dlsym(library, "curl_" #name);

/* Not linked: with its thirty libraries it takes four times as long to load as all the rest of the command,
 * and an application waits for its worker's start. */
static struct {
    LIBCURL_FUNCTIONS(DECLARE)
} libcurl;

static void http_prepare(void)
{
    void *library = libcurl.easy_init ? NULL : dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
    if (library) {
        LIBCURL_FUNCTIONS(LOOK_UP)
    }
}

struct transfer {
    struct server *server;
    struct span upload;
    struct buffer *download; /* NULL to drop the body */
    size_t limit;
    bool cut_short;
    uint64_t moved;
    long status;
};

static size_t give_bytes(char *room, size_t size, size_t count, void *context)
{
    struct span *rest = &((struct transfer *)context)->upload;
    size = MIN(size * count, rest->size);
    if (size) {
        memcpy(room, rest->data, size);
        *rest = span_of(rest->data + size, rest->size - size);
    }
    return size;
}

static size_t take_bytes(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    long status = 0;
    libcurl.easy_getinfo(transfer->server->connection, CURLINFO_RESPONSE_CODE, &status);
    size *= count;
    transfer->cut_short =
        status != 200 || !transfer->download || transfer->download->size + size > transfer->limit;
    if (transfer->cut_short)
        return 0;
    buffer_add(transfer->download, bytes, size);
    return size;
}

static int watch_pace(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                      curl_off_t sent)
{
    struct transfer *transfer = context;
    uint64_t before = transfer->moved;
    transfer->moved = MAX(before, (uint64_t)(received + sent));
    return !pace_allows(&transfer->server->pace, transfer->moved - before);
}

/* The name goes after the path and before the query, which may hold a token. */
static char *url_for(const struct server *server, const char *name)
{
    size_t path_end = strcspn(server->url, "?#");
    return g_strdup_printf("%.*s%s%s%s", (int)path_end, server->url,
                           server->url[path_end - 1] == '/' ? "" : "/", name, server->url + path_end);
}

static const char *fix_for(CURLcode code)
{
    switch (code) {
    case CURLE_URL_MALFORMAT:
        return "in CLSHIM_REMOTE, percent-encode spaces, and any / ? # in a password";
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return "check the host name, and name a private authority's certificate in SSL_CERT_FILE";
    default:
        return "check the scheme, host and port in CLSHIM_REMOTE, and that the server runs";
    }
}

/* SERVER_DONE means that there is a status. */
static enum server_result perform(struct transfer *transfer, const char *name)
{
    struct server *server = transfer->server;
    CURL *curl = server->connection;
    g_autofree char *url = url_for(server, name);
    libcurl.easy_setopt(curl, CURLOPT_URL, url);
    libcurl.easy_setopt(curl, CURLOPT_READDATA, transfer);
    libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    libcurl.easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    libcurl.easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)transfer->limit);
    CURLcode code = libcurl.easy_perform(curl);
    libcurl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer->status);
    transfer->cut_short |= code == CURLE_FILESIZE_EXCEEDED;
    if (code == CURLE_OK || transfer->cut_short)
        return SERVER_DONE;
    if (code == CURLE_ABORTED_BY_CALLBACK || code == CURLE_OPERATION_TIMEDOUT)
        return server_too_slow(server);
    return server_fail(server, SERVER_DOWN, "%s; %s", libcurl.easy_strerror(code), fix_for(code));
}

static enum server_result fail_with_status(struct server *server, enum server_result result,
                                           const char *method, long status)
{
    const char *fix = "see the server's log";
    if (status / 100 == 3)
        fix = "redirects are not followed, so put the final address in CLSHIM_REMOTE";
    else if (status == 401 || status == 403)
        fix = "check the user, password or token in CLSHIM_REMOTE";
    else if (status == 404 || status == 409)
        fix = "create the folder on the server";
    else if (status == 405 || status == 501)
        fix = "allow the method there (nginx: dav_methods PUT)";
    else if (status == 413)
        fix = "raise the server's limit on uploads (nginx: client_max_body_size 128m)";
    else if (status == 507)
        fix = "the server is full";
    return server_fail(server, result, "the server answers %s with status %ld; %s%s", method, status, fix,
                       result == SERVER_REFUSED ? ", or set CLSHIM_REMOTE_READONLY=on" : "");
}

static enum server_result http_get(struct server *server, const char *name, size_t limit,
                                   struct buffer *value)
{
    struct transfer transfer = {.server = server, .download = value, .limit = limit};
    libcurl.easy_setopt(server->connection, CURLOPT_HTTPGET, 1L);
    if (perform(&transfer, name) != SERVER_DONE)
        return SERVER_DOWN;
    if (transfer.status == 200)
        return transfer.cut_short ? server_fail(server, SERVER_UNUSABLE, "it is too large") : SERVER_DONE;
    if (transfer.status == 404 || transfer.status == 410)
        return SERVER_ABSENT;
    /* Object stores say 403 for a missing object to those who may not list the bucket. */
    return fail_with_status(server, transfer.status == 403 ? SERVER_ABSENT : SERVER_DOWN, "GET",
                            transfer.status);
}

static enum server_result http_put(struct server *server, const char *name, struct span value)
{
    CURL *curl = server->connection;
    struct transfer transfer = {.server = server, .upload = value};
    /* "Expect" would cost a second with servers that ignore it. Azure's store insists on the last one. */
    struct curl_slist *headers = libcurl.slist_append(NULL, "Expect:");
    headers = libcurl.slist_append(headers, "Content-Type: application/octet-stream");
    headers = libcurl.slist_append(headers, "x-ms-blob-type: BlockBlob");
    libcurl.easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    libcurl.easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)value.size);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    enum server_result result = perform(&transfer, name);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, NULL);
    libcurl.slist_free_all(headers);
    /* A server that refuses may hang up while we are still sending. */
    if (transfer.status >= 300)
        return fail_with_status(server, SERVER_REFUSED, "PUT", transfer.status);
    return result;
}

static void set_from_variable(CURL *curl, CURLoption option, const char *name)
{
    const char *value = getenv(name);
    if (value && *value)
        libcurl.easy_setopt(curl, option, value);
}

static enum server_result http_connect(struct server *server)
{
    if (!libcurl.easy_init)
        return server_fail(server, SERVER_DOWN, "libcurl.so.4 cannot be loaded; install libcurl");
    CURL *curl = server->connection = libcurl.easy_init();
    if (!curl)
        return server_fail(server, SERVER_DOWN, "libcurl does not start");
    libcurl.easy_setopt(curl, CURLOPT_USERAGENT, "clshim/" CLSHIM_VERSION);
    libcurl.easy_setopt(curl, CURLOPT_READFUNCTION, give_bytes);
    libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
    libcurl.easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch_pace);
    libcurl.easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Otherwise giving up waits for a name lookup that hangs. */
    libcurl.easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#endif
    libcurl.easy_setopt(curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
    if (server->user) {
        libcurl.easy_setopt(curl, CURLOPT_USERNAME, server->user);
        libcurl.easy_setopt(curl, CURLOPT_PASSWORD, server->password);
    }
    /* The curl command reads these; its library does not. */
    set_from_variable(curl, CURLOPT_CAPATH, "SSL_CERT_DIR");
    set_from_variable(curl, CURLOPT_CAINFO, "SSL_CERT_FILE");
    set_from_variable(curl, CURLOPT_CAINFO, "CURL_CA_BUNDLE");
    return SERVER_DONE;
}

static void http_disconnect(struct server *server)
{
    libcurl.easy_cleanup(server->connection);
}

const struct server_protocol http_protocol = {
    .prepare = http_prepare,
    .connect = http_connect,
    .get = http_get,
    .put = http_put,
    .disconnect = http_disconnect,
};
