#include "tools/remote/shared.h"

#include "base/process.h"

#include <sys/mman.h>

#define EMPTY 0

/* Enough for a process that does not fork. */
static struct shared own;
struct shared *shared = &own;

void shared_start(void)
{
    void *memory = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED)
        shared = memory;
    else
        shared->off = shared->uploads_off = true;
    shared->holder = process_random() | 1;
}

static uint64_t mark_of(struct digest key)
{
    return digest_short(&key, sizeof key) | 1;
}

static bool replace(uint64_t old, uint64_t new)
{
    for (size_t i = 0; i < SHARED_LEASES; i++) {
        uint_least64_t expected = old;
        if (shared->leases[i] == old && atomic_compare_exchange_strong(&shared->leases[i], &expected, new))
            return true;
    }
    return false;
}

bool shared_add_lease(struct digest key)
{
    return replace(EMPTY, mark_of(key));
}

bool shared_has_lease(struct digest key)
{
    return replace(mark_of(key), mark_of(key));
}

bool shared_remove_lease(struct digest key)
{
    return replace(mark_of(key), EMPTY);
}
