#include "program/request.h"

#include "base/clock.h"
#include "base/settings.h"

#include <stdlib.h>
#include <string.h>

static _Atomic(enum reason) stopped;

void build_stop_caching(enum reason reason)
{
    stopped = reason;
}

static enum reason gather_text(struct attempt *attempt, struct program *program)
{
    if (program->origin == ORIGIN_OTHER)
        return REASON_NO_SOURCE;
    if (!program_read_text(program, &attempt->text) || !attempt->text.size)
        return REASON_SOURCE_UNREADABLE;
    *(program->origin == ORIGIN_IL ? &attempt->recipe.il : &attempt->recipe.source) =
        buffer_span(&attempt->text);
    lock_take(&program->lock);
    attempt->constants.failed = program->constants.failed;
    buffer_add_span(&attempt->constants, buffer_span(&program->constants));
    lock_drop(&program->lock);
    attempt->recipe.constants = buffer_span(&attempt->constants);
    return attempt->constants.failed ? REASON_NO_MEMORY : REASON_NONE;
}

static enum reason gather_headers(struct attempt *attempt, const struct build_call *call)
{
    if (!call->part_count != !call->parts || !call->part_count != !call->header_names)
        return REASON_INVALID_CALL;
    for (cl_uint i = 0; i < call->part_count; i++) {
        const struct program *header = program_find(call->parts[i]);
        struct buffer text = {0};
        bool known = header && header->origin == ORIGIN_SOURCE &&
                     header->context == attempt->targets.context && call->header_names[i] &&
                     program_read_text(header, &text);
        if (known)
            recipe_add_pair(&attempt->headers, LIST_ITEM, span_of_text(call->header_names[i]),
                            buffer_span(&text));
        buffer_free(&text);
        if (!known)
            return REASON_SOURCE_UNREADABLE;
    }
    attempt->recipe.headers = buffer_span(&attempt->headers);
    return attempt->headers.failed ? REASON_NO_MEMORY : REASON_NONE;
}

static bool gather_input(struct attempt *attempt, struct program *input)
{
    lock_take(&input->lock);
    const struct program_object *object = input->result.object;
    bool known =
        object && targets_equal(&object->targets, &attempt->targets) && object->depth + 1 < RECIPE_MAX_DEPTH;
    if (known) {
        fields_add(&attempt->inputs, LIST_ITEM, buffer_span(&object->recipe));
        buffer_add(&attempt->input_keys, &object->key, sizeof object->key);
        attempt->depth = object->depth < attempt->depth ? attempt->depth : object->depth + 1;
    }
    lock_drop(&input->lock);
    return known;
}

static enum reason gather_inputs(struct attempt *attempt, const struct build_call *call)
{
    /* A link's program may list the context's other devices too, or its own in another order than a binary's.
     */
    if (attempt->targets.other ||
        (call->device_count && memcmp(call->devices, attempt->targets.devices,
                                      attempt->targets.count * sizeof *call->devices) != 0))
        return REASON_DEVICE_LIST;
    for (cl_uint i = 0; i < call->part_count; i++) {
        struct program *input = program_find(call->parts[i]);
        if (!input || !gather_input(attempt, input))
            return REASON_UNKNOWN_INPUT;
    }
    attempt->recipe.inputs = buffer_span(&attempt->inputs);
    return attempt->inputs.failed || attempt->input_keys.failed ? REASON_NO_MEMORY : REASON_NONE;
}

/* Before a link's context is asked anything: a known input vouches for the handle. */
static enum reason check_link(const struct build_call *call)
{
    if (!call->part_count || !call->parts)
        return REASON_INVALID_CALL;
    const struct program *first = program_find(call->parts[0]);
    return first && first->context == call->context ? REASON_NONE : REASON_UNKNOWN_INPUT;
}

static enum reason gather(struct attempt *attempt, struct program *program, const struct build_call *call)
{
    enum reason reason = !call->notify && call->user_data ? REASON_INVALID_CALL
                         : program                        ? REASON_NONE
                                                          : check_link(call);
    if (!reason)
        reason = targets_choose(&attempt->targets, attempt->next, program ? program->context : call->context,
                                program ? program->handle : NULL, call->device_count, call->devices);
    if (reason)
        return reason;
    attempt->recipe.subset = attempt->targets.other != NULL;
    if (!program)
        return gather_inputs(attempt, call);
    /* The other devices keep what an earlier build gave them, which is no part of the key. */
    if (attempt->recipe.subset && program->was_built)
        return REASON_PARTIAL_REBUILD;
    if (program->has_failed && attempt->targets.quirks->stays_failed)
        return REASON_FAILED_BEFORE;
    reason = gather_text(attempt, program);
    return reason || call->step == STEP_BUILD ? reason : gather_headers(attempt, call);
}

void attempt_prepare(struct attempt *attempt, const cl_icd_dispatch *next, struct program *program,
                     const struct build_call *call, enum reason obstacle)
{
    attempt->next = next;
    attempt->started = clock_now();
    attempt->recipe.step = call->step;
    /* A copy: an asynchronous build ends after the caller's string is gone. */
    buffer_add_span(&attempt->options, span_of_text(call->options));
    attempt->recipe.options = call->options ? buffer_span(&attempt->options) : span_of(NULL, 0);
    if (program && program->origin != ORIGIN_OTHER) {
        struct digest request = digest_pair(program->text, digest_of(buffer_span(&attempt->options)));
        attempt->request = digest_short(&request, sizeof request);
    }

    enum reason reason = settings.cache == CACHE_OFF ? REASON_CACHE_OFF : obstacle ? obstacle : stopped;
    if (!reason)
        reason = attempt->options.failed ? REASON_NO_MEMORY : gather(attempt, program, call);
    if (!reason)
        reason = key_compute(&attempt->key, &attempt->recipe, buffer_span(&attempt->input_keys),
                             &attempt->targets);
    attempt->keyed = !reason;
    /* Making a library generates no code, and its key is all that the link after it needs. */
    if (!reason && call->step != STEP_COMPILE && !recipe_makes_executable(&attempt->recipe))
        reason = REASON_LIBRARY;
    attempt->bypass = reason;
}

void attempt_keep_object(struct attempt *attempt)
{
    if (!attempt->keyed || attempt->recipe.step == STEP_BUILD || recipe_makes_executable(&attempt->recipe))
        return;
    struct program_object *object = malloc(sizeof *object);
    if (!object)
        return;
    *object = (struct program_object){attempt->key.digest, attempt->targets, attempt->depth, {0}};
    recipe_write(&attempt->recipe, &object->recipe);
    if (object->recipe.failed) {
        buffer_free(&object->recipe);
        free(object);
        return;
    }
    attempt->result.object = object;
}

void attempt_free(struct attempt *attempt)
{
    struct buffer *const buffers[] = {&attempt->text,    &attempt->options, &attempt->constants,
                                      &attempt->headers, &attempt->inputs,  &attempt->input_keys};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    key_free(&attempt->key);
    program_result_free(&attempt->result);
}
