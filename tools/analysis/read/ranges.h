/* Pairs one process's range events, and counts the launches between each pair: those of its own thread for a
 * pushed range, and all for a started one. */
#pragma once

#include "tools/analysis/read/event.h"

/* Its texts last until the next call of this module. */
struct range {
    const char *name;
    const char *domain;
    int32_t tid;
    int64_t begin;
    int64_t end;
    uint64_t launches;
    /* The visitor's. */
    void *state;
};

/* Of all processes together. */
struct range_counts {
    uint64_t open;
    uint64_t forgotten;
};

struct ranges *ranges_new(struct range_counts *counts);
void ranges_free(struct ranges *ranges);
void ranges_count_launch(struct ranges *ranges, int32_t tid);
/* Lists the open ranges that a thread's commands count for, the latest first, and returns how many. */
size_t ranges_list_open(struct ranges *ranges, int32_t tid, struct range **list, size_t most);
/* True if the event ends a range whose beginning was seen. */
bool ranges_play(struct ranges *ranges, const struct event *event, struct range *ended);
/* Ends any range that is still open. False if there is none. */
bool ranges_end_one(struct ranges *ranges, int64_t time, struct range *ended);
