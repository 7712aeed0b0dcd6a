#include "program/carrier.h"

#include "backends/carried.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/lock.h"
#include "base/log.h"
#include "driver/own_cache.h"
#include "recipe/record.h"
#include "recipe/storing.h"
#include "store/recent.h"
#include "store/store.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_PAUSE (20 * MILLISECOND)
/* How long after a launch its file may still come. Shapes are stored as done only where each program has its
 * folder; elsewhere the next run looks again, so there is no need to be sure. */
#define PATIENCE_WITH_FOLDER (60 * SECOND)
#define PATIENCE_WITHOUT (200 * MILLISECOND)

struct carrier {
    /* These never change. */
    struct digest key;
    const struct quirks *quirks;
    const char *driver;
    char *folder;   /* the program's own in the driver's cache, or NULL */
    uint64_t built; /* by own_cache_now */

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

    /* For the thread that holds look_lock. */
    uint64_t since; /* at first 0: all that a program's folder holds is its own, however old */
};

_Atomic uint64_t carrier_due;

/* The carriers that expect files, the newest first. The list holds a reference to each. */
static struct carrier *list;
static unsigned list_generation;
static struct lock list_lock, look_lock;
/* Guarded by look_lock: when files that lie in no program's folder were last listed. */
static uint64_t loose_since;

/* Into a sorted array of shapes. True if it was new, and there was room. */
static bool insert(struct buffer *sorted, uint64_t number)
{
    size_t count = sorted->size / sizeof number, low = 0, high = count;
    if (count >= CARRIER_MAX_SHAPES)
        return false;
    while (low < high) {
        size_t middle = (low + high) / 2;
        uint64_t there = ((const uint64_t *)sorted->data)[middle];
        if (there == number)
            return false;
        if (there < number)
            low = middle + 1;
        else
            high = middle;
    }
    KEEP_ERRNO;
    if (!buffer_extend(sorted, sizeof number))
        return false;
    uint64_t *all = (uint64_t *)sorted->data;
    memmove(all + low + 1, all + low, (count - low) * sizeof number);
    all[low] = number;
    return true;
}

static void insert_shapes(struct buffer *sorted, struct span shapes)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= shapes.size; at += sizeof(uint64_t)) {
        uint64_t shape;
        memcpy(&shape, shapes.data + at, sizeof shape);
        insert(sorted, shape);
    }
}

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

/* Files that lie in no program's folder could be any application's, so they are taken only from a cache that
 * has hardly been used. */
static bool may_take_loose_files(const struct quirks *quirks)
{
    static _Atomic enum {
        UNKNOWN,
        YES,
        NO
    } answer;
    if (answer == UNKNOWN) {
        FILES_PATH(top);
        answer = own_cache_find(quirks, top) && own_cache_is_new(top) ? YES : NO;
    }
    return answer == YES;
}

struct carrier *carrier_create(struct digest key, struct span body, const struct quirks *quirks,
                               const char *driver, uint64_t since)
{
    struct span folder = carried_folder(body, quirks);
    const struct quirks_own_cache *own = &quirks->own_cache;
    bool carries =
        own->use_mark ? folder.size : own->folders && !own->start_up_head && may_take_loose_files(quirks);
    struct carrier *carrier = carries ? malloc(sizeof *carrier) : NULL;
    if (!carrier)
        return NULL;
    *carrier = (struct carrier){key, quirks, driver, span_copy(folder), since, .references = 1};
    if (folder.size && !carrier->folder) {
        free(carrier);
        return NULL;
    }
    insert_shapes(&carrier->shapes, fields_find(body, RECORD_SHAPES));
    /* Mesa compiles when a kernel is created too. */
    if (!folder.size)
        expect_file(carrier);
    return carrier;
}

void carrier_release(struct carrier *carrier)
{
    if (!carrier || atomic_fetch_sub(&carrier->references, 1) != 1)
        return;
    buffer_free(&carrier->shapes);
    free(carrier->folder);
    free(carrier);
}

void carrier_note_launch(struct carrier *carrier, uint64_t shape)
{
    lock_take(&carrier->lock);
    if (insert(&carrier->shapes, shape))
        expect_file(carrier);
    lock_drop(&carrier->lock);
}

static void list_new_files(struct carrier *carrier, const char *top, struct buffer *names)
{
    uint64_t now = own_cache_now(), *since = carrier->folder ? &carrier->since : &loose_since;
    if (!carrier->folder && *since < carrier->built)
        *since = carrier->built;
    own_cache_list(carrier->quirks, top, span_of_text(carrier->folder), *since, names);
    *since = now;
}

/* What one look knows of its carrier. */
struct look {
    struct carrier *carrier;
    uint64_t news;
    size_t awaited;
    bool is_due;
    bool is_sure; /* that every launch has been compiled by now */
    struct buffer shapes;
};

