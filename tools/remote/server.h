/* The server that CLSHIM_REMOTE names, as a store of named values. Nothing that it says is trusted: answers
 * are bounded in size and time, and none of its words reach a message, since they may echo a password. */
#pragma once

#include "base/bytes.h"
#include "tools/remote/pace.h"

enum server_result {
    SERVER_DONE,
    SERVER_ABSENT,   /* no such value; for a write, its condition did not hold */
    SERVER_UNUSABLE, /* the value is too large, or of another type */
    SERVER_REFUSED,  /* the server is well, but full or closed to our writes */
    SERVER_DOWN,
};

struct server;

struct server_protocol {
    /* What one process can do for all its children; may be NULL, and may be repeated. */
    void (*prepare)(void);
    enum server_result (*connect)(struct server *server);
    enum server_result (*get)(struct server *server, const char *name, size_t limit, struct buffer *value);
    enum server_result (*put)(struct server *server, const char *name, struct span value);
    /* For leases; NULL if the protocol has none. `exists` is the state that the name must be in. */
    enum server_result (*put_expiring)(struct server *server, const char *name, struct span value,
                                       uint64_t lifetime, bool exists);
    enum server_result (*remove)(struct server *server, const char *name);
    void (*disconnect)(struct server *server);
};

extern const struct server_protocol redis_protocol, http_protocol;

struct server {
    const struct server_protocol *protocol;
    char *url;      /* without the user and password */
    char *user;     /* decoded; NULL without credentials */
    char *password; /* decoded; NULL if the credentials have no colon */
    void *connection;
    struct pace pace;
    char problem[256]; /* the cause of the last failure, and the fix */
};

/* Spares the children that this process forks from here on the slow part of server_open. */
void server_prepare(void);
/* Starts the first exchange and connects. Close the server whatever the result. */
enum server_result server_open(struct server *server, int client, uint64_t allowance);
void server_close(struct server *server);

/* For the protocols: they note the problem and return the result. */
enum server_result server_fail(struct server *server, enum server_result result, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
enum server_result server_too_slow(struct server *server);
