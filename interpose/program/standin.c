#include "program/standin.h"

#include "base/handle_map.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/settings.h"
#include "recipe/binaries.h"
#include "recipe/compose.h"
#include "recipe/reproduce.h"
#include "recipe/state.h"

#include <stdlib.h>

/* The record of a context is a count. */
static struct handle_map contexts;
static struct lock contexts_lock;

cl_uint standin_context_references(cl_context context)
{
    return (cl_uint)(uintptr_t)handle_map_find(&contexts, context);
}

static void count_in_context(cl_context context, int change)
{
    lock_take(&contexts_lock);
    int64_t count = (int64_t)standin_context_references(context) + change;
    if (count > 0)
        handle_map_add(&contexts, context, (void *)(uintptr_t)count);
    else
        handle_map_remove(&contexts, context);
    lock_drop(&contexts_lock);
}

static cl_uint context_count(const struct targets *targets)
{
    cl_uint count = 0;
    targets->next->clGetContextInfo(targets->context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL);
    return count;
}

/* Only what is needed after the load is kept: an entry is mostly its source and its binary. */
static bool keep_fields(struct standin *standin, struct span body, struct recipe recipe)
{
    struct span stored_options = fields_find(fields_find(body, RECORD_RECIPE), RECIPE_OPTIONS);
    standin->has_other_options = !span_equal(stored_options, recipe.options);
    recipe.source = recipe.il = recipe.ptx = recipe.inputs = span_of(NULL, 0);
    size_t opened = fields_open(&standin->kept, RECORD_RECIPE);
    recipe_write(&recipe, &standin->kept);
    fields_close(&standin->kept, opened);
    if (standin->has_other_options)
        fields_add(&standin->kept, RECORD_OPTIONS, stored_options);
    fields_add(&standin->kept, RECORD_ANSWERS, fields_find(body, RECORD_ANSWERS));
    return !standin->kept.failed &&
           answers_open(&standin->answers, fields_find(buffer_span(&standin->kept), RECORD_ANSWERS));
}

static void standin_free(struct standin *standin)
{
    recent_release(standin->entry);
    answers_close(&standin->answers);
    buffer_free(&standin->kept);
    free(standin);
}

static cl_program load_machine_code(struct span body, const struct recipe *recipe, struct digest key,
                                    const struct targets *targets)
{
    if (!settings.native || state_of(body) != ENTRY_MACHINE_CODE)
        return NULL;
    cl_int status;
    cl_program handle = binaries_load(body, RECORD_NATIVE, recipe, targets, &status);
    if (handle)
        log_note("%s: loaded as machine code", digest_text(key).text);
    else
        log_note("%s: machine code refused (%d)", digest_text(key).text, status);
    return handle;
}

static struct standin *create(cl_program source, const struct recipe *recipe, struct digest key,
                              const struct targets *targets)
{
    struct standin *standin = malloc(sizeof *standin);
    if (standin)
        *standin = (struct standin){.references = 1,
                                    .source = source,
                                    .key = key,
                                    .targets = *targets,
                                    .executable = recipe_makes_executable(recipe)};
    return standin;
}

static void note_context(struct standin *standin, cl_uint count_before)
{
    standin->counts_in_context = standin->source && context_count(&standin->targets) > count_before;
    if (standin->counts_in_context)
        count_in_context(standin->targets.context, 1);
}

struct standin *standin_load(struct recent_entry *entry, cl_program source, const struct recipe *recipe,
                             struct digest key, const struct targets *targets, cl_int *status)
{
    *status = CL_OUT_OF_HOST_MEMORY;
    struct standin *standin = create(source, recipe, key, targets);
    if (!standin)
        return NULL;
    struct span body = recent_body(entry);
    cl_uint count_before = context_count(targets);
    if (keep_fields(standin, body, *recipe)) {
        standin->handle = load_machine_code(body, recipe, key, targets);
        standin->is_machine_code = standin->handle != NULL;
        if (!standin->handle)
            standin->handle = binaries_load(body, RECORD_BINARY, recipe, targets, status);
    }
    if (!standin->handle) {
        standin_free(standin);
        return NULL;
    }
    standin->is_from_binary = true;
    standin->entry = standin->is_machine_code || !standin->executable ? recent_retain(entry) : NULL;
    note_context(standin, count_before);
    return standin;
}

