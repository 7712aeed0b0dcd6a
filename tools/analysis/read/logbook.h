/* What `clshim trace` knows of a run and its events cannot say: what is missing, and how busy the machine
 * was. It is a small JSON file in the trace's folder. docs/recording.md describes it. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define LOGBOOK_FILE "clshim-recording.json"

/* Why something is not in a trace. */
enum gap {
    GAP_NONE,
    /* These count processes. */
    GAP_NOT_ADMITTED,
    GAP_NOT_REGISTERED,
    GAP_NO_PROVIDER,
    GAP_FORKED,
    GAP_OUTLIVED,
    /* These count recordings, of which a job has one for each rank. */
    GAP_DISK_FULL,
    GAP_MAX_SIZE,
    GAP_WRITING_FAILED,
    GAP_UNFINISHED,
    GAP_UNKNOWN,
    GAP_RANK_ABSENT,
    GAP_COUNT,
};

/* While the application ran. All are 0 if they were not measured. */
struct cpu_time {
    uint64_t used_ns;
    /* The part of that outside the operating system. */
    uint64_t user_ns;
    uint64_t others_ns;
    /* Only traces of 0.1.0 have these: the mean and the p10 of the CPU time of a set piece of work. */
    uint64_t probe_ns;
    uint64_t probe_p10_ns;
};

/* Of the application. Both are 0 if it ran on after the recording, or if that is not known. */
struct ending {
    uint64_t at_ns; /* since 1970 */
    uint64_t signal;
};

struct logbook {
    uint64_t gaps[GAP_COUNT];
    /* Of the whole job; 0 outside one. */
    uint64_t ranks;
    bool is_rank;
    struct cpu_time cpu;
    struct ending ended;
    /* From a process ID, as text, to the time since 1970 by which that process had ended. It may be NULL. */
    json_t *exits;
    /* The process ran before the recording began. */
    bool of_service;
    /* In a sum: the CPU time of all work on the hosts, and on each. */
    uint64_t hosts_ns;
    json_t *by_host;
};

/* Makes a folder this run's own, by creating its logbook. That says "unfinished" until it is written again,
 * and already has the room for that. Returns a descriptor, or -1: with EEXIST if another run was first. */
int logbook_claim(const char *folder);
bool logbook_write(int fd, const struct logbook *logbook);
void logbook_free(struct logbook *logbook);
/* Adds a file's figures to `sum`. */
void logbook_add(struct logbook *sum, const char *path);
/* The report's keys "missing", "cpu" and "ended". */
json_t *logbook_describe(const struct logbook *logbook);
/* Prints what such a description says is missing, and returns whether anything is. */
bool logbook_say_missing(const json_t *description);
/* Whether it says that a recording stopped while the application ran on. */
bool logbook_is_cut_short(const json_t *description);
