#include "tools/analysis/model/histogram.h"

#include <glib.h>
#include <math.h>

/* Each doubling is cut into 2^5 equal buckets. */
#define STEP_BITS 5
#define STEPS (1U << STEP_BITS)

static unsigned bucket_of(uint64_t ns)
{
    if (ns < STEPS)
        return (unsigned)ns;
    unsigned shift = 63 - (unsigned)__builtin_clzll(ns) - STEP_BITS;
    return shift * STEPS + (unsigned)(ns >> shift);
}

static void make_room(struct histogram *histogram, unsigned bucket)
{
    unsigned held = histogram->bucket_count;
    unsigned old_first = held ? histogram->first_bucket : bucket;
    unsigned first = MIN(old_first, bucket);
    unsigned count = MAX(old_first + held, bucket + 1) - first;
    uint64_t *buckets = g_new0(uint64_t, count);
    if (held)
        memcpy(buckets + (old_first - first), histogram->buckets, held * sizeof *buckets);
    g_free(histogram->buckets);
    histogram->buckets = buckets;
    histogram->first_bucket = first;
    histogram->bucket_count = count;
}

void histogram_add(struct histogram *histogram, uint64_t ns)
{
    unsigned bucket = bucket_of(ns);
    if (bucket - histogram->first_bucket >= histogram->bucket_count)
        make_room(histogram, bucket);
    histogram->buckets[bucket - histogram->first_bucket]++;
    histogram->least = histogram->count ? MIN(histogram->least, ns) : ns;
    histogram->most = MAX(histogram->most, ns);
    histogram->total += (double)ns;
    histogram->count++;
}

double histogram_bucket_value(const struct histogram *histogram, unsigned index)
{
    unsigned bucket = histogram->first_bucket + index;
    double middle =
        bucket < 2 * STEPS ? bucket : ldexp(STEPS + bucket % STEPS + 0.5, (int)(bucket / STEPS) - 1);
    return CLAMP(middle, (double)histogram->least, (double)histogram->most);
}

double histogram_quantile(const struct histogram *histogram, double fraction)
{
    uint64_t rank = (uint64_t)ceil(fraction * (double)histogram->count);
    if (rank <= 1)
        return (double)histogram->least;
    uint64_t below = 0;
    for (unsigned i = 0; rank < histogram->count && i < histogram->bucket_count; i++) {
        below += histogram->buckets[i];
        if (below >= rank)
            return histogram_bucket_value(histogram, i);
    }
    return (double)histogram->most;
}

double histogram_median(const struct histogram *histogram)
{
    return histogram_quantile(histogram, 0.5);
}

double histogram_mean(const struct histogram *histogram)
{
    return histogram->count ? histogram->total / (double)histogram->count : 0;
}

void histogram_free(struct histogram *histogram)
{
    g_free(histogram->buckets);
    *histogram = (struct histogram){0};
}
