/* One child's dealings with the server about one key. What it learns of the server holds for its siblings
 * too. */
#pragma once

#include "tools/remote/lease.h"

struct errand {
    struct digest key;
    struct secret secret;
    struct envelope_name name;
    struct server server;
    struct lease lease;
    struct buffer notes; /* lines for the log */
};

/* False if the remote is off. End the errand either way. */
bool errand_begin(struct errand *errand, struct digest key);
/* `client` and `allowance` are as in pace.h. */
bool errand_connect(struct errand *errand, int client, uint64_t allowance);
/* Logs the notes that are left. */
void errand_end(struct errand *errand);

/* No child asks the server again. The first to say so notes the problem. */
void errand_turn_off(struct errand *errand, const char *problem);
bool errand_may_write(void);
/* Draws the consequences of a write's result. */
void errand_note_write(struct errand *errand, enum server_result result);