struct standin *standin_compile(cl_program source, const struct recipe *recipe, struct digest salt,
                                struct digest key, const struct targets *targets)
{
    struct standin *standin = create(source, recipe, key, targets);
    if (!standin)
        return NULL;
    struct buffer body = {0};
    cl_int status;
    cl_uint count_before = context_count(targets);
    standin->handle = reproduce_recipe(recipe, salt, targets, &status);
    size_t opened = fields_open(&body, RECORD_RECIPE);
    fields_add(&body, RECIPE_OPTIONS, recipe->options);
    fields_close(&body, opened);
    bool is_whole = standin->handle && compose_answers(&body, standin->handle, recipe, targets) &&
                    keep_fields(standin, buffer_span(&body), *recipe);
    buffer_free(&body);
    if (is_whole) {
        note_context(standin, count_before);
        return standin;
    }
    if (standin->handle)
        targets->next->clReleaseProgram(standin->handle);
    standin_free(standin);
    return NULL;
}

void standin_keep_compiled(struct standin *standin, cl_program compiled)
{
    standin->compiled = compiled;
    if (standin->counts_in_context)
        count_in_context(standin->targets.context, 1);
}

bool standin_links_like_source(const struct standin *standin)
{
    return !standin->is_from_binary ||
           (standin->targets.quirks->objects_keep_answers && !standin->targets.other);
}

struct standin *standin_retain(struct standin *standin)
{
    if (standin)
        atomic_fetch_add(&standin->references, 1);
    return standin;
}

void standin_release(struct standin *standin)
{
    if (!standin || atomic_fetch_sub(&standin->references, 1) != 1)
        return;
    if (standin->counts_in_context)
        count_in_context(standin->targets.context, standin->compiled ? -2 : -1);
    if (standin->compiled)
        standin->targets.next->clReleaseProgram(standin->compiled);
    if (standin->source)
        standin->targets.next->clReleaseProgram(standin->handle);
    standin_free(standin);
}

struct standin *standin_add_kernel(struct standin *standin)
{
    if (standin && standin->source) {
        standin->targets.next->clRetainProgram(standin->source);
        atomic_fetch_add(&standin->kernels, 1);
    }
    return standin_retain(standin);
}

void standin_remove_kernel(struct standin *standin)
{
    if (standin && standin->source) {
        atomic_fetch_sub(&standin->kernels, 1);
        standin->targets.next->clReleaseProgram(standin->source);
    }
    standin_release(standin);
}

cl_kernel standin_create_kernel(const struct standin *standin, const char *name, cl_int *status)
{
    if (standin->is_machine_code && name && !answers_find_kernel(&standin->answers, name)) {
        driver_set_status(status, CL_INVALID_KERNEL_NAME);
        return NULL;
    }
    return standin->targets.next->clCreateKernel(standin->handle, name, status);
}

cl_kernel standin_create_nth_kernel(const struct standin *standin, size_t index, cl_int *status)
{
    char *name =
        index < standin->answers.kernel_count ? span_copy(standin->answers.kernels[index].name) : NULL;
    *status = CL_OUT_OF_HOST_MEMORY;
    cl_kernel kernel = name ? standin->targets.next->clCreateKernel(standin->handle, name, status) : NULL;
    free(name);
    return kernel;
}

cl_int standin_create_kernels(const struct standin *standin, cl_uint capacity, cl_kernel *kernels,
                              cl_uint *count)
{
    const cl_icd_dispatch *next = standin->targets.next;
    cl_uint recorded = (cl_uint)standin->answers.kernel_count, made = 0;
    if (!standin->is_machine_code)
        return next->clCreateKernelsInProgram(standin->handle, capacity, kernels, count);
    cl_int status = kernels && capacity < recorded ? CL_INVALID_VALUE : CL_SUCCESS;
    while (kernels && status == CL_SUCCESS && made < recorded) {
        kernels[made] = standin_create_nth_kernel(standin, made, &status);
        made += status == CL_SUCCESS;
    }
    while (status != CL_SUCCESS && made)
        next->clReleaseKernel(kernels[--made]);
    if (status == CL_SUCCESS && count)
        *count = recorded;
    return status;
}

struct recipe standin_recipe(const struct standin *standin)
{
    struct span fields = fields_find(buffer_span(&standin->kept), RECORD_RECIPE);
    return (struct recipe){.step = standin->executable ? STEP_BUILD : STEP_COMPILE,
                           .options = fields_find(fields, RECIPE_OPTIONS),
                           .constants = fields_find(fields, RECIPE_CONSTANTS),
                           .headers = fields_find(fields, RECIPE_HEADERS),
                           .subset = standin->targets.other != NULL};
}
