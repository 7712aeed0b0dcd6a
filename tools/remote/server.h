/* The server that CLSHIM_REMOTE names, as a store of named values. Nothing that it says is trusted: answers
 * are bounded in size and time, and its words reach a message only with the credentials taken out. */
#pragma once

#include "base/bytes.h"
#include "tools/remote/pace.h"

#include <sys/types.h>

enum server_result {
    SERVER_DONE,
    SERVER_ABSENT,    /* no such value; for a write, its condition did not hold */
    SERVER_UNUSABLE,  /* the value is too large, or of another type */
    SERVER_REFUSED,   /* the server works, but is full or closed to our writes */
    SERVER_THROTTLED, /* it asks for fewer requests */
    SERVER_DOWN,
};

struct server;

struct server_protocol {
    /* Loads what is slow to load, before the worker forks. */
    void (*prepare)(const struct server *server);
    enum server_result (*connect)(struct server *server);
    enum server_result (*get)(struct server *server, const char *name, size_t limit, struct buffer *value);
    enum server_result (*put)(struct server *server, const char *name, struct span value);
    /* Puts off the expiry of a value; NULL if the protocol has none. */
    enum server_result (*renew)(struct server *server, const char *name);
    /* For leases; NULL if the protocol has none. `exists` is the state that the name must be in. */
    enum server_result (*put_expiring)(struct server *server, const char *name, struct span value,
                                       uint64_t lifetime, bool exists);
    enum server_result (*remove)(struct server *server, const char *name);
    void (*disconnect)(struct server *server);
    /* A variable of its own that names certificates to trust, or NULL. */
    const char *authority_variable;
};

extern const struct server_protocol redis_protocol, http_protocol, s3_protocol;

#define STREAM_ENDED (-1)

/* The bytes under Redis's protocol, in the clear or through TLS. Only opening waits. */
struct stream {
    /* As for a protocol, or NULL. */
    void (*prepare)(const struct server *server);
    /* Sets the server's connection and socket. */
    enum server_result (*open)(struct server *server, const char *host, int port);
    /* These give the number of bytes, or STREAM_ENDED. After 0, and only then, wait for the socket. */
    ssize_t (*send)(struct server *server, struct span bytes);
    ssize_t (*receive)(struct server *server, char *room, size_t size);
    void (*close)(struct server *server);
    /* What to try if the stream ends early. */
    const char *fix;
};

extern const struct stream tcp_stream, tls_stream;

struct server {
    const struct server_protocol *protocol;
    char *url;                   /* without the user and password */
    char *user;                  /* decoded; NULL without credentials */
    char *password;              /* decoded; NULL if the credentials have no colon */
    const char *route;           /* the address that the URL stands for, or NULL if it is its own */
    const char *named_by;        /* the variable to correct if the server cannot be reached */
    const struct stream *stream; /* for Redis */
    int socket;                  /* likewise */
    void *connection;
    struct pace pace;
    char problem[768]; /* the cause of the last failure, and the fix */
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
