#include "trace/provider/sampling.h"

#include "base/clock.h"
#include "base/process.h"

#include <stdatomic.h>
#include <string.h>

#define SLOTS 16384
#define PROBES 8
/* The rate halves with this much credit. A stack earns more the longer it took, so that deep ones cost the
 * application no more than shallow ones. While an origin's stacks are all equal each earns four times as
 * much, and after the first halving the most. */
#define CREDIT_TO_HALVE 128
#define TIME_FOR_A_CREDIT (16 * MICROSECOND)
#define LEAST_CREDIT 2
#define MOST_CREDIT_IF_VARIED 4
#define TIMES_MORE_IF_ALIKE 4
#define MOST_CREDIT (MOST_CREDIT_IF_VARIED * TIMES_MORE_IF_ALIKE)
#define MOST_HALVINGS 12

/* Written only when a stack is taken, so threads that share an origin do not share a busy cache line. A lost
 * update changes the rate a little, and each stack says the rate at which it was drawn. */
static struct slot {
    _Atomic uint32_t origin;
    _Atomic uint32_t first_stack; /* a hash; 0 once the stacks have differed */
    _Atomic uint32_t second;      /* of the latest stack */
    _Atomic uint16_t credit;
    _Atomic uint16_t mask; /* a call gets a stack if these bits of a random number are 0 */
} slots[SLOTS];

/* Past the table's capacity, origins share slots. */
__attribute__((noinline)) static struct slot *search(uint32_t origin)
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

static struct slot *slot_of(uint32_t origin)
{
    struct slot *slot = &slots[origin / 2 % SLOTS];
    return slot->origin == origin ? slot : search(origin);
}

static THREAD_LOCAL uint64_t chance;

uint32_t sampling_draw(uint32_t origin, uint64_t now)
{
    const struct slot *slot = slot_of(origin);
    uint32_t mask = slot->mask;
    /* One a second, for a session that starts late. */
    if (slot->second < trace_second(now))
        return 1;
    chance = chance * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return chance >> 48 & mask ? 0 : mask + 1;
}

/* A word at a time, or this would be most of what a known stack costs. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
    const char *end = text + strlen(text);
    for (uint64_t word; end - text >= (ptrdiff_t)sizeof word; text += sizeof word) {
        memcpy(&word, text, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    while (text < end)
        hash = hash * 31 + (unsigned char)*text++;
    return hash ^ hash >> 32;
}

void sampling_note(uint32_t origin, const struct trace_stack *stack)
{
    struct slot *slot = slot_of(origin);
    uint32_t hash = (uint32_t)hash_text(hash_text(0, stack->frames), stack->script) | 1;
    if (!slot->credit) {
        slot->first_stack = hash;
    } else if (slot->first_stack && slot->first_stack != hash) {
        /* The origin has several sites after all, and their shares need many stacks. */
        slot->first_stack = 0;
        slot->credit = 0;
    }
    uint64_t credit = 1 + stack->shim_ns / TIME_FOR_A_CREDIT;
    credit = (credit < MOST_CREDIT_IF_VARIED ? credit : MOST_CREDIT_IF_VARIED) *
             (slot->first_stack ? TIMES_MORE_IF_ALIKE : 1);
    credit = credit < LEAST_CREDIT ? LEAST_CREDIT : credit;
    if (slot->first_stack && slot->mask)
        credit = MOST_CREDIT;
    if (slot->credit < CREDIT_TO_HALVE * MOST_HALVINGS)
        slot->credit += (uint16_t)credit;
    slot->mask = (uint16_t)((1U << slot->credit / CREDIT_TO_HALVE) - 1);
    uint64_t now = clock_now();
    slot->second = trace_second(now);
    /* Mix in the time, so that threads and processes draw different numbers. */
    chance += now;
}
