#include "program/catchup.h"

#include "base/log.h"
#include "recipe/reproduce.h"
#include "recipe/salt.h"
#include "store/counters.h"

enum decision {
    STAND_IN,
    COMPILE,
    COMPILE_IF_SAME, /* the stand-in will do if the headers have changed since the hit */
    COMPILE_ASIDE,   /* the same, but in a new program object, since the result may be stored */
};

/* The one place that decides whether a hit is compiled after all. */
static enum decision decide(const struct standin *standin, enum need need, struct program_history history)
{
    bool subset = standin->targets.other != NULL;
    if (!standin->source)
        return STAND_IN;
    switch (need) {
    case NEED_REBUILD:
        /* A build that fails keeps something of the last one. And an older failure, which the hit covered up,
         * must not be taken for this build's. */
        return history.has_failed ? COMPILE : COMPILE_IF_SAME;
    case NEED_LINK:
        /* The driver refuses to link an executable, and must do so in its own way. */
        if (standin->executable)
            return COMPILE;
        return standin_links_like_source(standin) ? STAND_IN : COMPILE_ASIDE;
    case NEED_KERNELS:
        /* An object has no kernels, and each driver has its own way of saying so. */
        return standin->executable || !standin->is_from_binary ? STAND_IN : COMPILE;
    case NEED_BINARIES:
        /* Drivers disagree on how a subset's binaries are listed. */
        return subset ? COMPILE : STAND_IN;
    case NEED_UNKNOWN_CALL:
        return COMPILE_IF_SAME;
    case NEED_PARTIAL_REBUILD: /* the devices that it leaves out keep the last build */
    case NEED_SOURCE_ALONE:
        break;
    }
    return COMPILE;
}

static void compile_source(const struct program *program, struct standin *standin, enum decision decision)
{
    const struct targets *targets = &standin->targets;
    struct recipe recipe = standin_recipe(standin);
    struct buffer text = {0};
    struct key key = {0};
    bool readable = program_read_text(program, &text);
    program_put_text(program, buffer_span(&text), &recipe);
    bool same =
        readable && !key_compute(&key, &recipe, span_of(NULL, 0), targets) && key_matches(&key, standin->key);
    if (same || decision == COMPILE) {
        cl_int status;
        struct digest salt = salt_choose(&recipe, key_has_files(&key), false, targets->quirks);
        if (decision == COMPILE_ASIDE) {
            key_watch(&key);
            cl_program compiled = reproduce_recipe(&recipe, salt, targets, &status);
            if (compiled && key_still_holds(&key, &recipe, targets))
                standin_keep_compiled(standin, compiled);
            else if (compiled)
                targets->next->clReleaseProgram(compiled);
        } else {
            status = reproduce_step(standin->source, &recipe, salt, targets);
            standin->source_is_built = status == CL_SUCCESS || decision == COMPILE;
        }
        counters_add(COUNTER_COMPILED, 1);
        log_note("%s: built from source after all (%d)", digest_text(standin->key).text, status);
    }
    key_free(&key);
    buffer_free(&text);
}

/* Returns the program to use. */
static cl_program catch_up(const struct program_turn *turn, struct standin *standin, enum need need)
{
    enum decision decision = decide(standin, need, turn->history);
    if (decision == STAND_IN)
        return standin->handle;
    if (decision == COMPILE_ASIDE ? !standin->compiled : !standin->source_is_built)
        compile_source(turn->program, standin, decision);
    if (decision == COMPILE_ASIDE)
        return standin->compiled ?: standin->handle;
    return standin->source_is_built ? standin->source : standin->handle;
}

void catchup_in_turn(const struct program_turn *turn, enum need need)
{
    struct standin *standin = program_standin(turn->program);
    if (standin)
        catch_up(turn, standin, need);
    standin_release(standin);
}

/* It takes a turn like any build. Otherwise it could compile the old options into a program that another
 * thread has just rebuilt, and is about to store. */
cl_program catchup_program_for(struct program *program, struct standin *standin, enum need need)
{
    if (decide(standin, need, (struct program_history){0}) == STAND_IN)
        return standin->handle;
    KEEP_ERRNO;
    NO_CANCELLATION;
    cl_program own = program->handle;
    struct program_turn turn = program_take_turn(program, standin);
    if (!turn.program)
        return own;
    cl_program chosen = catch_up(&turn, standin, need);
    bool takes_over = chosen == own && (need == NEED_UNKNOWN_CALL || need == NEED_SOURCE_ALONE);
    program_end_turn(&turn, takes_over ? &(struct program_result){0} : NULL, turn.history);
    return chosen;
}
