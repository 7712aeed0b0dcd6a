/* Long-lived helper processes, each of which does one task after another. Opening a driver costs more than
 * many builds, drivers do not compile in parallel within a process, and they may crash. Helpers die with the
 * process that started them. */
#pragma once

#include "base/bytes.h"

#include <glib.h>
#include <sys/types.h>

#define CREW_MAX_TASK ((size_t)192 << 10)
#define CREW_MAX_REPORT 512

enum helper_state {
    HELPER_IDLE,
    HELPER_BUSY,
    HELPER_DEAD,
};

struct helper {
    enum helper_state state;
    void *report;   /* shared memory, zeroed for each task, so it shows how far a dead helper came */
    uint64_t label; /* these two are the caller's */
    void *task;

    /* Private. */
    pid_t process;
    int fd;
    uint64_t cpu_ns;
};

/* Set `serve`, which runs in a helper, and zero the rest. */
struct crew {
    void (*serve)(struct span task, void *report);
    size_t count;
    struct helper **helpers;
    GArray *dismissed;
};

/* Adds an idle helper; NULL if no process can be had. */
struct helper *crew_hire(struct crew *crew);
/* For an idle helper, and a task that is not empty. */
void crew_give(struct helper *helper, struct span task);
/* Waits for a helper that has finished its task or died. NULL after `timeout_ms`, which may be -1, or if
 * there is something to read from `other`, which may be -1 too. */
struct helper *crew_wait(struct crew *crew, int other, int timeout_ms);
/* Kills and frees a helper. The last one of the list takes its place. */
void crew_dismiss(struct crew *crew, struct helper *helper);
/* Dismisses all, and waits until they and their scratch folders are gone. */
void crew_end(struct crew *crew);
/* The processor time that the helpers have used since the last call, in seconds. */
double crew_time_used(struct crew *crew);
