#include "recipe/reproduce.h"

#include "recipe/binaries.h"
#include "recipe/salt.h"
#include "store/store.h"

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

cl_int reproduce_step(cl_program program, const struct recipe *recipe, struct digest salt,
                      const struct targets *targets)
{
    const cl_icd_dispatch *next = targets->next;
    struct buffer options = {0};
    salt_add(&options, salt, recipe->options, targets->quirks);
    cl_int status = options.failed ? CL_OUT_OF_HOST_MEMORY : CL_INVALID_OPERATION;
    if (!options.failed && recipe->step == STEP_BUILD)
        status = next->clBuildProgram(program, targets->count, targets->devices, options.data, NULL, NULL);
    else if (!options.failed && next->clCompileProgram)
        status = compile(program, options.data, recipe->headers, targets);
    buffer_free(&options);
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
    if (recipe->inputs.size)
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

/* PoCL finds the files of a link by its objects' bytes, which differ from one compile to the next. So the
 * objects that the application linked are taken from their entries. */
static cl_program load_object(const struct recipe *recipe, const struct targets *targets)
{
    struct key key = {0};
    struct buffer entry = {0};
    cl_program object = NULL;
    cl_int status;
    if (targets->quirks->shares_folders && !reproduce_key(&key, recipe, targets) &&
        !store_search(key.digest, &entry) &&
        !targets->backend->restore(entry_body(buffer_span(&entry)), targets->quirks))
        object = binaries_load(entry_body(buffer_span(&entry)), RECORD_BINARY, recipe, targets, &status);
    key_free(&key);
    buffer_free(&entry);
    return object;
}

static cl_program make_input(struct span fields, const struct targets *targets, cl_int *status)
{
    struct recipe input;
    *status = recipe_read(fields, &input) ? CL_SUCCESS : CL_INVALID_VALUE;
    if (*status != CL_SUCCESS)
        return NULL;
    /* A library is never stored. */
    if (input.step == STEP_LINK)
        return reproduce_recipe(&input, (struct digest){{0}}, targets, status);
    return load_object(&input, targets)
               ?: reproduce_recipe(&input, salt_choose(&input, true, true, targets->quirks), targets, status);
}

/* reproduce_key has already refused a recipe that nests too deeply. */
static cl_program link_inputs(const struct recipe *recipe, struct digest salt, const struct targets *targets,
                              cl_int *status)
{
    struct parts inputs;
    struct buffer options = {0};
    salt_add(&options, salt, recipe->options, targets->quirks);
    *status = parts_allocate(&inputs, recipe->inputs) && !options.failed ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    struct field item = {.rest = recipe->inputs};
    for (cl_uint i = 0; i < inputs.count && *status == CL_SUCCESS && fields_next(&item); i++)
        inputs.programs[i] = make_input(item.value, targets, status);
    cl_program program = NULL;
    if (*status == CL_SUCCESS)
        program =
            targets->next->clLinkProgram(targets->context, targets->count, targets->devices, options.data,
                                         inputs.count, inputs.programs, NULL, NULL, status);
    parts_free(&inputs, targets->next);
    buffer_free(&options);
    return program;
}

cl_program reproduce_recipe(const struct recipe *recipe, struct digest salt, const struct targets *targets,
                            cl_int *status)
{
    cl_program program = recipe->step == STEP_LINK ? link_inputs(recipe, salt, targets, status)
                                                   : create(recipe, targets, status);
    if (*status == CL_SUCCESS && recipe->step != STEP_LINK)
        *status = reproduce_step(program, recipe, salt, targets);
    if (program && *status != CL_SUCCESS)
        targets->next->clReleaseProgram(program);
    return *status == CL_SUCCESS ? program : NULL;
}

cl_program reproduce_empty_link(const struct targets *targets)
{
    const struct recipe recipe = {.step = STEP_COMPILE, .source = span_of_text("kernel void empty(void) {}")};
    cl_int status;
    cl_program object = reproduce_recipe(&recipe, (struct digest){{0}}, targets, &status);
    if (!object)
        return NULL;
    cl_program linked = targets->next->clLinkProgram(targets->context, targets->count, targets->devices, NULL,
                                                     1, &object, NULL, NULL, &status);
    targets->next->clReleaseProgram(object);
    return linked;
}
