/* The right to build one key, so that threads and processes that miss together compile once. */
#pragma once

#include "base/digest.h"

struct claim {
    bool held;
    bool waited; /* someone else had it, so the entry may be there now */
    int fd;
    struct digest key;
};

/* Waits up to `patience` nanoseconds. A claim that is not held only means that work may be done twice. */
struct claim claim_take(struct digest key, uint64_t patience);
/* Does nothing if it is not held. */
void claim_drop(struct claim *claim);
