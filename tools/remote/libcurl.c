#include "tools/remote/libcurl.h"

#include "tools/remote/trust.h"

#include <dlfcn.h>

#define LOOK_UP(name) libcurl.name = dlsym(library, "curl_" #name);

/* OpenSSL's verdicts on a certificate, which libcurl passes on. */
#define CERTIFICATE_NOT_YET_VALID 9
#define CERTIFICATE_EXPIRED 10

struct libcurl libcurl;

void libcurl_prepare(void)
{
    void *library = libcurl.easy_init ? NULL : dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return;
    LIBCURL_FUNCTIONS(LOOK_UP)
    libcurl.global_init(CURL_GLOBAL_DEFAULT);
}

static int watch_pace(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                      curl_off_t sent)
{
    struct pace *pace = context;
    uint64_t moved = (uint64_t)(received + sent);
    return !pace_allows(pace, moved > pace->moved ? moved - pace->moved : 0);
}

enum server_result libcurl_open(struct server *server)
{
    libcurl_prepare();
    if (!libcurl.easy_init)
        return server_fail(server, SERVER_DOWN, "libcurl.so.4 cannot be loaded; install libcurl");
    CURL *curl = server->connection = libcurl.easy_init();
    if (!curl)
        return server_fail(server, SERVER_DOWN, "libcurl does not start");
    libcurl.easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch_pace);
    libcurl.easy_setopt(curl, CURLOPT_XFERINFODATA, &server->pace);
    libcurl.easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Otherwise giving up waits for a name lookup that hangs. */
    libcurl.easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#endif
    return SERVER_DONE;
}

void libcurl_close(struct server *server)
{
    libcurl.easy_cleanup(server->connection);
}

/* The two codes are one since libcurl 7.62. */
static bool is_distrust(CURLcode code)
{
    static const CURLcode codes[] = {CURLE_SSL_CACERT, CURLE_PEER_FAILED_VERIFICATION};
    return code == codes[0] || code == codes[1];
}

/* NULL if that is not why the certificate was refused. */
static const char *flaw_in_dates(CURL *curl)
{
    long verdict = 0;
    libcurl.easy_getinfo(curl, CURLINFO_SSL_VERIFYRESULT, &verdict);
    if (verdict == CERTIFICATE_NOT_YET_VALID)
        return "is not valid yet; check this machine's clock";
    return verdict == CERTIFICATE_EXPIRED ? "has expired; renew it, or check this machine's clock" : NULL;
}

/* Nothing has been sent to a server that was not believed, so the request can be made again. */
CURLcode libcurl_perform(struct server *server)
{
    struct trust trust = trust_find(server->authority_file);
    libcurl.easy_setopt(server->connection, CURLOPT_CAPATH, trust.folder);
    for (size_t i = 0;; i++) {
        libcurl.easy_setopt(server->connection, CURLOPT_CAINFO, trust.files[i]);
        CURLcode code = libcurl.easy_perform(server->connection);
        if (i + 1 == trust.count || !is_distrust(code) || flaw_in_dates(server->connection))
            return code;
    }
}

enum server_result libcurl_fail(struct server *server, CURLcode code)
{
    if (code == CURLE_ABORTED_BY_CALLBACK || code == CURLE_OPERATION_TIMEDOUT)
        return server_too_slow(server);
    if (is_distrust(code))
        return server_fail(server, SERVER_DOWN, "the server's certificate %s",
                           flaw_in_dates(server->connection)
                               ?: "cannot be trusted; check that it is for this host name, and name a "
                                  "private authority's certificate in SSL_CERT_FILE");
    if (code == CURLE_SSL_CACERT_BADFILE)
        return server_fail(server, SERVER_DOWN,
                           "the certificates to trust cannot be read; check the PEM file in SSL_CERT_FILE, "
                           "CURL_CA_BUNDLE or AWS_CA_BUNDLE");
    if (code == CURLE_URL_MALFORMAT)
        return server_fail(server, SERVER_DOWN,
                           "%s is malformed; percent-encode spaces, and any / ? # in a password",
                           server->named_by);
    return server_fail(server, SERVER_DOWN,
                       "%s; check the scheme, host and port in %s, and that the server runs",
                       libcurl.easy_strerror(code), server->named_by);
}
