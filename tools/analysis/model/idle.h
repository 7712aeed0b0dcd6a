/* Lays one process's executions side by side with its threads' calls, and gives each gap between executions
 * to a cause. Executions are reported late and out of order, so recent ones are held until they can be
 * sorted. docs/reports.md defines the causes. */
#pragma once

#include "tools/analysis/model/builds.h"

enum cause {
    CAUSE_HOST_WORK,
    CAUSE_BUILDING,
    CAUSE_LAUNCHING,
    CAUSE_ALLOCATING,
    CAUSE_WAITING,
    CAUSE_USER_EVENT,
    CAUSE_OTHER_QUEUE,
    CAUSE_COUNT,
};

/* Some stretches of time, divided among the causes. */
struct causes {
    double ns[CAUSE_COUNT];
    /* The part of that which transfers caused. */
    double transfer_ns[CAUSE_COUNT];
    /* The calls at fault. For the host's work and a user event, those that end it. */
    struct tally calls[CAUSE_COUNT];
    /* The calls before the host's work, and those that wait for a user event. */
    struct tally before[CAUSE_COUNT];
    uint64_t pieces[CAUSE_COUNT];
    /* Those that are too long to be clshim's own work after a call. */
    uint64_t long_pieces[CAUSE_COUNT];
};

/* Of all processes together. */
struct idle {
    /* Between a process's first command and its last, and outside them. */
    struct causes gaps;
    struct causes edges;
    /* The whole run by its calls alone, for when device times are lacking. */
    struct causes host;
    /* When a kernel ran, when a transfer did, and when either did. */
    double kernel_ns;
    double transfer_ns;
    double busy_ns;
    /* For each cause, and last for transfers: the time in calls, and that with overlaps counted once. */
    double in_calls_ns[CAUSE_COUNT + 1];
    double elapsed_ns[CAUSE_COUNT + 1];
    /* The part of the gaps in which another device of the process was busy. */
    double elsewhere_ns;
    size_t held;
};

/* How long a queue or a device was busy. Zero-initialised, it is empty. */
struct usage {
    double busy_ns;
    int64_t last_end;
    /* For a device: the total of its process's gaps when its latest run was settled. */
    double gaps_then;
};

/* A thread's time in a call. Setting a user event is one without length. */
struct call {
    int64_t begin;
    int64_t end;
    struct origin *origin;
    enum cause cause;
    bool is_transfer;
};

struct run {
    /* From the start of the enqueue call to the start on the device, and what a gap in that time is due to.
     */
    struct call delay;
    int64_t end;
    int32_t tid;
    bool is_transfer;
    struct usage *queue;
    struct usage *device;
};

/* Time before `*begin` is left out. The pointers must last until idle_end_process. */
struct idle_history *idle_begin_process(struct idle *idle, const struct build_history *builds,
                                        const int64_t *begin);
/* In the order of their ends. */
void idle_add_call(struct idle_history *history, int32_t tid, struct call call);
void idle_add_user_event(struct idle_history *history, int64_t time, struct origin *origin);
void idle_add_run(struct idle_history *history, struct run run);
/* Completes the usages, and frees the history. `waited` is when the last wait for a device ended. */
void idle_end_process(struct idle_history *history, int64_t waited, int64_t end);
void idle_free(struct idle *idle);

/* The calls of both tallies as the report's sites, each with its `role`. The two largest come first. */
json_t *idle_sites(const struct causes *causes, enum cause cause);
void idle_merge(struct causes *causes, const struct causes *more);
void idle_free_causes(struct causes *causes);
