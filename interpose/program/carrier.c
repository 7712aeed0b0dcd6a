#include "program/carrier.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/numbers.h"
#include "store/fields.h"

#include <stdlib.h>

#define FIRST_PAUSE (20 * MILLISECOND)
/* How long after a launch its file may still come. */
#define PATIENCE (60 * SECOND)

struct carrier {
    /* These never change. */
    const struct backend *backend;
    struct backend_look fixed; /* what all looks have in common */

    atomic_int references;
    struct lock lock; /* guards the shapes */
    struct buffer shapes;

    /* Guarded by list_lock. */
    struct carrier *next;
    bool listed;
    bool waited;    /* since the last new shape */
    size_t awaited; /* new shapes for which no file has come */
    uint64_t news;  /* when the last one came */
    uint64_t due;
};

_Atomic uint64_t carrier_due;

/* The carriers that expect files, the newest first. The list holds a reference to each. */
static struct carrier *list;
static unsigned list_generation;
static struct lock list_lock, look_lock;

/* A forked child leaves its parent's launches to the parent. */
static void forget_parents_list(void)
{
    if (list_generation != process_generation)
        list = NULL;
    list_generation = process_generation;
}

static void expect_file(struct carrier *carrier)
{
    lock_take(&list_lock);
    forget_parents_list();
    if (!carrier->listed) {
        carrier->references++;
        carrier->next = list;
        list = carrier;
    }
    carrier->listed = true;
    carrier->waited = false;
    carrier->awaited++;
    carrier_due = carrier->due = carrier->news = clock_now();
    lock_drop(&list_lock);
}

struct carrier *carrier_create(struct digest key, struct span body, const struct targets *targets,
                               uint64_t since)
{
    const struct backend *backend = targets->backend;
    uint64_t place = backend->carries ? backend->carries(body) : 0;
    struct carrier *carrier = place ? malloc(sizeof *carrier) : NULL;
    if (!carrier)
        return NULL;
    *carrier = (struct carrier){backend, {key, targets->quirks, place, .since = since}, .references = 1};
    FIELDS_EACH (field, body) {
        if (field.tag == RECORD_SHAPES && field.value.size % sizeof(uint64_t) == 0)
            buffer_add_span(&carrier->shapes, field.value);
    }
    numbers_sort(&carrier->shapes);
    if (backend->compiles_before_launch)
        expect_file(carrier);
    return carrier;
}

void carrier_release(struct carrier *carrier)
{
    if (!carrier || atomic_fetch_sub(&carrier->references, 1) != 1)
        return;
    buffer_free(&carrier->shapes);
    free(carrier);
}

void carrier_note_launch(struct carrier *carrier, uint64_t shape)
{
    KEEP_ERRNO;
    lock_take(&carrier->lock);
    if (carrier->shapes.size < CARRIER_MAX_SHAPES * sizeof shape && numbers_add(&carrier->shapes, shape))
        expect_file(carrier);
    lock_drop(&carrier->lock);
}

/* A signal's handler may exit while its own thread holds a lock. */
static bool take(struct lock *lock, bool exiting)
{
    if (exiting)
        return lock_try(lock);
    lock_take(lock);
    return true;
}

/* Unless more shapes have come since `news`, a carrier that has all its files leaves the list. */
static void end_look(struct carrier *carrier, const struct backend_look *look, uint64_t news, size_t added)
{
    lock_take(&list_lock);
    carrier->awaited -= added < look->awaited ? added : look->awaited;
    bool leaves = (look->is_sure || added >= look->awaited) && carrier->news == news;
    if (leaves) {
        struct carrier **link = &list;
        while (*link != carrier)
            link = &(*link)->next;
        *link = carrier->next;
        carrier->listed = false;
        carrier->awaited = 0;
    }
    lock_drop(&list_lock);
    carrier_release(leaves ? carrier : NULL);
}

/* At exit, saving is skipped if a lock is held. */
static void look_at(struct carrier *carrier, bool exiting)
{
    struct backend_look look = carrier->fixed;
    struct buffer shapes = {0};
    uint64_t now = clock_now(), news = 0;
    bool is_due = false;
    if (!take(&carrier->lock, exiting))
        return;
    if (take(&list_lock, exiting)) {
        carrier->waited |= !exiting;
        news = carrier->news;
        is_due = exiting || now >= carrier->due;
        look.awaited = carrier->awaited;
        look.is_sure = exiting ? carrier->waited : now >= news + PATIENCE;
        if (is_due)
            carrier->due = now + (now - news) + FIRST_PAUSE;
        lock_drop(&list_lock);
    }
    if (is_due)
        buffer_add_span(&shapes, buffer_span(&carrier->shapes));
    lock_drop(&carrier->lock);
    look.shapes = buffer_span(&shapes);
    size_t added = is_due ? carrier->backend->save(&look) : 0;
    if (is_due && !exiting)
        end_look(carrier, &look, news, added);
    buffer_free(&shapes);
}

/* Others only put carriers at the list's head, so the rest can be walked without its lock. */
static void look_at_all(bool exiting)
{
    KEEP_ERRNO;
    NO_CANCELLATION;
    if (!take(&list_lock, exiting))
        return;
    forget_parents_list();
    struct carrier *first = list;
    lock_drop(&list_lock);
    for (struct carrier *carrier = first, *next; carrier; carrier = next) {
        next = carrier->next;
        look_at(carrier, exiting);
    }
}

void carrier_look(void)
{
    if (clock_now() < carrier_due || !lock_try(&look_lock))
        return;
    look_at_all(false);
    uint64_t due = 0;
    lock_take(&list_lock);
    for (const struct carrier *carrier = list; carrier; carrier = carrier->next)
        due = !due || carrier->due < due ? carrier->due : due;
    carrier_due = due;
    lock_drop(&list_lock);
    lock_drop(&look_lock);
}

void carrier_look_at_exit(void)
{
    if (!carrier_due || !lock_try(&look_lock))
        return;
    look_at_all(true);
    lock_drop(&look_lock);
}
