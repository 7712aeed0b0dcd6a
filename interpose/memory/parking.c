#include "memory/parking.h"

#include "base/handle_map.h"
#include "base/lock.h"

#include <string.h>

#define CAPACITY 64

struct parked {
    cl_mem handle;
    const cl_icd_dispatch *next;
    struct buffer_kind kind;
};

static struct handle_map handles;
static struct lock lock; /* guards all below */
static cl_context owner;
static struct parked parked[CAPACITY]; /* the oldest first */
static size_t count;
static int64_t parked_bytes;
/* The peak of live bytes, less those that are live and parked now. We count no more than PARKING_MAX_BYTES of
 * it, since the peak may have been of buffers that were never used and so took no memory. */
static int64_t room;

static void change_room(int64_t bytes)
{
    room += bytes;
    room = room > PARKING_MAX_BYTES ? PARKING_MAX_BYTES : room;
    /* Below this the live bytes alone would be above the peak: it has risen. */
    room = room < -parked_bytes ? -parked_bytes : room;
}

static struct parked remove_at(size_t place)
{
    struct parked removed = parked[place];
    memmove(&parked[place], &parked[place + 1], (--count - place) * sizeof *parked);
    parked_bytes -= (int64_t)removed.kind.size;
    handle_map_remove(&handles, removed.handle);
    return removed;
}

/* Drops the lock meanwhile. */
static void free_oldest(void)
{
    struct parked oldest = remove_at(0);
    change_room((int64_t)oldest.kind.size);
    lock_drop(&lock);
    oldest.next->clReleaseMemObject(oldest.handle);
    lock_take(&lock);
}

cl_mem parking_take(const struct buffer_kind *kind)
{
    lock_take(&lock);
    size_t after = count;
    while (after && memcmp(&parked[after - 1].kind, kind, sizeof *kind) != 0)
        after--;
    cl_mem handle = after ? remove_at(after - 1).handle : NULL;
    change_room(0);
    lock_drop(&lock);
    return handle;
}

bool parking_add(const cl_icd_dispatch *next, cl_mem handle, const struct buffer_kind *kind, uint64_t limit)
{
    if (kind->size > limit)
        return false;
    lock_take(&lock);
    while (owner == kind->context && (count == CAPACITY || (uint64_t)parked_bytes + kind->size > limit))
        free_oldest();
    bool parks = owner == kind->context && handle_map_add(&handles, handle, handle);
    if (parks) {
        parked[count++] = (struct parked){handle, next, *kind};
        parked_bytes += (int64_t)kind->size;
    }
    lock_drop(&lock);
    return parks;
}

bool parking_holds(cl_mem handle)
{
    return handle_map_find(&handles, handle);
}

/* Contexts may share a device, so one's peak says nothing once another has allocated. */
static void change_owner(cl_context context)
{
    owner = NULL;
    while (count)
        free_oldest();
    owner = context;
    room = 0;
}

void parking_make_room(cl_context context, uint64_t bytes)
{
    lock_take(&lock);
    if (owner != context)
        change_owner(context);
    change_room(bytes < 2 * PARKING_MAX_BYTES ? -(int64_t)bytes : -2 * PARKING_MAX_BYTES);
    while (count && room < -PARKING_LEEWAY)
        free_oldest();
    lock_drop(&lock);
}

void parking_note_freed(cl_context context, uint64_t bytes)
{
    lock_take(&lock);
    if (owner == context)
        change_room((int64_t)bytes);
    lock_drop(&lock);
}

void parking_empty(cl_context context)
{
    lock_take(&lock);
    if (!context || owner == context)
        change_owner(NULL);
    lock_drop(&lock);
}
