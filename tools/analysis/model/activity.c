#include "tools/analysis/model/activity.h"

#include <glib.h>

static void make_room(struct activity *activity, int64_t begin, int64_t end)
{
    int64_t first = begin >> activity->shift;
    int64_t last = end >> activity->shift;
    if (activity->used) {
        first = MIN(first, activity->first);
        last = MAX(last, activity->first + activity->used - 1);
    }
    int widen = 0;
    while ((last >> widen) - (first >> widen) >= ACTIVITY_BINS)
        widen++;
    first >>= widen;
    last >>= widen;
    if (widen || first != activity->first) {
        struct activity moved = {.first = first, .shift = activity->shift + widen};
        for (int i = 0; i < activity->used; i++) {
            for (int kind = 0; kind < ACTIVITY_KINDS; kind++)
                moved.bins[((activity->first + i) >> widen) - first][kind] += activity->bins[i][kind];
        }
        *activity = moved;
    }
    activity->used = (int)(last - first + 1);
}

void activity_add(struct activity *activity, enum activity_kind kind, int64_t begin, int64_t end, double ns)
{
    begin = MAX(begin, 0);
    end = MAX(end, begin + 1);
    make_room(activity, begin, end);
    double density = ns / (double)(end - begin);
    while (begin < end) {
        int64_t bin = begin >> activity->shift;
        int64_t next = MIN(end, (bin + 1) << activity->shift);
        activity->bins[bin - activity->first][kind] += density * (double)(next - begin);
        begin = next;
    }
}
