#include "tools/remote/libcurl.h"

#include "tools/remote/trust.h"

#include <dlfcn.h>
#include <glib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define LOOK_UP(name) libcurl.name = dlsym(library, "curl_" #name);

/* OpenSSL's verdicts on a certificate, which libcurl passes on. */
#define CERTIFICATE_NOT_YET_VALID 9
#define CERTIFICATE_EXPIRED 10

struct libcurl libcurl;

/* Runs the transfers of this process, one at a time, and remembers the certificates that it has read. */
static CURLM *engine;

static bool load(void)
{
    void *library = libcurl.easy_init ? NULL : dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
    if (library) {
        LIBCURL_FUNCTIONS(LOOK_UP)
        libcurl.global_init(CURL_GLOBAL_DEFAULT);
        engine = libcurl.multi_init();
    }
    return engine;
}

static CURL *new_handle(void)
{
    CURL *curl = libcurl.easy_init();
    libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    libcurl.easy_setopt(curl, CURLOPT_PROXY_CAINFO, trust_host_bundle());
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Otherwise closing waits for a name lookup that hangs. */
    libcurl.easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#endif
    return curl;
}

/* The handle stays in the engine afterwards, since a stream through it works only there. */
static bool begin(CURL *curl, struct authorities authorities)
{
    libcurl.multi_remove_handle(engine, curl);
    libcurl.easy_setopt(curl, CURLOPT_CAINFO, authorities.file);
    libcurl.easy_setopt(curl, CURLOPT_CAPATH, authorities.folder);
    return libcurl.multi_add_handle(engine, curl) == CURLM_OK;
}

static uint64_t bytes_moved(CURL *curl)
{
    curl_off_t received = 0, sent = 0;
    libcurl.easy_getinfo(curl, CURLINFO_SIZE_DOWNLOAD_T, &received);
    libcurl.easy_getinfo(curl, CURLINFO_SIZE_UPLOAD_T, &sent);
    return (uint64_t)(received + sent);
}

/* Does what can be done now. Unless that was all, it waits a little, or until `fd` can be read, and gives
 * CURLE_AGAIN. This is not left to curl_easy_perform, which in 8.20 cannot be stopped while it connects. */
static CURLcode advance(CURL *curl, struct pace *pace, int fd)
{
    int count;
    if (libcurl.multi_perform(engine, &count) != CURLM_OK)
        return CURLE_OUT_OF_MEMORY;
    const CURLMsg *end = libcurl.multi_info_read(engine, &count);
    if (end)
        return end->data.result;
    if (!pace_allows(pace, MAX(bytes_moved(curl), pace->moved) - pace->moved))
        return CURLE_OPERATION_TIMEDOUT;
    /* The end of a name lookup wakes a descriptor that our forked siblings share, and may drain. */
    curl_off_t looked_up = 0;
    libcurl.easy_getinfo(curl, CURLINFO_NAMELOOKUP_TIME_T, &looked_up);
    /* Pass `fd` even if it is -1: with no descriptor at all, libcurl would not wait. */
    libcurl.multi_wait(engine, &(struct curl_waitfd){fd, CURL_WAIT_POLLIN, 0}, 1,
                       looked_up ? PACE_STEP_MS : 1, NULL);
    return CURLE_AGAIN;
}

/* A Unix socket with an abstract name that the kernel invents, or -1. */
static int listen_anywhere(struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 &&
        (bind(fd, (struct sockaddr *)address, sizeof address->sun_family) != 0 || listen(fd, 1) != 0 ||
         getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address}) != 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

/* libcurl reads the trusted certificates at its first handshake, and each fetch is a forked child. So begin a
 * handshake before forking, with a local socket that hangs up. With a distribution's bundle of certificates,
 * a remote hit otherwise takes more than three times as long. */
static void preload_certificates(struct authorities authorities)
{
    struct sockaddr_un address;
    int listener = listen_anywhere(&address), peer = -1;
    if (listener < 0)
        return;
    struct pace pace = {.client = -1};
    pace_start(&pace, PACE_TIMEOUT);
    CURL *curl = new_handle();
    libcurl.easy_setopt(curl, CURLOPT_URL, "https://localhost");
    libcurl.easy_setopt(curl, CURLOPT_PROXY, "");
    bool begun = libcurl.easy_setopt(curl, CURLOPT_ABSTRACT_UNIX_SOCKET, address.sun_path + 1) == CURLE_OK &&
                 begin(curl, authorities);
    while (begun && advance(curl, &pace, listener) == CURLE_AGAIN) {
        if (peer < 0 && (peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0)
            shutdown(peer, SHUT_WR);
    }
    libcurl.easy_cleanup(curl);
    if (peer >= 0)
        close(peer);
    close(listener);
}

void libcurl_prepare(const struct server *server, bool tls)
{
    if (load() && tls)
        preload_certificates(trust_find(server->protocol->authority_variable).choices[0]);
}

enum server_result libcurl_open(struct server *server)
{
    if (!load())
        return server_fail(server, SERVER_DOWN, "libcurl.so.4 cannot be loaded; install libcurl");
    server->connection = new_handle();
    return server->connection ? SERVER_DONE : server_fail(server, SERVER_DOWN, "libcurl does not start");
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

/* Nothing has been sent to a server whose certificate was refused, so the request can be made again. */
CURLcode libcurl_perform(struct server *server)
{
    struct trust trust = trust_find(server->protocol->authority_variable);
    for (size_t i = 0;; i++) {
        CURLcode code = begin(server->connection, trust.choices[i]) ? CURLE_AGAIN : CURLE_OUT_OF_MEMORY;
        while (code == CURLE_AGAIN)
            code = advance(server->connection, &server->pace, -1);
        if (i + 1 == trust.count || !(is_distrust(code) || code == CURLE_SSL_CACERT_BADFILE) ||
            flaw_in_dates(server->connection))
            return code;
    }
}

enum server_result libcurl_fail(struct server *server, CURLcode code)
{
    if (code == CURLE_OPERATION_TIMEDOUT)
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
