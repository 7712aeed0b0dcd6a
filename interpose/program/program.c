#include "program/program.h"

#include "base/clock.h"
#include "base/handle_map.h"
#include "program/carrier.h"
#include "trace/front.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static struct handle_map programs;
static atomic_uint lost_objects;

struct program *program_find(cl_program handle)
{
    return handle_map_find(&programs, handle);
}

struct program *program_add(const cl_icd_dispatch *next, cl_program handle, cl_context context)
{
    KEEP_ERRNO;
    struct program *program = handle ? malloc(sizeof *program) : NULL;
    if (!program)
        return NULL;
    *program = (struct program){.next = next, .handle = handle, .context = context, .owners = 1, .holds = 1};
    if (handle_map_add(&programs, handle, program))
        return program;
    free(program);
    return NULL;
}

static void set_text(struct program *program, enum program_origin origin, const struct span *pieces,
                     size_t count)
{
    program->origin = origin;
    program->text = digest_of_pieces(pieces, count);
    for (size_t i = 0; i < count; i++)
        program->text_size += pieces[i].size;
}

void program_add_source(const cl_icd_dispatch *next, cl_program handle, cl_context context, cl_uint count,
                        const char **strings, const size_t *lengths)
{
    KEEP_ERRNO;
    struct program *program = program_add(next, handle, context);
    struct span *pieces = program && strings ? calloc(count + 1, sizeof *pieces) : NULL;
    if (!pieces)
        return;
    for (cl_uint i = 0; i < count; i++)
        pieces[i] =
            lengths && lengths[i] && strings[i] ? span_of(strings[i], lengths[i]) : span_of_text(strings[i]);
    set_text(program, ORIGIN_SOURCE, pieces, count);
    free(pieces);
}

void program_add_il(const cl_icd_dispatch *next, cl_program handle, cl_context context, struct span il)
{
    struct program *program = program_add(next, handle, context);
    if (program)
        set_text(program, ORIGIN_IL, &il, 1);
}

/* Only what NVIDIA's compiler wrote: backends/nvidia.c could misread PTX written by hand. */
void program_add_binaries(const cl_icd_dispatch *next, cl_program handle, cl_context context, cl_uint count,
                          const size_t *lengths, const unsigned char **binaries)
{
    KEEP_ERRNO;
    struct program *program = program_add(next, handle, context);
    if (!program || !count || !lengths || !binaries)
        return;
    struct span first = span_of(binaries[0], lengths[0]);
    bool is_ptx = quirks_head_has(first, QUIRKS_PTX_MARK);
    for (cl_uint i = 1; is_ptx && i < count; i++)
        is_ptx = span_equal(first, span_of(binaries[i], lengths[i]));
    if (is_ptx && (program->ptx = span_copy(first)))
        set_text(program, ORIGIN_PTX, &first, 1);
    else if (trace_loaded() && first.data)
        set_text(program, ORIGIN_OTHER, &first, 1);
}

void program_put_text(const struct program *program, struct span text, struct recipe *recipe)
{
    *(program->origin == ORIGIN_IL ? &recipe->il : program->ptx ? &recipe->ptx : &recipe->source) = text;
}

bool program_read_text(const struct program *program, struct buffer *text)
{
    if (program->ptx) {
        buffer_add(text, program->ptx, program->text_size);
        return !text->failed;
    }
    cl_program_info name = program->origin == ORIGIN_IL ? CL_PROGRAM_IL : CL_PROGRAM_SOURCE;
    size_t size = 0;
    if (program->origin == ORIGIN_OTHER ||
        program->next->clGetProgramInfo(program->handle, name, 0, NULL, &size) != CL_SUCCESS ||
        !buffer_extend(text, size > program->text_size ? size : program->text_size))
        return false;
    /* Applications often count their terminating NULs in, and drivers drop them. */
    memset(text->data + size, 0, text->size - size);
    if (size && program->next->clGetProgramInfo(program->handle, name, size, text->data, NULL) != CL_SUCCESS)
        return false;
    buffer_truncate(text, program->text_size);
    return digest_equal(digest_of(buffer_span(text)), program->text);
}

/* Sorted by id, so that the order of the calls does not matter to the key. */
void program_set_constant(struct program *program, cl_uint id, struct span value)
{
    KEEP_ERRNO;
    lock_take(&program->lock);
    struct buffer sorted = {.failed = program->constants.failed};
    FIELDS_EACH (old, buffer_span(&program->constants)) {
        if (old.tag < id)
            fields_add(&sorted, old.tag, old.value);
    }
    fields_add(&sorted, id, value);
    FIELDS_EACH (old, buffer_span(&program->constants)) {
        if (old.tag > id)
            fields_add(&sorted, old.tag, old.value);
    }
    buffer_free(&program->constants);
    program->constants = sorted;
    lock_drop(&program->lock);
}

void program_read_constants(struct program *program, struct buffer *constants)
{
    lock_take(&program->lock);
    constants->failed |= program->constants.failed;
    buffer_add_span(constants, buffer_span(&program->constants));
    lock_drop(&program->lock);
}

void program_own(struct program *program)
{
    atomic_fetch_add(&program->holds, 1);
    atomic_fetch_add(&program->owners, 1);
}

int program_disown(struct program *program)
{
    int owners = atomic_load(&program->owners);
    while (owners > 0 && !atomic_compare_exchange_weak(&program->owners, &owners, owners - 1))
        continue;
    return owners - 1;
}

int program_count_owners(const struct program *program)
{
    return atomic_load(&program->owners);
}

void program_result_free(struct program_result result)
{
    standin_release(result.standin);
    carrier_release(result.carrier);
    free(result.object);
}

