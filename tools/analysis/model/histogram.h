/* A distribution of durations in little memory. Its count, total and extremes are exact; its quantiles are
 * within 1.6%. Zero-initialised, it is empty. */
#pragma once

#include <stdint.h>

struct histogram {
    uint64_t count;
    double total;
    uint64_t least;
    uint64_t most;
    /* Only the buckets between the extremes are held. */
    unsigned first_bucket;
    unsigned bucket_count;
    uint64_t *buckets;
};

void histogram_add(struct histogram *histogram, uint64_t ns);
/* By nearest rank; 0 if it is empty. */
double histogram_quantile(const struct histogram *histogram, double fraction);
double histogram_median(const struct histogram *histogram);
double histogram_mean(const struct histogram *histogram);
/* The middle of a held bucket, counted from 0. */
double histogram_bucket_value(const struct histogram *histogram, unsigned index);
void histogram_free(struct histogram *histogram);
