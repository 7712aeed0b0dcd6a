#include "recipe/backend.h"

#include <stdatomic.h>

static atomic_bool has_unknown_program;

const struct backend *backend_of(const struct quirks *quirks)
{
    static const struct backend plain;
    static const struct backend *const all[] = {[QUIRKS_PLAIN] = &plain,
                                                [QUIRKS_POCL] = &backend_pocl,
                                                [QUIRKS_MESA] = &backend_mesa,
                                                [QUIRKS_NVIDIA] = &backend_nvidia};
    return all[quirks->backend];
}

void backend_note_unknown_program(void)
{
    has_unknown_program = true;
}

bool backend_knows_all_programs(void)
{
    return !has_unknown_program;
}
