/* The ways in which a program's kernels have been launched. A driver with late binaries compiles each way
 * separately, so a launch that the entry has not seen is a chance to improve it. */
#pragma once

#include "base/digest.h"

/* A program launched in more ways than this keeps the entry that it has. */
#define SHAPES_MAX 1024

struct shapes;

/* `known` is an entry's RECORD_SHAPES, or absent. `driver` must outlive the result. NULL without memory. */
struct shapes *shapes_create(struct digest key, const char *driver, struct span known);
/* Takes NULL too. */
void shapes_free(struct shapes *shapes);
/* Tells the worker if the shape is new. */
void shapes_note(struct shapes *shapes, uint64_t shape);

/* Never 0. These are stored, so the arithmetic is part of the entry format. */
static inline uint64_t shapes_of_launch(uint64_t kernel, unsigned work_dim, const size_t *offset,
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
