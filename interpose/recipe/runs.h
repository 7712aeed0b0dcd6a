/* The cache's memory of which programs were built together, and in what order. It is the file `runs`: an
 * array of steps, oldest first, to which each process that compiles appends. It only guides guesses and
 * `clshim warm`, so a lost or damaged step costs at most a compile. */
#pragma once

#include "recipe/recipe.h"

/* The key under which a bundle holds the steps, as if they were an entry's body. */
#define RUNS_KEY ((struct digest){"clshim-runs-1"})

struct run_step {
    uint32_t run;      /* drawn by the process */
    uint32_t build_ms; /* what compiling it took */
    uint64_t source;   /* see runs_source_of */
    struct digest key; /* of the entry that holds the recipe */
};

/* The same for recipes that differ only in options, constants and embedded headers. */
uint64_t runs_source_of(const struct recipe *recipe);
/* The same for recipes that have one key wherever they are built. */
uint64_t runs_request_of(const struct recipe *recipe);

/* Appends the steps of the shared folders, and then our own. */
void runs_read(struct buffer *steps);
/* Adds whole steps to our own. */
void runs_append(struct span steps);
void runs_clear(void);

/* Finds the latest runs but `own` that built the source, latest first. Returns how many. */
#define RUNS_MAX_FOUND 8
size_t runs_find(struct span steps, uint64_t source, uint32_t own, uint32_t found[RUNS_MAX_FOUND]);

#define RUNS_EACH(name, steps)                                                                               \
    for (const struct run_step *name = (const struct run_step *)(steps).data;                                \
         (name) && (name) < (const struct run_step *)(steps).data + (steps).size / sizeof *(name); (name)++)
