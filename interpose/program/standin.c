#include "program/standin.h"

#include "base/clock.h"
#include "base/handle_map.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/settings.h"
#include "recipe/answers.h"
#include "recipe/binaries.h"
#include "recipe/reproduce.h"

#include <stdlib.h>

enum source_state {
    SOURCE_UNBUILT,
    SOURCE_BUILDING,
    SOURCE_BUILT,
    SOURCE_FAILED,
};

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

static void keep_fields(struct standin *standin, struct span body, struct recipe recipe)
{
    recipe.source = recipe.il = recipe.inputs = span_of(NULL, 0);
    size_t opened = fields_open(&standin->kept, RECORD_RECIPE);
    recipe_write(&recipe, &standin->kept);
    fields_close(&standin->kept, opened);
    fields_add(&standin->kept, RECORD_ANSWERS, fields_find(body, RECORD_ANSWERS));
    standin->answers = fields_find(buffer_span(&standin->kept), RECORD_ANSWERS);
}

struct standin *standin_load(struct memory_entry *entry, cl_program source, const struct recipe *recipe,
                             struct digest key, const struct targets *targets, cl_int *status)
{
    *status = CL_OUT_OF_HOST_MEMORY;
    struct standin *standin = calloc(1, sizeof *standin);
    if (!standin)
        return NULL;
    struct span body = memory_body(entry);
    cl_uint count_before = context_count(targets);
    if (settings.native && fields_find(body, RECORD_NATIVE).data) {
        standin->handle = binaries_load(body, RECORD_NATIVE, recipe, targets, status);
        if (standin->handle)
            log_note("%s: loaded as machine code", digest_text(key).text);
        else
            log_note("%s: machine code refused (%d)", digest_text(key).text, *status);
    }
    keep_fields(standin, body, *recipe);
    bool native = standin->handle != NULL;
    if (!native)
        standin->handle = binaries_load(body, RECORD_BINARY, recipe, targets, status);
    if (standin->handle && standin->kept.failed) {
        targets->next->clReleaseProgram(standin->handle);
        *status = CL_OUT_OF_HOST_MEMORY;
    }
    if (*status != CL_SUCCESS) {
        buffer_free(&standin->kept);
        free(standin);
        return NULL;
    }
    standin->references = 1;
    standin->source = source;
    standin->key = key;
    standin->targets = *targets;
    standin->executable = recipe_makes_executable(recipe);
    standin->has_more_kernels = native && answers_match_kernels(standin->answers, targets->next,
                                                                standin->handle) == ANSWERS_MORE_KERNELS;
    standin->entry = native || !standin->executable ? memory_retain(entry) : NULL;
    standin->counts_in_context = source && context_count(targets) > count_before;
    if (standin->counts_in_context)
        count_in_context(targets->context, 1);
    if (source)
        targets->next->clRetainProgram(source);
    return standin;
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
        count_in_context(standin->targets.context, -1);
    if (standin->source) {
        standin->targets.next->clReleaseProgram(standin->handle);
        standin->targets.next->clReleaseProgram(standin->source);
    }
    memory_release(standin->entry);
    buffer_free(&standin->kept);
    free(standin);
}

cl_kernel standin_create_kernel(const struct standin *standin, const char *name, cl_int *status)
{
    if (standin->has_more_kernels && name && !answers_of_kernel(standin->answers, name).data) {
        driver_set_status(status, CL_INVALID_KERNEL_NAME);
        return NULL;
    }
    return standin->targets.next->clCreateKernel(standin->handle, name, status);
}

cl_kernel standin_create_any_kernel(const struct standin *standin)
{
    char *name = span_copy(answers_any_kernel_name(standin->answers));
    cl_kernel kernel = name ? standin_create_kernel(standin, name, NULL) : NULL;
    free(name);
    return kernel;
}

static cl_int create_recorded_kernels(const struct standin *standin, cl_kernel *kernels)
{
    const cl_icd_dispatch *next = standin->targets.next;
    cl_int status = CL_SUCCESS;
    cl_uint made = 0;
    FIELDS_EACH (field, standin->answers) {
        if (field.tag != ANSWERS_KERNEL || status != CL_SUCCESS)
            continue;
        char *name = span_copy(fields_find(field.value, ANSWERS_KERNEL_NAME));
        status = CL_OUT_OF_HOST_MEMORY;
        kernels[made] = name ? next->clCreateKernel(standin->handle, name, &status) : NULL;
        made += status == CL_SUCCESS;
        free(name);
    }
    while (status != CL_SUCCESS && made)
        next->clReleaseKernel(kernels[--made]);
    return status;
}

cl_int standin_create_kernels(const struct standin *standin, cl_uint capacity, cl_kernel *kernels,
                              cl_uint *count)
{
    if (!standin->has_more_kernels)
        return standin->targets.next->clCreateKernelsInProgram(standin->handle, capacity, kernels, count);
    cl_uint recorded = (cl_uint)fields_count(standin->answers, ANSWERS_KERNEL);
    cl_int status = !kernels              ? CL_SUCCESS
                    : capacity < recorded ? CL_INVALID_VALUE
                                          : create_recorded_kernels(standin, kernels);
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

bool standin_build_source(struct standin *standin)
{
    KEEP_ERRNO;
    int unbuilt = SOURCE_UNBUILT;
    if (standin->source &&
        atomic_compare_exchange_strong(&standin->source_state, &unbuilt, SOURCE_BUILDING)) {
        struct recipe recipe = standin_recipe(standin);
        cl_int status = reproduce_step(standin->source, &recipe, &standin->targets);
        standin->source_state = status == CL_SUCCESS ? SOURCE_BUILT : SOURCE_FAILED;
        log_note("%s: built from source after all (%d)", digest_text(standin->key).text, status);
    }
    while (standin->source_state == SOURCE_BUILDING)
        clock_sleep(MILLISECOND);
    return standin->source_state == SOURCE_BUILT;
}
