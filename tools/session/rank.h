/* This process's place in a parallel job, as its launcher's variables tell it. */
#pragma once

#include <stdbool.h>

struct rank {
    int number;       /* -1 outside a job */
    unsigned in_job;  /* 0 if the launcher does not say */
    unsigned on_host; /* at least 1; a guess if the launcher does not say */
};

struct rank rank_find(void);
/* Whether a folder holds the folder of any rank. */
bool rank_has_folders(const char *job_folder);
/* Notes in the job's folder that this rank's trace is complete; true for the last rank to do so. */
bool rank_finishes_last(struct rank rank, const char *job_folder);
/* Before a rank makes its folder: drops the count of a job that was killed and whose traces are gone. */
void rank_forget_earlier_job(const char *job_folder);
