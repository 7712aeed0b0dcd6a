#include "program/internal.h"

#include "base/handle_map.h"
#include "jobs/shapes.h"
#include "program/cache.h"

#include <stdlib.h>
#include <string.h>

static struct handle_map programs;

struct program *program_find(cl_program handle)
{
    return handle_map_find(&programs, handle);
}

struct program *program_add(const cl_icd_dispatch *next, cl_program handle, cl_context context)
{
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
    KEEP_ERRNO;
    struct program *program = program_add(next, handle, context);
    if (program)
        set_text(program, ORIGIN_IL, &il, 1);
}

void program_add_other(const cl_icd_dispatch *next, cl_program handle, cl_context context)
{
    KEEP_ERRNO;
    program_add(next, handle, context);
}

bool program_read_text(const struct program *program, struct buffer *text)
{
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

static bool has_same_inputs(const struct program *program, const struct standin *standin)
{
    struct recipe recipe = standin_recipe(standin);
    struct buffer text = {0};
    struct key key = {0};
    bool same = program_read_text(program, &text);
    *(program->origin == ORIGIN_IL ? &recipe.il : &recipe.source) = buffer_span(&text);
    same = same && !key_compute(&key, &recipe, span_of(NULL, 0), &standin->targets) &&
           digest_equal(key.digest, standin->key);
    key_free(&key);
    buffer_free(&text);
    return same;
}

bool program_catch_up(const struct program *program, struct standin *standin)
{
    return standin->source && has_same_inputs(program, standin) && standin_build_source(standin) &&
           has_same_inputs(program, standin);
}

void program_before_constant(struct program *program)
{
    struct standin *standin = program_standin(program);
    if (standin && (standin->targets.other || !standin->executable))
        standin_build_source(standin);
    standin_release(standin);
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

bool program_is_owned(const struct program *program)
{
    return atomic_load(&program->owners) > 0;
}

void program_result_free(struct program_result *result)
{
    standin_release(result->standin);
    shapes_free(result->shapes);
    if (result->object)
        buffer_free(&result->object->recipe);
    free(result->object);
    *result = (struct program_result){0};
}

void program_drop(struct program *program)
{
    if (atomic_fetch_sub(&program->holds, 1) != 1)
        return;
    handle_map_remove(&programs, program->handle);
    program_result_free(&program->result);
    buffer_free(&program->constants);
    for (struct program_kernel *name = program->names, *next; name; name = next) {
        next = name->next;
        free(name);
    }
    free(program);
}

struct program_result program_swap_result(struct program *program, struct program_result result)
{
    lock_take(&program->lock);
    struct program_result before = program->result;
    program->result = result;
    lock_drop(&program->lock);
    return before;
}

struct program_kernel *program_add_kernel(struct program *program, const char *name)
{
    size_t length = strlen(name);
    uint64_t hash = digest_short(name, length);
    lock_take(&program->lock);
    struct program_kernel *kernel = program->names;
    while (kernel && (kernel->hash != hash || strcmp(kernel->name, name) != 0))
        kernel = kernel->next;
    if (!kernel) {
        kernel = calloc(1, sizeof *kernel + length + 1);
        if (kernel) {
            kernel->next = program->names;
            kernel->hash = hash;
            memcpy(kernel->name, name, length + 1);
            program->names = kernel;
        }
    }
    lock_drop(&program->lock);
    if (kernel) {
        atomic_fetch_add(&program->holds, 1);
        atomic_fetch_add(&program->kernels, 1);
    }
    return kernel;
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

void program_forget_launches(struct program *program)
{
    lock_take(&program->lock);
    for (struct program_kernel *kernel = program->names; kernel; kernel = kernel->next) {
        kernel->launched = false;
        kernel->samples = 0;
    }
    lock_drop(&program->lock);
}

cl_program program_handle(const struct program *program)
{
    return program->handle;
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

struct standin *program_standin(struct program *program)
{
    if (!program)
        return NULL;
    lock_take(&program->lock);
    struct standin *standin = standin_retain(program->result.standin);
    lock_drop(&program->lock);
    return standin;
}

void program_reject_standin(struct program *program, struct standin *standin)
{
    cache_distrust(standin->key);
    standin_build_source(standin);
    lock_take(&program->lock);
    bool current = program->result.standin == standin;
    if (current)
        program->result.standin = NULL;
    lock_drop(&program->lock);
    if (current)
        standin_release(standin);
}

struct shapes *program_shapes(struct program *program)
{
    lock_take(&program->lock);
    struct shapes *shapes = program->result.shapes;
    lock_drop(&program->lock);
    return shapes;
}
