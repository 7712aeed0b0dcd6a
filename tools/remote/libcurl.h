/* libcurl, which carries HTTP and all TLS.
 *
 * It is loaded only for a remote that needs it: with its thirty libraries it takes four times as long to load
 * as all the rest of the command. */
#pragma once

#include "tools/remote/server.h"

#include <curl/curl.h>

#define LIBCURL_FUNCTIONS(X)                                                                                 \
    X(global_init)                                                                                           \
    X(version_info)                                                                                          \
    X(easy_init)                                                                                             \
    X(easy_setopt)                                                                                           \
    X(easy_getinfo)                                                                                          \
    X(easy_send)                                                                                             \
    X(easy_recv)                                                                                             \
    X(easy_strerror)                                                                                         \
    X(easy_cleanup)                                                                                          \
    X(multi_init)                                                                                            \
    X(multi_add_handle)                                                                                      \
    X(multi_remove_handle)                                                                                   \
    X(multi_perform)                                                                                         \
    X(multi_wait)                                                                                            \
    X(multi_info_read)                                                                                       \
    X(slist_append)                                                                                          \
    X(slist_free_all)
#define LIBCURL_DECLARE(name) typeof(curl_##name) *(name);

/* Usable once libcurl_open has succeeded. */
extern struct libcurl {
    LIBCURL_FUNCTIONS(LIBCURL_DECLARE)
} libcurl;

/* Does the slow part of libcurl_open, and with `tls` that of a first handshake. */
void libcurl_prepare(const struct server *server, bool tls);
/* Makes the server's connection a handle. */
enum server_result libcurl_open(struct server *server);
void libcurl_close(struct server *server);

/* Makes the transfer that the handle is set up for, at the server's pace, believing only the certificates
 * that trust.h names. */
CURLcode libcurl_perform(struct server *server);
/* Notes the cause of a failed libcurl_perform, and the fix. */
enum server_result libcurl_fail(struct server *server, CURLcode code);
