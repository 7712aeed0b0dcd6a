/* The slow work that a worker's child does on one entry. */
#pragma once

#include "jobs/worker.h"
#include "recipe/key.h"
#include "tools/worker/site.h"

struct job {
    struct job *next;
    enum worker_request request; /* WORKER_LATE_BINARY or WORKER_NATIVE */
    struct digest key;
    char *driver;
    char *directory;
    struct buffer shapes;
    /* Whether the launches behind `shapes` have run by now. Until then the binary may lack their code. */
    bool settled;

    uint64_t due;
    bool urgent; /* something new has come since it last started */
    bool running;
};

/* Finishes the key's pending entry with a binary taken now, or improves its entry if it lacks a shape. */
void jobs_take_late_binary(const struct job *job, struct site *site);
/* Adds machine code to the key's entry, or notes that there can be none. */
void jobs_add_native(const struct job *job, struct site *site);

/* Computes a recipe's key as things are now, and compares it. */
bool jobs_key_holds(struct key *key, struct digest wanted, const struct recipe *recipe,
                    const struct targets *targets);
/* Seals, stores and uploads an entry, and keeps the cache within its limit. */
bool jobs_store(struct buffer *entry, struct digest key);
