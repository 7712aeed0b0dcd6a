/* What one run of a scenario saw: a list of steps, each with its answer.
 *
 * The probe writes a line for each, "step<TAB>answer". Its last line is unfinished. If that has an answer,
 * the probe gave up there. If not, the process ended during that step, and how it ended is the answer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define TRANSCRIPT_LAST_STEP "exit"

struct step {
    const char *name;
    const char *answer;
};

struct transcript;

/* `ending` says how the process ended, and is NULL for success. A missing file is a process that ended
 * before its first step. */
struct transcript *transcript_read(const char *path, const char *ending);
void transcript_free(struct transcript *transcript);

/* At least 1. */
size_t transcript_length(const struct transcript *transcript);
/* Past the end it gives the last step. */
struct step transcript_step(const struct transcript *transcript, size_t place);
/* Whether the scenario ran to its end, and the process then succeeded. */
bool transcript_is_complete(const struct transcript *transcript);
/* Whether the two have the same step and answer at a place. */
bool transcript_agrees(const struct transcript *a, const struct transcript *b, size_t place);
