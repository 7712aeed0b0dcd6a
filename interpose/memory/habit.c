/* Where a new buffer costs only the pages that are touched, clearing all of an old one can cost far more. So
 * there each kind has trials: the driver makes its buffers, until the process's page faults show that a third
 * of their pages are used. Other work may have caused those faults, so the trial is repeated, ever more
 * rarely. */
#include "memory/habit.h"

#include "base/digest.h"
#include "base/lock.h"

#include <unistd.h>

struct habit {
    uint64_t digest; /* of its kind */
    uint64_t releases;
    uint64_t next_verdict; /* at this many releases */
    bool pays;
    uint64_t made;  /* in this trial */
    int64_t faults; /* when the first of them was made */
};

static struct lock lock;
static struct habit habits[1024];

size_t habit_least_size(const struct quirks *quirks)
{
    return quirks->recycles_buffers_from;
}

bool habit_note_new(const struct quirks *quirks, const struct buffer_kind *kind)
{
    uint64_t digest = digest_short(kind, sizeof *kind);
    struct habit *habit = &habits[digest % COUNT_OF(habits)];
    lock_take(&lock);
    bool known = habit->digest == digest;
    if (known && quirks->pays_by_page && !habit->pays && habit->made++ == 0)
        habit->faults = process_page_faults(PROCESS_ITSELF);
    lock_drop(&lock);
    return known;
}

static void judge(struct habit *habit, uint64_t size)
{
    int64_t faults =
        habit->made && habit->faults >= 0 ? process_page_faults(PROCESS_ITSELF) - habit->faults : 0;
    habit->pays = faults > 0 && (uint64_t)faults * getpagesize() / habit->made >= size / 3;
    habit->next_verdict = habit->pays ? 4 * habit->releases + 16 : habit->releases + habit->made / 4;
    if (habit->pays)
        habit->made = 0;
}

bool habit_note_release(const struct quirks *quirks, const struct buffer_kind *kind)
{
    uint64_t digest = digest_short(kind, sizeof *kind);
    struct habit *habit = &habits[digest % COUNT_OF(habits)];
    lock_take(&lock);
    if (habit->digest != digest)
        *habit = (struct habit){.digest = digest};
    if (quirks->pays_by_page && ++habit->releases >= habit->next_verdict)
        judge(habit, kind->size);
    bool pays = habit->pays || !quirks->pays_by_page;
    lock_drop(&lock);
    return pays;
}
