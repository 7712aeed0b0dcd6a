#include "recipe/losses.h"

#include "base/settings.h"

/* From OpenCL C 2.0 on, a launch's size need not be a multiple of its work-group's. */
static bool names_later_language(const struct recipe *recipe)
{
    for (struct span rest = recipe->options, word; span_split(&rest, " \t\r\n\"", &word);) {
        if (span_starts_with(word, "-cl-std") && !span_starts_with(word, "-cl-std=CL1."))
            return true;
    }
    return false;
}

static bool has_constants(const struct recipe *recipe)
{
    return recipe->constants.size;
}

enum reason losses_check(const struct recipe *recipe, const struct targets *targets)
{
    const struct quirks *quirks = targets->quirks;
    /* Machine code is all that an entry could add to PTX. */
    if (recipe->ptx.data &&
        !(targets->backend->job == JOB_NATIVE && settings.native && recipe->step == STEP_BUILD))
        return REASON_NO_SOURCE;
    bool loses = (!quirks->binary_keeps_constants && recipe_any_step(recipe, has_constants)) ||
                 (!quirks->link_keeps_language && recipe->step == STEP_LINK &&
                  recipe_any_step(recipe, names_later_language));
    return loses ? REASON_BINARY_INCOMPLETE : REASON_NONE;
}

enum reason losses_check_devices(const struct recipe *recipe, const struct targets *targets, bool reads_files)
{
    bool inputs_may_change = reads_files || recipe->il.data;
    bool may_be_left_out = targets->count > 1 && !targets->quirks->rebuild_drops_devices;
    bool is_unsafe = recipe->subset ? inputs_may_change || names_later_language(recipe)
                                    : inputs_may_change && may_be_left_out;
    return is_unsafe ? REASON_SOME_DEVICES : REASON_NONE;
}
