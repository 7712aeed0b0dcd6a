#include "recipe/reproduce.h"

#include "recipe/binaries.h"
#include "recipe/salt.h"

#include <stdlib.h>

/* The programs and names that one step needs beside its own. */
struct parts {
    cl_uint count;
    cl_program *programs;
    char **names;
};

static bool parts_allocate(struct parts *parts, struct span list)
{
    size_t count = fields_count(list, LIST_ITEM);
    parts->programs = calloc(count + 1, sizeof *parts->programs);
    parts->names = calloc(count + 1, sizeof *parts->names);
    parts->count = parts->programs && parts->names ? (cl_uint)count : 0;
    return parts->programs && parts->names;
}

static void parts_free(struct parts *parts, const cl_icd_dispatch *next)
{
    for (cl_uint i = 0; i < parts->count; i++) {
        if (parts->programs[i])
            next->clReleaseProgram(parts->programs[i]);
        free(parts->names[i]);
    }
    free(parts->programs);
    free(parts->names);
}

static cl_program from_source(struct span text, const struct targets *targets, cl_int *status)
{
    /* A length of 0 would mean "up to the NUL". */
    const char *start = text.size ? text.data : "";
    return targets->next->clCreateProgramWithSource(targets->context, 1, &start, &text.size, status);
}

static cl_int compile(cl_program program, const char *options, struct span list,
                      const struct targets *targets)
{
    struct parts headers;
    cl_int status = parts_allocate(&headers, list) ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    struct field item = {.rest = list};
    for (cl_uint i = 0; i < headers.count && status == CL_SUCCESS && fields_next(&item); i++) {
        struct span header = item.value;
        headers.names[i] = span_copy(fields_find(header, PAIR_NAME));
        headers.programs[i] = from_source(fields_find(header, PAIR_VALUE), targets, &status);
        status = headers.names[i] ? status : CL_INVALID_VALUE;
    }
    if (status == CL_SUCCESS)
        status =
            targets->next->clCompileProgram(program, targets->count, targets->devices, options, headers.count,
                                            headers.count ? headers.programs : NULL,
                                            headers.count ? (const char **)headers.names : NULL, NULL, NULL);
    parts_free(&headers, targets->next);
    return status;
}

cl_int reproduce_step(cl_program program, const struct recipe *recipe, bool has_files,
                      const struct targets *targets)
{
    const cl_icd_dispatch *next = targets->next;
    struct buffer salted = {0};
    char *options =
        salt_add(&salted, recipe, has_files, targets->quirks) ? salted.data : span_copy(recipe->options);
    if (salted.failed || (recipe->options.data && !options)) {
        buffer_free(&salted);
        free(options);
        return CL_OUT_OF_HOST_MEMORY;
    }
    cl_int status = CL_INVALID_OPERATION;
    if (recipe->step == STEP_BUILD)
        status = next->clBuildProgram(program, targets->count, targets->devices, options, NULL, NULL);
    else if (next->clCompileProgram)
        status = compile(program, options, recipe->headers, targets);
    free(options);
    return status;
}

static enum reason key_at_depth(struct key *key, const struct recipe *recipe, const struct targets *targets,
                                int depth)
{
    struct buffer input_keys = {0};
    struct key inputs = {0};
    enum reason reason = REASON_NONE;
    *key = (struct key){0};
    FIELDS_EACH (item, recipe->inputs) {
        struct recipe input;
        bool readable = depth < RECIPE_MAX_DEPTH && recipe_read(item.value, &input);
        reason = readable ? key_at_depth(key, &input, targets, depth + 1) : REASON_BAD_RECIPE;
        buffer_add(&input_keys, &key->digest, sizeof key->digest);
        key_add_input(&inputs, key);
        key_free(key);
        if (reason)
            break;
    }
    if (!reason)
        reason = input_keys.failed ? REASON_NO_MEMORY
                                   : key_compute(key, recipe, buffer_span(&input_keys), targets);
    key_add_input(key, &inputs);
    key_free(&inputs);
    buffer_free(&input_keys);
    return reason;
}

enum reason reproduce_key(struct key *key, const struct recipe *recipe, const struct targets *targets)
{
    return key_at_depth(key, recipe, targets, 0);
}

static cl_program create(const struct recipe *recipe, const struct targets *targets, cl_int *status)
{
    const cl_icd_dispatch *next = targets->next;
    if (recipe->source.data)
        return from_source(recipe->source, targets, status);
    if (recipe->ptx.data)
        return binaries_create(recipe->ptx, 0, targets, status);
    *status = CL_INVALID_OPERATION;
    if (!next->clCreateProgramWithIL || (recipe->constants.size && !next->clSetProgramSpecializationConstant))
        return NULL;
    cl_program program =
        next->clCreateProgramWithIL(targets->context, recipe->il.data, recipe->il.size, status);
    FIELDS_EACH (constant, recipe->constants) {
        if (*status == CL_SUCCESS)
            *status = next->clSetProgramSpecializationConstant(program, constant.tag, constant.value.size,
                                                               constant.value.data);
    }
    return program;
}

/* reproduce_key has already refused a recipe that nests too deeply. */
static cl_program link_inputs(const struct recipe *recipe, const struct targets *targets, cl_int *status)
{
    struct parts inputs;
    char *options = span_copy(recipe->options);
    *status = parts_allocate(&inputs, recipe->inputs) && (options || !recipe->options.data)
                  ? CL_SUCCESS
                  : CL_OUT_OF_HOST_MEMORY;
    struct field item = {.rest = recipe->inputs};
    for (cl_uint i = 0; i < inputs.count && *status == CL_SUCCESS && fields_next(&item); i++) {
        struct recipe input;
        *status = CL_INVALID_VALUE;
        if (recipe_read(item.value, &input))
            inputs.programs[i] = reproduce_recipe(&input, targets, status);
    }
    cl_program program = NULL;
    if (*status == CL_SUCCESS)
        program = targets->next->clLinkProgram(targets->context, targets->count, targets->devices, options,
                                               inputs.count, inputs.programs, NULL, NULL, status);
    parts_free(&inputs, targets->next);
    free(options);
    return program;
}

cl_program reproduce_recipe(const struct recipe *recipe, const struct targets *targets, cl_int *status)
{
    cl_program program =
        recipe->step == STEP_LINK ? link_inputs(recipe, targets, status) : create(recipe, targets, status);
    if (*status == CL_SUCCESS && recipe->step != STEP_LINK)
        *status = reproduce_step(program, recipe, true, targets);
    if (program && *status != CL_SUCCESS)
        targets->next->clReleaseProgram(program);
    return *status == CL_SUCCESS ? program : NULL;
}

cl_program reproduce_empty_link(const struct targets *targets)
{
    const struct recipe recipe = {.step = STEP_COMPILE, .source = span_of_text("kernel void empty(void) {}")};
    cl_int status;
    cl_program object = reproduce_recipe(&recipe, targets, &status);
    if (!object)
        return NULL;
    cl_program linked = targets->next->clLinkProgram(targets->context, targets->count, targets->devices, NULL,
                                                     1, &object, NULL, NULL, &status);
    targets->next->clReleaseProgram(object);
    return linked;
}
