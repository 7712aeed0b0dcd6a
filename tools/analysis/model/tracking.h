/* What is remembered of each process, queue and device while a trace is played into a profile. */
#pragma once

#include "base/clock.h"
#include "tools/analysis/model/backlog.h"
#include "tools/analysis/model/profile.h"

/* A first launch that is held up for longer is being compiled or loaded. */
#define SHORTEST_COMPILE ((int64_t)MILLISECOND)

struct span_of_time {
    int64_t begin;
    int64_t end;
};

struct device_state {
    struct span_of_time active;
    struct usage usage;
    bool timed;
};

/* One kernel or kind of transfer on one queue. */
struct series {
    struct operation *operation;
    uint32_t count;
    uint32_t since_first;
    uint32_t last_timed;
    int64_t last_end;
};

struct queue_state {
    struct profile_queue *row;
    struct device_state *device;
    struct backlog backlog;
    /* By operation. */
    GHashTable *series;
    uint32_t count;
    uint32_t last_timed;
    int64_t last_end;
    int64_t longest_run;
    /* Commands up to these places were waited for: all of them, or perhaps only some. */
    uint32_t last_finished;
    uint32_t last_waited;
    /* At the end: the first command that is not known to have ended, and how long all such would take. */
    struct unfinished unfinished;
    double tail_ns;
};

struct process_state {
    struct profile_process row;
    /* A rough device time of the commands that sampling left out. */
    double unsampled_ns;
    struct memory_history memory_history;
    /* The rest belongs to the current trace. */
    struct span_of_time active;
    /* Allocations and failures may come long before or after the work, and count only if there is none. */
    struct span_of_time other_calls;
    GHashTable *devices;
    struct build_history build_history;
    struct transfer_history transfer_history;
    struct process_origins origins;
    /* Whether it has launched, on any queue, since it last waited. */
    bool kernels_may_run;
    struct queue_state *latest_queue;
    struct idle_history *idle;
    int64_t last_event;
    int64_t last_run_end;
    bool has_times;
    struct unfinished_history unfinished;
    struct span_of_time creating;
    int32_t creating_tid;
};

/* Widens a span to hold these times too. */
void tracking_stretch(struct span_of_time *span, int64_t begin, int64_t end);
/* Each makes the state at its first call. */
struct process_state *tracking_process(struct profile *profile, struct process *process);
struct queue_state *tracking_queue(struct profile *profile, struct queue *queue);
/* Moves time in a blocking transfer's call from transferring to waiting, or back if it is negative. */
void tracking_count_as_waiting(struct profile *profile, const struct command *command, double ns);
/* Once its trace has been read: when the process ended, or else the recording. */
int64_t tracking_last_moment(const struct profile *profile, const struct process *process);

/* For a struct playback_visitor, whose context is the profile. */
void tracking_end_queue(void *context, struct queue *queue);
void tracking_end_process(void *context, struct process *process);
