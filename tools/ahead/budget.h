/* What this process may use of the machine. Limits are those of its affinity, and of its cgroup and all above
 * that, in version 1 or 2. */
#pragma once

#include <stddef.h>

/* Counts of processor time at one moment, in seconds. */
struct budget_reading {
    double at;
    double idle;       /* of the processors that we may run on */
    double all;        /* the same, idle or not */
    double processors; /* see budget_processors */
    double quota;      /* of the tightest cgroup, in processors; infinite without one */
    double used;       /* by that cgroup */
};

double budget_processors(void);
struct budget_reading budget_read(void);
/* How many of our processors others left unused between two readings, if we used `own` seconds meanwhile.
 * Where the system keeps no such counts, all are unused. */
double budget_spare(struct budget_reading before, struct budget_reading now, double own);

/* How many more helpers would fit without swapping, or meeting a limit on memory or threads. */
size_t budget_helpers(void);
/* The same for the fullest NVIDIA GPU whose name holds this text. 1 if such a GPU is full or takes only one
 * process, and 0 if nothing can be told. */
size_t budget_gpu_helpers(const char *name);
