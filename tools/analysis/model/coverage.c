#include "tools/analysis/model/coverage.h"

/* A queue reports its commands up to 16384 late. Half of these are settled at a time. */
#define MOST_RECENT 32768

struct interval {
    int64_t begin;
    int64_t end;
};

static int by_begin(const void *a, const void *b)
{
    int64_t left = ((const struct interval *)a)->begin, right = ((const struct interval *)b)->begin;
    return (left > right) - (left < right);
}

static void settle(struct coverage *coverage, guint keep)
{
    if (coverage->disordered)
        g_array_sort(coverage->recent, by_begin);
    coverage->disordered = false;
    struct interval *all = (struct interval *)coverage->recent->data;
    guint count = 0;
    for (guint i = 0; i < coverage->recent->len; i++) {
        if (count && all[i].begin <= all[count - 1].end)
            all[count - 1].end = MAX(all[count - 1].end, all[i].end);
        else
            all[count++] = all[i];
    }
    guint oldest = count > keep ? count - keep : 0;
    for (guint i = 0; i < oldest; i++)
        coverage->settled += (double)(all[i].end - all[i].begin);
    g_array_set_size(coverage->recent, count);
    g_array_remove_range(coverage->recent, 0, oldest);
}

void coverage_add(struct coverage *coverage, int64_t begin, int64_t end)
{
    if (!coverage->recent)
        coverage->recent = g_array_new(false, false, sizeof(struct interval));
    guint count = coverage->recent->len;
    coverage->disordered |=
        count && begin < g_array_index(coverage->recent, struct interval, count - 1).begin;
    g_array_append_vals(coverage->recent, &(struct interval){begin, end}, 1);
    if (coverage->recent->len >= MOST_RECENT)
        settle(coverage, MOST_RECENT / 2);
}

double coverage_take(struct coverage *coverage)
{
    if (coverage->recent) {
        settle(coverage, 0);
        g_array_unref(coverage->recent);
    }
    double total = coverage->settled;
    *coverage = (struct coverage){0};
    return total;
}
