#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

/* The index of the first number that is not below this one. */
static size_t place_of(const struct buffer *set, uint64_t number)
{
    size_t low = 0, high = set->size / sizeof number;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (((const uint64_t *)set->data)[middle] < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool numbers_have(const struct buffer *set, uint64_t number)
{
    size_t place = place_of(set, number);
    return place < set->size / sizeof number && ((const uint64_t *)set->data)[place] == number;
}

bool numbers_add(struct buffer *set, uint64_t number)
{
    size_t place = place_of(set, number), count = set->size / sizeof number;
    if (numbers_have(set, number) || !buffer_extend(set, sizeof number))
        return false;
    uint64_t *all = (uint64_t *)set->data;
    memmove(all + place + 1, all + place, (count - place) * sizeof number);
    all[place] = number;
    return true;
}

static int compare(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void numbers_sort(struct buffer *set)
{
    if (set->size)
        qsort(set->data, set->size / sizeof(uint64_t), sizeof(uint64_t), compare);
}
