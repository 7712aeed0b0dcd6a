/* An entry's state, and what comes next for it. Nothing else reads these from an entry's tags.
 * docs/architecture.md draws them. */
#pragma once

#include "jobs/worker.h"
#include "recipe/record.h"

enum entry_state {
    ENTRY_EMPTY,        /* there is no entry, or it has nothing to serve a build with */
    ENTRY_CARRIED,      /* only files of the driver's own cache, from which the driver builds quickly */
    ENTRY_BINARY,       /* the driver's binary, and perhaps such files */
    ENTRY_MACHINE_CODE, /* that, and NVIDIA's machine code */
    ENTRY_REFUSED,      /* a record that the driver does not take its own binary */
};

enum entry_work {
    WORK_NONE,
    WORK_LATER, /* the job stays in the queue */
    WORK_NOW,
};

/* Takes an absent body too. */
enum entry_state state_of(struct span body);
/* Whether a job of this kind has anything to add to the entry, and if so, whether now is the time. */
enum entry_work state_next(struct span body, enum job_kind job, enum wait_scope scope);
/* Whether a release that could store wrong code made it. No build has the key of such an entry. */
bool state_is_outdated(struct span body);
