#include "program/request.h"

#include "base/clock.h"
#include "base/settings.h"
#include "program/rebuild.h"
#include "recipe/losses.h"
#include "recipe/toolchain.h"

#include <stdlib.h>
#include <string.h>

static _Atomic(enum reason) stopped;

void request_stop_caching(enum reason reason)
{
    stopped = reason;
}

static enum reason gather_text(struct request *request, struct program *program)
{
    if (program->origin == ORIGIN_OTHER)
        return REASON_NO_SOURCE;
    if (!program_read_text(program, &request->text) || !request->text.size)
        return REASON_SOURCE_UNREADABLE;
    program_put_text(program, buffer_span(&request->text), &request->recipe);
    program_read_constants(program, &request->constants);
    request->recipe.constants = buffer_span(&request->constants);
    return request->constants.failed ? REASON_NO_MEMORY : REASON_NONE;
}

static enum reason gather_headers(struct request *request, const struct build_call *call)
{
    if (!call->part_count != !call->parts || !call->part_count != !call->header_names)
        return REASON_INVALID_CALL;
    for (cl_uint i = 0; i < call->part_count; i++) {
        const struct program *header = program_find(call->parts[i]);
        struct buffer text = {0};
        bool known = header && header->origin == ORIGIN_SOURCE &&
                     header->context == request->targets.context && call->header_names[i] &&
                     program_read_text(header, &text);
        if (known)
            recipe_add_pair(&request->headers, LIST_ITEM, span_of_text(call->header_names[i]),
                            buffer_span(&text));
        buffer_free(&text);
        if (!known)
            return REASON_SOURCE_UNREADABLE;
    }
    request->recipe.headers = buffer_span(&request->headers);
    return request->headers.failed ? REASON_NO_MEMORY : REASON_NONE;
}

static bool gather_input(struct request *request, struct program *input)
{
    struct program_object *object = input ? program_copy_object(input) : NULL;
    bool known =
        object && targets_equal(&object->targets, &request->targets) && object->depth + 1 < RECIPE_MAX_DEPTH;
    if (known) {
        fields_add(&request->inputs, LIST_ITEM, span_of(object->recipe, object->recipe_size));
        buffer_add(&request->input_keys, &object->key, sizeof object->key);
        request->depth = object->depth < request->depth ? request->depth : object->depth + 1;
    }
    free(object);
    return known;
}

static enum reason gather_inputs(struct request *request, const struct build_call *call)
{
    /* A link's program may list more devices than a binary's would, or in another order. */
    if (request->targets.other ||
        (call->device_count && memcmp(call->devices, request->targets.devices,
                                      request->targets.count * sizeof *call->devices) != 0))
        return REASON_DEVICE_LIST;
    request->lost_objects = program_count_lost_objects();
    for (cl_uint i = 0; i < call->part_count; i++) {
        if (!gather_input(request, program_find(call->parts[i])))
            return REASON_UNKNOWN_INPUT;
    }
    request->recipe.inputs = buffer_span(&request->inputs);
    return request->inputs.failed || request->input_keys.failed ? REASON_NO_MEMORY : REASON_NONE;
}

/* Before a link's context is asked anything: a known input vouches for the handle. */
static enum reason check_link(const struct build_call *call)
{
    if (!call->part_count || !call->parts)
        return REASON_INVALID_CALL;
    const struct program *first = program_find(call->parts[0]);
    return first && first->context == call->context ? REASON_NONE : REASON_UNKNOWN_INPUT;
}

static enum reason gather(struct request *request, const struct program_turn *turn,
                          const struct build_call *call)
{
    struct program *program = turn->program;
    enum reason reason = !call->notify && call->user_data ? REASON_INVALID_CALL
                         : program                        ? REASON_NONE
                                                          : check_link(call);
    if (!reason)
        reason = targets_choose(&request->targets, request->next, program ? program->context : call->context,
                                program ? program->handle : NULL, call->device_count, call->devices);
    if (reason)
        return reason;
    request->recipe.subset = request->targets.other != NULL;
    if (!program)
        return gather_inputs(request, call);
    /* The other devices keep what an earlier build gave them, which is no part of the key. */
    if (request->recipe.subset && turn->history.was_built)
        return REASON_PARTIAL_REBUILD;
    reason = gather_text(request, program);
    return reason || call->step == STEP_BUILD ? reason : gather_headers(request, call);
}

