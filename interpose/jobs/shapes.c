#include "jobs/shapes.h"

#include "base/lock.h"
#include "jobs/worker.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct shapes {
    struct lock lock;
    struct digest key;
    const char *driver;
    char *directory;
    struct buffer sorted;
};

/* True if it was new, and there was room. */
static bool insert(struct shapes *shapes, uint64_t shape)
{
    size_t count = shapes->sorted.size / sizeof shape, low = 0, high = count;
    if (count >= SHAPES_MAX)
        return false;
    while (low < high) {
        size_t middle = (low + high) / 2;
        uint64_t there = ((const uint64_t *)shapes->sorted.data)[middle];
        if (there == shape)
            return false;
        if (there < shape)
            low = middle + 1;
        else
            high = middle;
    }
    KEEP_ERRNO;
    if (!buffer_extend(&shapes->sorted, sizeof shape))
        return false;
    uint64_t *all = (uint64_t *)shapes->sorted.data;
    memmove(all + low + 1, all + low, (count - low) * sizeof shape);
    all[low] = shape;
    return true;
}

struct shapes *shapes_create(struct digest key, const char *driver, struct span known)
{
    struct shapes *shapes = calloc(1, sizeof *shapes);
    if (!shapes)
        return NULL;
    shapes->key = key;
    shapes->driver = driver;
    shapes->directory = getcwd(NULL, 0);
    for (size_t at = 0; at + sizeof(uint64_t) <= known.size; at += sizeof(uint64_t)) {
        uint64_t shape;
        memcpy(&shape, known.data + at, sizeof shape);
        insert(shapes, shape);
    }
    return shapes;
}

void shapes_free(struct shapes *shapes)
{
    if (!shapes)
        return;
    buffer_free(&shapes->sorted);
    free(shapes->directory);
    free(shapes);
}

void shapes_note(struct shapes *shapes, uint64_t shape)
{
    lock_take(&shapes->lock);
    bool is_new = insert(shapes, shape);
    lock_drop(&shapes->lock);
    if (is_new) {
        KEEP_ERRNO;
        worker_tell(&(struct worker_message){WORKER_LATE_BINARY, shapes->key, shape, shapes->driver,
                                             shapes->directory});
    }
}
