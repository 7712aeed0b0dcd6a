#include "tools/remote/libcurl.h"

#include "tools/remote/trust.h"

#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define LOOK_UP(name) libcurl.name = dlsym(library, "curl_" #name);

/* OpenSSL's verdicts on a certificate, which libcurl passes on. */
#define CERTIFICATE_NOT_YET_VALID 9
#define CERTIFICATE_EXPIRED 10

struct libcurl libcurl;

/* A handle that has been through a rehearsal, for the first server of this process. */
static CURL *rehearsed;

static bool load(void)
{
    void *library = libcurl.easy_init ? NULL : dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
    if (library) {
        LIBCURL_FUNCTIONS(LOOK_UP)
        libcurl.global_init(CURL_GLOBAL_DEFAULT);
    }
    return libcurl.easy_init;
}

static CURLcode perform_trusting(CURL *curl, struct authorities authorities)
{
    libcurl.easy_setopt(curl, CURLOPT_CAINFO, authorities.file);
    libcurl.easy_setopt(curl, CURLOPT_CAPATH, authorities.folder);
    return libcurl.easy_perform(curl);
}

struct stage {
    int listener;
    int peer;
};

/* The peer stays open for reading, so that the handshake gets as far as waiting for an answer. */
static int hang_up(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                   curl_off_t sent)
{
    struct stage *stage = context;
    if (stage->peer < 0 && (stage->peer = accept4(stage->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0)
        shutdown(stage->peer, SHUT_WR);
    return 0;
}

/* Most of a first handshake goes into starting the TLS library and reading certificates. So begin one now,
 * with a Unix socket of our own: nothing reaches the network. */
static void rehearse(CURL *curl, struct authorities authorities)
{
    struct stage stage = {socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), -1};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    /* Without a path, bind invents an abstract name. */
    if (stage.listener >= 0 &&
        bind(stage.listener, (struct sockaddr *)&address, sizeof address.sun_family) == 0 &&
        getsockname(stage.listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0 &&
        listen(stage.listener, 1) == 0 &&
        libcurl.easy_setopt(curl, CURLOPT_ABSTRACT_UNIX_SOCKET, address.sun_path + 1) == CURLE_OK) {
        libcurl.easy_setopt(curl, CURLOPT_URL, "https://localhost");
        libcurl.easy_setopt(curl, CURLOPT_PROXY, "");
        libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
        libcurl.easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(PACE_TIMEOUT / MILLISECOND));
        libcurl.easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, hang_up);
        libcurl.easy_setopt(curl, CURLOPT_XFERINFODATA, &stage);
        libcurl.easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
        perform_trusting(curl, authorities);
        libcurl.easy_reset(curl);
    }
    if (stage.peer >= 0)
        close(stage.peer);
    if (stage.listener >= 0)
        close(stage.listener);
}

void libcurl_prepare(const struct server *server, bool tls)
{
    rehearsed = load() && tls ? libcurl.easy_init() : NULL;
    if (rehearsed)
        rehearse(rehearsed, trust_find(server->protocol->authority_variable).choices[0]);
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
    if (!load())
        return server_fail(server, SERVER_DOWN, "libcurl.so.4 cannot be loaded; install libcurl");
    CURL *curl = server->connection = rehearsed ?: libcurl.easy_init();
    rehearsed = NULL;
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
    struct trust trust = trust_find(server->protocol->authority_variable);
    for (size_t i = 0;; i++) {
        CURLcode code = perform_trusting(server->connection, trust.choices[i]);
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
