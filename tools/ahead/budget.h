/* What this process may use of the machine. Limits are those of its affinity, and of its cgroup and all above
 * that, in version 1 or 2. */
#pragma once

#include <stdint.h>

/* About what a process with a compiler takes, and also what NVIDIA's driver takes of the GPU for each. */
#define BUDGET_HELPER_BYTES (UINT64_C(512) << 20)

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

/* Bytes that can be taken without swapping, or meeting a limit. */
uint64_t budget_memory(void);
/* Free bytes on the fullest NVIDIA GPU whose name holds this text. 0 if that cannot be told, or if such a GPU
 * takes only one process. */
uint64_t budget_gpu_memory(const char *name);