/* Returns how many files were new to the entry. */
static size_t add_to_entry(const struct look *look, struct buffer *entry, const char *top, struct span names)
{
    const struct carrier *carrier = look->carrier;
    struct span body = entry_body(buffer_span(entry)), known = fields_find(body, RECORD_SHAPES);
    struct buffer better = {0}, shapes = {0};
    entry_begin(&better);
    FIELDS_EACH (field, body) {
        if (field.tag != RECORD_SHAPES)
            fields_add(&better, field.tag, field.value);
    }
    size_t added = carried_add(&better, body, carrier->quirks, top, names);
    insert_shapes(&shapes, known);
    if (look->is_sure || added >= look->awaited)
        insert_shapes(&shapes, buffer_span(&look->shapes));
    if (shapes.size)
        fields_add(&better, RECORD_SHAPES, buffer_span(&shapes));
    bool improves = (added || shapes.size > known.size) && entry_seal(&better, carrier->key);
    if (improves && storing_write(buffer_span(&better)) && added) {
        log_note("%s: carries %zu more of the driver's files", digest_text(carrier->key).text, added);
        storing_queue_upload(body, carrier->driver);
    }
    recent_release(recent_add(improves ? &better : entry));
    buffer_free(&better);
    buffer_free(&shapes);
    return added;
}

static size_t save_files(const struct look *look)
{
    struct carrier *carrier = look->carrier;
    struct buffer names = {0}, entry = {0};
    size_t added = 0;
    FILES_PATH(top);
    if (!own_cache_find(carrier->quirks, top))
        return 0;
    list_new_files(carrier, top, &names);
    if (names.size || (look->is_sure && look->shapes.size)) {
        struct claim claim = carried_claim(carrier->key);
        /* The entry may be gone, or be another build's, with another folder. */
        struct span body =
            store_search(carrier->key, &entry) ? span_of(NULL, 0) : entry_body(buffer_span(&entry));
        if (body.data && !fields_number(body, RECORD_REFUSED) &&
            span_equal(carried_folder(body, carrier->quirks), span_of_text(carrier->folder)))
            added = add_to_entry(look, &entry, top, buffer_span(&names));
        claim_drop(&claim);
    }
    buffer_free(&names);
    buffer_free(&entry);
    return added;
}

/* A signal's handler may exit while its own thread holds a lock. */
static bool take(struct lock *lock, bool exiting)
{
    if (exiting)
        return lock_try(lock);
    lock_take(lock);
    return true;
}

/* A look that cannot have the locks is not due. */
static struct look begin_look(struct carrier *carrier, bool exiting)
{
    struct look look = {.carrier = carrier};
    uint64_t now = clock_now(), patience = carrier->folder ? PATIENCE_WITH_FOLDER : PATIENCE_WITHOUT;
    if (!take(&carrier->lock, exiting))
        return look;
    if (take(&list_lock, exiting)) {
        carrier->waited |= !exiting;
        look.news = carrier->news;
        look.awaited = carrier->awaited;
        look.is_due = exiting || now >= carrier->due;
        look.is_sure = exiting ? carrier->waited : now >= carrier->news + patience;
        if (look.is_due)
            carrier->due = now + (now - carrier->news) + FIRST_PAUSE;
        lock_drop(&list_lock);
    }
    if (look.is_due && carrier->folder)
        buffer_add_span(&look.shapes, buffer_span(&carrier->shapes));
    lock_drop(&carrier->lock);
    return look;
}

/* Unless more shapes have come since the look began, a carrier that has all its files leaves the list. */
static void end_look(const struct look *look, size_t added)
{
    struct carrier *carrier = look->carrier, **link = &list;
    bool has_all = look->is_due && (look->is_sure || (carrier->folder && added >= look->awaited));
    lock_take(&list_lock);
    carrier->awaited -= added < look->awaited ? added : look->awaited;
    bool leaves = has_all && carrier->news == look->news;
    if (leaves) {
        while (*link != carrier)
            link = &(*link)->next;
        *link = carrier->next;
        carrier->listed = false;
        carrier->awaited = 0;
    }
    lock_drop(&list_lock);
    carrier_release(leaves ? carrier : NULL);
}

/* Loose files cannot be told apart, so all go to the earliest of the programs that expect some. When the
 * application runs again, that program's hit is in time to put them back. */
static const struct carrier *choose_for_loose_files(const struct carrier *first)
{
    const struct carrier *chosen = NULL;
    for (const struct carrier *carrier = first; carrier; carrier = carrier->next) {
        if (!carrier->folder && (!chosen || carrier->built <= chosen->built))
            chosen = carrier;
    }
    return chosen;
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
    const struct carrier *for_loose = choose_for_loose_files(first);
    for (struct carrier *carrier = first, *next; carrier; carrier = next) {
        next = carrier->next;
        struct look look = begin_look(carrier, exiting);
        bool saves = carrier->folder ? look.is_due : carrier == for_loose && (look.is_due || !exiting);
        size_t added = saves ? save_files(&look) : 0;
        buffer_free(&look.shapes);
        if (!exiting)
            end_look(&look, added);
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