void program_drop(struct program *program)
{
    if (atomic_fetch_sub(&program->holds, 1) != 1)
        return;
    handle_map_remove(&programs, program->handle);
    if (trace_program(program->handle))
        handle_map_remove(&trace_programs, program->handle);
    program_result_free(program->result);
    buffer_free(&program->constants);
    free(program->ptx);
    tdestroy(program->families, free);
    free(program);
}

static int compare_families(const void *left, const void *right)
{
    return strcmp(((const struct program_family *)left)->name, ((const struct program_family *)right)->name);
}

static struct program_family *add_family(struct program *program, const char *name)
{
    size_t length = strlen(name);
    struct program_family *family = calloc(1, sizeof *family + length + 1);
    if (!family)
        return NULL;
    family->name = memcpy(family + 1, name, length + 1);
    family->name_size = length + 1;
    family->hash = digest_short(name, length);
    if (tsearch(family, &program->families, compare_families))
        return family;
    free(family);
    return NULL;
}

struct program_family *program_add_kernel(struct program *program, const char *name)
{
    lock_take(&program->lock);
    struct program_family **known =
        tfind(&(struct program_family){.name = name}, &program->families, compare_families);
    struct program_family *family = known ? *known : add_family(program, name);
    lock_drop(&program->lock);
    if (family) {
        atomic_fetch_add(&program->holds, 1);
        atomic_fetch_add(&program->kernels, 1);
    }
    return family;
}

void program_remove_kernel(struct program *program)
{
    atomic_fetch_sub(&program->kernels, 1);
    program_drop(program);
}

bool program_has_kernels(const struct program *program)
{
    return atomic_load(&program->kernels) > 0;
}

/* The lock must be held. */
static struct program_result visible_result(const struct program *program)
{
    bool hidden = program->phase == PHASE_COMPILING || program->phase == PHASE_AWAITING;
    return hidden ? (struct program_result){0} : program->result;
}

struct program_turn program_take_turn(struct program *program, const struct standin *only_for)
{
    struct program_turn turn = {0};
    lock_take(&program->lock);
    while (program->phase == PHASE_PREPARING || program->phase == PHASE_COMPILING) {
        lock_drop(&program->lock);
        clock_sleep(MILLISECOND);
        lock_take(&program->lock);
    }
    if (!only_for || only_for == visible_result(program).standin) {
        turn = (struct program_turn){program, ++program->generation, program->open_turns++ > 0,
                                     program->history};
        program->phase = turn.overlaps ? PHASE_AWAITING : PHASE_PREPARING;
        atomic_fetch_add(&program->holds, 1);
    }
    lock_drop(&program->lock);
    return turn;
}

bool program_advance(const struct program_turn *turn, enum program_phase phase)
{
    struct program *program = turn->program;
    lock_take(&program->lock);
    bool latest = program->generation == turn->generation;
    if (latest)
        program->phase = phase;
    lost_objects += program->result.object != NULL;
    lock_drop(&program->lock);
    return latest;
}

/* After a new build, each kernel has a first launch again. */
static void forget_launches(const void *node, VISIT visit, int depth)
{
    struct program_family *family = *(struct program_family *const *)node;
    family->launched = false;
    family->samples = 0;
    family->traced_stamp = 0;
}

void program_end_turn(const struct program_turn *turn, const struct program_result *result,
                      struct program_history deeds)
{
    struct program *program = turn->program;
    struct program_result old = {0};
    lock_take(&program->lock);
    if (result) {
        old = program->result;
        program->result = *result;
        lost_objects += old.object != NULL;
        /* Kernels that outlive a result still point to its carrier. */
        if (old.carrier && program_has_kernels(program)) {
            program->result.carrier = old.carrier;
            old.carrier = result->carrier;
        }
        program->history.was_built |= deeds.was_built;
        program->history.was_executable |= deeds.was_executable;
        program->history.has_failed |= deeds.has_failed;
        twalk(program->families, forget_launches);
    }
    /* While builds overlap, the phase belongs to the latest of them. */
    if (--program->open_turns == 0)
        program->phase = PHASE_IDLE;
    else if (program->generation == turn->generation)
        program->phase = PHASE_AWAITING;
    lock_drop(&program->lock);
    program_result_free(old);
    program_drop(program);
}

struct standin *program_standin(struct program *program)
{
    if (!program)
        return NULL;
    lock_take(&program->lock);
    struct standin *standin = standin_retain(visible_result(program).standin);
    lock_drop(&program->lock);
    return standin;
}

struct carrier *program_carrier(struct program *program)
{
    lock_take(&program->lock);
    struct carrier *carrier = visible_result(program).carrier;
    lock_drop(&program->lock);
    return carrier;
}

void program_note_binary(struct program *program)
{
    if (!program)
        return;
    lock_take(&program->lock);
    struct program_result result = visible_result(program);
    if (result.carrier)
        carrier_note_launch(result.carrier, CARRIER_SHAPE_OF_BINARY);
    lock_drop(&program->lock);
    carrier_after_wait();
}

struct program_object *program_copy_object(struct program *program)
{
    lock_take(&program->lock);
    const struct program_object *object = visible_result(program).object;
    char *copy = object ? span_copy(span_of(object, sizeof *object + object->recipe_size)) : NULL;
    lock_drop(&program->lock);
    return (struct program_object *)copy;
}

unsigned program_count_lost_objects(void)
{
    return lost_objects;
}

const struct quirks *program_quirks(struct program *program)
{
    struct targets targets;
    if (!program->quirks)
        program->quirks = targets_choose(&targets, program->next, program->context, program->handle, 0, NULL)
                              ? quirks_for("")
                              : targets.quirks;
    return program->quirks;
}
