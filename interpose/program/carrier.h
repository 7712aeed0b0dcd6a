/* Adds to a program's entry what the driver compiles later, at a kernel's first launch in each shape. This
 * module decides when to look, and the back end what to take.
 *
 * The driver's files are saved after the application's next wait, since it may then end in any way, and a
 * container takes every other process with it. A launch may be on another queue, and Mesa writes from a
 * thread of its own, so we look again after later waits, ever more rarely, and at exit. */
#pragma once

#include "recipe/targets.h"

#include <stdatomic.h>

/* A program launched in more ways than this keeps the entry that it has. */
#define CARRIER_MAX_SHAPES 1024

/* Not a launch's, since those are odd: PoCL also compiles when it is asked for the binary. */
#define CARRIER_SHAPE_OF_BINARY 2

struct carrier;

/* For the entry with this body, of a build that began at `since` (own_cache_now). NULL if there is nothing to
 * carry on this driver. */
struct carrier *carrier_create(struct digest key, struct span body, const struct targets *targets,
                               uint64_t since);
/* Takes NULL too. */
void carrier_release(struct carrier *carrier);
void carrier_note_launch(struct carrier *carrier, uint64_t shape);

/* When a carrier next wants to look; 0 if none does. */
extern _Atomic uint64_t carrier_due __attribute__((visibility("hidden")));
void carrier_look(void);
void carrier_look_at_exit(void);

static inline void carrier_after_wait(void)
{
    if (atomic_load_explicit(&carrier_due, memory_order_relaxed))
        carrier_look();
}

/* Never 0. These are stored, so the arithmetic is part of the entry format. */
static inline uint64_t carrier_shape(uint64_t kernel, unsigned work_dim, const size_t *offset,
                                     const size_t *global, const size_t *local)
{
    uint64_t shape = kernel + (local != NULL);
    for (unsigned i = 0; global && i < work_dim && i < 3; i++) {
        /* Without a local size the driver derives one from the global size. */
        uint64_t traits =
            (local ? local[i] : global[i]) << 2 | (offset && offset[i]) << 1 | (global[i] >= 65535);
        shape = (shape ^ shape >> 29 ^ traits) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return shape | 1;
}
