#include "recipe/state.h"

#include "recipe/answers.h"

#include <string.h>

/* For its binary, PoCL compiles every kernel once more. */
#define BINARY_COST_OF_A_KERNEL (160 * MILLISECOND)
/* Work of this length needs nobody to ask for it. */
#define CHEAP (2 * SECOND)

enum entry_state state_of(struct span body)
{
    if (fields_number(body, RECORD_REFUSED))
        return ENTRY_REFUSED;
    if (fields_find(body, RECORD_BINARY).data)
        return fields_find(body, RECORD_NATIVE).data ? ENTRY_MACHINE_CODE : ENTRY_BINARY;
    return fields_find(body, RECORD_FILE).data ? ENTRY_CARRIED : ENTRY_EMPTY;
}

static bool binary_pays(struct span body)
{
    uint64_t cost = answers_count_kernels(fields_find(body, RECORD_ANSWERS)) * BINARY_COST_OF_A_KERNEL;
    uint64_t lost = 0, part;
    FIELDS_EACH (field, body) {
        if (field.tag == RECORD_LOST_NS && field.value.size == sizeof part)
            lost += *(uint64_t *)memcpy(&part, field.value.data, sizeof part);
    }
    return cost <= CHEAP || cost <= lost;
}

enum entry_work state_next(struct span body, enum job_kind job, enum wait_scope scope)
{
    bool tried = fields_number(body, RECORD_TRIED);
    switch (state_of(body)) {
    case ENTRY_EMPTY:
        /* Nothing hits until there is a binary. But it can take minutes, so no container waits for it. */
        if (job != JOB_BINARY)
            return WORK_NONE;
        return scope == WAIT_CONTAINER ? WORK_LATER : WORK_NOW;
    case ENTRY_CARRIED:
        /* It hits already, and a binary only makes that faster. So it must pay, or the user must ask. */
        if (job != JOB_BINARY || tried)
            return WORK_NONE;
        return scope >= WAIT_SYNC || (scope == WAIT_NONE && binary_pays(body)) ? WORK_NOW : WORK_LATER;
    case ENTRY_BINARY:
        /* Without machine code, each new container compiles the PTX again. */
        return job == JOB_NATIVE && !tried ? WORK_NOW : WORK_NONE;
    case ENTRY_MACHINE_CODE:
    case ENTRY_REFUSED:
        break;
    }
    return WORK_NONE;
}

bool state_is_outdated(struct span body)
{
    return fields_number(fields_find(body, RECORD_MANIFEST), MANIFEST_RULES) < RECORD_RULES;
}
