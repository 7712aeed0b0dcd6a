/* What entries need done differently on one kind of driver. The code is in backends/, and the plain facts
 * are in driver/quirks.c. Any function may be NULL, and on most drivers all are. */
#pragma once

#include "base/reasons.h"
#include "driver/opencl.h"
#include "driver/quirks.h"
#include "recipe/record.h"
#include "store/claim.h"

struct compile;
struct key;
struct targets;

/* One look for the files that a program's launches have made. See program/carrier.h. */
struct backend_look {
    struct digest key;
    const struct quirks *quirks;
    uint64_t place;     /* as `carries` gave it */
    uint64_t since;     /* when the program's build began, by own_cache_now */
    struct span shapes; /* all in which it is known to have been launched, as a set of numbers */
    size_t awaited;     /* new shapes for which no file has come */
    bool is_sure;       /* that every launch has been compiled by now */
};

struct backend {
    /* What the worker adds to an executable's entry. With JOB_BINARY, the application takes no binary. */
    enum job_kind job;

    /* Before each build of an executable that is looked up as a hit or a miss. */
    void (*before_build)(const struct key *key, const struct quirks *quirks);
    /* Before a compile whose result is to be stored. Returns the reason, if there is one, not to store it. */
    enum reason (*before_compile)(struct compile *compile);
    /* Last, if that set `has_begun`. */
    void (*after_compile)(const struct compile *compile, bool has_failed);
    /* After the compile, for an executable: appends the files that it made to an entry that has its answers.
     */
    void (*add_files)(const struct compile *compile, struct buffer *entry);
    /* Fills an empty buffer with one cl_kernel of each kind, on a driver that cannot be asked for them. */
    bool (*create_kernels)(struct buffer *kernels, cl_program program, const struct targets *targets);

    /* Before a hit: puts the entry's files back. Returns the reason, if there is one, not to use the entry.
     */
    enum reason (*restore)(struct span body, const struct quirks *quirks);
    /* May fill an empty buffer with a changed binary, to be loaded in its place. False if none may be. */
    bool (*adapt_binary)(struct span binary, const struct quirks *quirks, struct buffer *changed);
    /* Whether a build that began at `since` found its work done in the files of an entry without a binary. */
    bool (*used_files)(struct span body, const struct quirks *quirks, uint64_t since);

    /* Stands for where the files of an entry's launches will lie; 0 if none can be carried. */
    uint64_t (*carries)(struct span body);
    /* Adds them to the cache. Returns how many of the awaited ones have come. */
    size_t (*save)(const struct backend_look *look);
    /* It also compiles when a program is built or a kernel is created. */
    bool compiles_before_launch;
    /* Appends to an entry that has just got its binary what is still of use in its `old` body. */
    void (*keep)(struct buffer *entry, struct span old);
};

extern const struct backend backend_pocl, backend_mesa, backend_nvidia;

/* Never NULL. */
const struct backend *backend_of(const struct quirks *quirks);
/* The process builds an executable that is a bypass, so what its driver compiles may be any program's. */
void backend_note_unknown_program(void);
bool backend_knows_all_programs(void);
