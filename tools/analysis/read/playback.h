/* Plays back the traces under a folder, one after the other and in bounded memory. It sorts events into
 * processes and queues, and joins each device event with the command that it times. */
#pragma once

#include "tools/analysis/read/ctf.h"
#include "tools/analysis/read/ranges.h"

#include <jansson.h>

/* Each `state` is the visitor's, and starts as NULL. */
struct process {
    /* Interned: equal names are one pointer, valid until exit. */
    const char *host;
    int32_t pid;
    /* The time by which it had ended; 0 if that is not known. */
    int64_t exited;
    void *state;
};

struct queue {
    struct process *process;
    const void *handle;
    const void *device;
    /* From 1, in the order in which its process first used it. */
    unsigned number;
    void *state;
};

/* A launch or transfer that the driver accepted. */
struct command {
    struct queue *queue;
    uint64_t seq;
    int64_t begin;
    int32_t tid;
    enum held held;
    /* The rest is the visitor's: what it wants to know again when the command's times arrive. */
    bool first;
    bool warming;
    bool new_variant;
    bool after_allocation;
    uint16_t place_in_backlog;
    void *subject;
    void *variant;
    void *origin;
    void *scope;
    uint32_t place_in_queue;
    uint32_t place_in_subject;
    uint64_t bytes;
    /* For a blocking transfer behind launches: the time in its call, and the part taken to be waiting. */
    uint64_t blocked_ns;
    double waiting_ns;
};

/* On the same clock as events, and in rising order. */
struct execution {
    int64_t queued;
    int64_t submit;
    int64_t start;
    int64_t end;
};

struct playback_visitor {
    /* Every event but device, range, depends and marker events. `queue` and `command` are NULL for an event
     * that has none. */
    void (*call)(void *context, const struct event *event, struct process *process, struct queue *queue,
                 struct command *command);
    /* These may be NULL. */
    void (*execution)(void *context, const struct command *command, const struct execution *execution);
    void (*queue_end)(void *context, struct queue *queue);
    /* After its queues. A process that is also in a later trace comes back, with its state. */
    void (*process_end)(void *context, struct process *process);
    /* When it ends, or its process does. */
    void (*range)(void *context, struct process *process, const struct range *range);
    /* Before a queue's end: each of its latest commands that got no device times, the oldest first. */
    void (*untimed)(void *context, const struct command *command);
};

struct playback_totals {
    struct ctf_tally ctf;
    uint64_t events;
    /* Left out, because another session recorded the same process at the same time. */
    uint64_t repeated_events;
    /* Commands whose device times the shim wanted and lost. */
    uint64_t untimed_commands;
    /* Commands that their processes numbered, and that are in no trace. */
    uint64_t absent_commands;
    /* When the first call or range began. */
    int64_t zero;
    struct range_counts ranges;
    /* Texts: the traces that were not read to their end. */
    GPtrArray *problems;
    /* The report's keys "missing", "cpu" and "ended". */
    json_t *recording;
};

/* Says why, and returns false, if there was not one event to visit. Otherwise the caller owns `problems`. */
bool playback(const char *folder, const struct playback_visitor *visitor, void *context,
              struct playback_totals *totals);
/* Frees what the totals hold, and says nothing. */
void playback_discard(struct playback_totals *totals);
/* While a command's call is visited: the ranges that it is in. Returns how many. */
size_t playback_open_ranges(const struct command *command, struct range **list, size_t most);
/* Says each problem, frees them, and returns whether there was none. */
bool playback_conclude(struct playback_totals *totals);
