/* Takes the place of interpose/memory/habit.c in a shim for tests: every plain buffer is recycled, on every
 * driver where that is safe, whether it pays or not. */
#include "memory/habit.h"

size_t habit_least_size(const struct quirks *quirks)
{
    return quirks->frees_arguments;
}

bool habit_note_new(const struct quirks *quirks, const struct buffer_kind *kind)
{
    return true;
}

bool habit_note_release(const struct quirks *quirks, const struct buffer_kind *kind)
{
    return true;
}