static enum reason find_key(struct request *request, const struct program_turn *turn,
                            const struct build_call *call)
{
    enum reason reason = settings.cache == CACHE_OFF ? REASON_CACHE_OFF : stopped;
    if (!reason && turn->program)
        reason = rebuild_obstacle(turn);
    if (!reason)
        reason = request->options.failed ? REASON_NO_MEMORY : gather(request, turn, call);
    if (!reason)
        reason = losses_check(&request->recipe, &request->targets);
    /* A rebuild is compiled in a stand-in, which keeps the key and the targets for good. */
    if (!reason && !turn->history.was_built)
        toolchain_begin_draft(&request->targets);
    if (!reason)
        reason = key_compute(&request->key, &request->recipe, buffer_span(&request->input_keys),
                             &request->targets);
    return reason ?: losses_check_devices(&request->recipe, &request->targets, key_has_files(&request->key));
}

void request_prepare(struct request *request, const cl_icd_dispatch *next, const struct program_turn *turn,
                     const struct build_call *call)
{
    const struct program *program = turn->program;
    request->next = next;
    request->started = clock_now();
    request->compile = (struct compile){&request->recipe, &request->key, .targets = &request->targets};
    request->recipe.step = call->step;
    /* A copy: an asynchronous build ends after the caller's string is gone. */
    buffer_add_span(&request->options, span_of_text(call->options));
    request->recipe.options = call->options ? buffer_span(&request->options) : span_of(NULL, 0);
    request->needs_compiler = !program || program->origin != ORIGIN_OTHER;
    if (program && program->origin != ORIGIN_OTHER) {
        struct digest asked = digest_pair(program->text, digest_of(buffer_span(&request->options)));
        request->number = digest_short(&asked, sizeof asked);
    }
    if (program && !digest_equal(program->text, (struct digest){{0}}))
        request->source_number = digest_short(&program->text, sizeof program->text);
    request->reason = find_key(request, turn, call);
    request->has_key = !request->reason;
    /* Making a library generates no code, and its key is all that the link after it needs. */
    if (request->has_key && call->step != STEP_COMPILE && !recipe_makes_executable(&request->recipe))
        request->reason = REASON_LIBRARY;
}

void request_drop_key(struct request *request, enum reason reason)
{
    request->reason = request->has_key ? reason : request->reason;
    request->has_key = false;
}

void request_settle_key(struct request *request)
{
    struct targets *targets = &request->targets;
    if (!targets->draft)
        return;
    bool held = request->has_key && key_still_holds(&request->key, &request->recipe, targets);
    toolchain_end_draft(targets);
    if (!request->has_key)
        return;
    uint64_t stamp = request->key.scan.stamp;
    key_free(&request->key);
    enum reason reason =
        key_compute(&request->key, &request->recipe, buffer_span(&request->input_keys), targets);
    if (reason || !held || request->key.scan.stamp != stamp)
        request_drop_key(request, reason ? reason : REASON_INPUTS_CHANGED);
}

void request_keep_object(struct request *request)
{
    if (!request->has_key || request->recipe.step == STEP_BUILD || recipe_makes_executable(&request->recipe))
        return;
    struct buffer bytes = {0};
    buffer_extend(&bytes, sizeof(struct program_object));
    recipe_write(&request->recipe, &bytes);
    struct program_object head = {request->key.digest, request->targets, request->depth,
                                  bytes.size - sizeof head};
    if (bytes.failed)
        buffer_free(&bytes);
    else
        request->result.object = memcpy(bytes.data, &head, sizeof head);
}

void request_free(struct request *request)
{
    struct buffer *const buffers[] = {&request->text,    &request->options, &request->constants,
                                      &request->headers, &request->inputs,  &request->input_keys};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    key_free(&request->key);
    recent_release(request->awaited);
    program_result_free(request->result);
}
