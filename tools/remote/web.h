/* One GET or PUT, for the protocols that run on HTTP. Redirects are not followed. */
#pragma once

#include "tools/remote/libcurl.h"

struct web_exchange {
    const char *url;
    const char *headers[4];  /* up to the first NULL */
    struct span upload;      /* absent for a GET */
    struct buffer *download; /* for the body of a GET's status 200 */
    size_t limit;            /* for that body */

    long status;
    char page[2048]; /* how any other body begins */
};

bool web_is_secure(const char *url);
bool web_is_throttling(long status);
enum server_result web_open(struct server *server);
/* SERVER_DONE means that there is a status, good or bad. */
enum server_result web_perform(struct server *server, struct web_exchange *exchange);
/* Notes a status that is not the one hoped for, with the fix. */
enum server_result web_fail(struct server *server, const struct web_exchange *exchange,
                            enum server_result result);
