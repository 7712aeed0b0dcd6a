#include "trace/provider/sampling.h"

#include "base/clock.h"
#include "base/process.h"

#include <stdatomic.h>

#define SLOTS 16384
#define PROBES 8
/* The rate halves after this many stacks. One that equals all before it counts for several. */
#define CREDIT_TO_HALVE 128
#define CREDIT_IF_ALIKE 4
/* The lowest rates, as powers of two. */
#define MOST_HALVINGS 8
#define MOST_HALVINGS_IF_ALIKE 12

/* Written only when a stack is taken, so threads that share an origin do not share a busy cache line. A lost
 * update changes the rate a little, and each stack says the rate at which it was drawn. */
static struct slot {
    _Atomic uint32_t origin;
    _Atomic uint32_t first_stack; /* a hash; 0 once the stacks have differed */
    _Atomic uint32_t second;      /* of the latest stack */
    _Atomic uint32_t credit;
} slots[SLOTS];

/* Past the table's capacity, origins share slots. */
static struct slot *slot_of(uint32_t origin)
{
    struct slot *slot = NULL;
    for (uint32_t probe = 0; probe < PROBES; probe++) {
        slot = &slots[(origin / 2 + probe) % SLOTS];
        uint32_t owner = slot->origin;
        if (owner == origin || (!owner && atomic_compare_exchange_strong(&slot->origin, &owner, origin)))
            break;
    }
    return slot;
}

static uint32_t random_bits(void)
{
    static THREAD_LOCAL uint64_t state;
    state = (state ? state : clock_now()) * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(state >> 48);
}

uint32_t sampling_draw(uint32_t origin)
{
    const struct slot *slot = slot_of(origin);
    uint32_t halvings = slot->credit / CREDIT_TO_HALVE,
             most = slot->first_stack ? MOST_HALVINGS_IF_ALIKE : MOST_HALVINGS;
    /* One a second, for a session that starts late. */
    if (slot->second != (uint32_t)time(NULL))
        return 1;
    uint32_t weight = 1U << (halvings < most ? halvings : most);
    return random_bits() & (weight - 1) ? 0 : weight;
}

static uint32_t hash_text(uint32_t hash, const char *text)
{
    while (*text)
        hash = hash * 31 + (unsigned char)*text++;
    return hash;
}

void sampling_note(uint32_t origin, const struct trace_stack *stack)
{
    struct slot *slot = slot_of(origin);
    uint32_t hash = hash_text(hash_text(0, stack->frames), stack->script) | 1;
    slot->first_stack = !slot->credit || slot->first_stack == hash ? hash : 0;
    if (slot->credit < CREDIT_TO_HALVE * MOST_HALVINGS_IF_ALIKE)
        slot->credit += slot->first_stack ? CREDIT_IF_ALIKE : 1;
    slot->second = (uint32_t)time(NULL);
}
