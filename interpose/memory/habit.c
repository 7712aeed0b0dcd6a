#include "memory/habit.h"

#include "base/digest.h"

#include <stdatomic.h>

static _Atomic uint64_t released[1024];

size_t habit_least_size(const struct quirks *quirks)
{
    return quirks->recycles_buffers_from;
}

void habit_note_release(const struct buffer_kind *kind)
{
    uint64_t digest = digest_short(kind, sizeof *kind);
    atomic_store_explicit(&released[digest % COUNT_OF(released)], digest, memory_order_relaxed);
}

bool habit_is_known(const struct buffer_kind *kind)
{
    uint64_t digest = digest_short(kind, sizeof *kind);
    return atomic_load_explicit(&released[digest % COUNT_OF(released)], memory_order_relaxed) == digest;
}
