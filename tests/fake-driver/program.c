/* Program objects and their queries. */
#include "fake.h"

#include <stdlib.h>
#include <string.h>

static void destroy_program(void *object)
{
    cl_program program = object;
    for (cl_uint i = 0; i < program->devices.count; i++) {
        free(program->builds[i].options);
        free(program->builds[i].log);
        code_free(program->builds[i].code);
        code_free(program->builds[i].code_of_kernels);
    }
    free(program->input);
    pthread_mutex_destroy(&program->lock);
    object_drop(program->context);
}

cl_program program_new(cl_context context, const struct devices *devices, enum origin origin)
{
    cl_program program = object_new(KIND_PROGRAM, sizeof *program, destroy_program);
    program->context = object_hold(context);
    program->devices = *devices;
    program->origin = origin;
    pthread_mutex_init(&program->lock, NULL);
    for (cl_uint i = 0; i < devices->count; i++)
        program->builds[i].status = CL_BUILD_NONE;
    return program;
}

const struct code *program_executable(cl_program program, cl_uint place)
{
    const struct build *build = &program->builds[place];
    bool ready = build->status == CL_BUILD_SUCCESS && build->type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
    return ready ? build->code : NULL;
}

const struct code *program_any_executable(cl_program program)
{
    const struct code *code = NULL;
    for (cl_uint i = 0; !code && i < program->devices.count; i++)
        code = program_executable(program, i);
    return code;
}

static cl_program create_with_source(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *status)
{
    if (!object_is(context, KIND_CONTEXT))
        return with_status(NULL, CL_INVALID_CONTEXT, status);
    if (!count || !strings)
        return with_status(NULL, CL_INVALID_VALUE, status);
    for (cl_uint i = 0; i < count; i++)
        if (!strings[i])
            return with_status(NULL, CL_INVALID_VALUE, status);
    cl_program program = program_new(context, &context->devices, FROM_SOURCE);
    FILE *joined = open_memstream(&program->input, &program->input_size);
    for (cl_uint i = 0; i < count; i++)
        fwrite(strings[i], 1, lengths && lengths[i] ? lengths[i] : strlen(strings[i]), joined);
    fclose(joined);
    return with_status(program, CL_SUCCESS, status);
}

static cl_program create_with_il(cl_context context, const void *il, size_t length, cl_int *status)
{
    if (!object_is(context, KIND_CONTEXT))
        return with_status(NULL, CL_INVALID_CONTEXT, status);
    if (!il || length < strlen(IL_MAGIC) || memcmp(il, IL_MAGIC, strlen(IL_MAGIC)) != 0)
        return with_status(NULL, CL_INVALID_VALUE, status);
    cl_program program = program_new(context, &context->devices, FROM_IL);
    program->input = memcpy(allocate(length + 1), il, length);
    program->input_size = length;
    return with_status(program, CL_SUCCESS, status);
}

static cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries, cl_int *statuses,
                                     cl_int *status)
{
    struct devices chosen;
    if (!object_is(context, KIND_CONTEXT))
        return with_status(NULL, CL_INVALID_CONTEXT, status);
    if (!count || !lengths || !binaries)
        return with_status(NULL, CL_INVALID_VALUE, status);
    cl_int result = devices_choose(&context->devices, count, devices, &chosen);
    if (result != CL_SUCCESS || chosen.count != count)
        return with_status(NULL, result ? result : CL_INVALID_DEVICE, status);
    count_add(COUNT_BINARY_LOADS, 1);
    cl_program program = program_new(context, &chosen, FROM_BINARY);
    for (cl_uint i = 0; i < count; i++) {
        struct build *build = &program->builds[i];
        cl_int own = CL_INVALID_VALUE;
        if (lengths[i] && binaries[i]) {
            build->code = code_load(binaries[i], lengths[i], devices[i]->name, &build->type);
            own = build->code ? CL_SUCCESS : CL_INVALID_BINARY;
        }
        if (statuses)
            statuses[i] = own;
        result = result ? result : own;
    }
    if (result != CL_SUCCESS)
        object_release(program, KIND_PROGRAM, 0);
    return with_status(result ? NULL : program, result, status);
}

static cl_program create_with_built_in(cl_context context, cl_uint count, const cl_device_id *devices,
                                       const char *names, cl_int *status)
{
    return with_status(NULL, object_is(context, KIND_CONTEXT) ? CL_INVALID_VALUE : CL_INVALID_CONTEXT,
                       status);
}

static cl_int retain_program(cl_program program)
{
    return object_retain(program, KIND_PROGRAM, CL_INVALID_PROGRAM);
}

static cl_int release_program(cl_program program)
{
    return object_release(program, KIND_PROGRAM, CL_INVALID_PROGRAM);
}

static cl_int on_program_death(cl_program program, driver_notify notify, void *user_data)
{
    if (!object_is(program, KIND_PROGRAM))
        return CL_INVALID_PROGRAM;
    if (!notify)
        return CL_INVALID_VALUE;
    object_on_death(program, (void (*)(void *, void *))notify, user_data);
    return CL_SUCCESS;
}

static cl_int set_constant(cl_program program, cl_uint id, size_t size, const void *value)
{
    char name[16];
    if (!object_is(program, KIND_PROGRAM) || program->origin != FROM_IL)
        return CL_INVALID_PROGRAM;
    snprintf(name, sizeof name, "SPEC_%u", id);
    if (id >= MAX_CONSTANTS || !strstr(program->input, name))
        return CL_INVALID_SPEC_ID;
    if (size != sizeof(cl_uint) || !value)
        return CL_INVALID_VALUE;
    pthread_mutex_lock(&program->lock);
    memcpy(&program->constants[id], value, size);
    pthread_mutex_unlock(&program->lock);
    return CL_SUCCESS;
}

static cl_int answer_binaries(cl_program program, struct query query, bool sizes_only)
{
    size_t sizes[MAX_DEVICES] = {0}, needed = program->devices.count * sizeof(void *);
    unsigned char **places = sizes_only ? NULL : query.value;
    if (query.value && query.size < needed)
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < program->devices.count; i++) {
        const struct build *build = &program->builds[i];
        if (!build->code)
            continue;
        char *binary = code_save(build->code, build->type, program->devices.list[i]->name, &sizes[i]);
        if (places && places[i])
            memcpy(places[i], binary, sizes[i]);
        free(binary);
    }
    if (!sizes_only)
        query.value = NULL;
    return answer(query, sizes, needed);
}

static cl_int answer_kernel_names(const struct code *code, struct query query)
{
    char *names;
    size_t size;
    FILE *joined = open_memstream(&names, &size);
    for (size_t i = 0; i < code->function_count; i++)
        fprintf(joined, "%s%s", i ? ";" : "", code->functions[i].name);
    fclose(joined);
    cl_int status = answer_text(query, names);
    free(names);
    return status;
}

static cl_int answer_program(cl_program program, cl_program_info name, struct query query)
{
    const struct code *code = program_any_executable(program);
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT:
        return ANSWER(query, cl_uint, object_references(program));
    case CL_PROGRAM_CONTEXT:
        return ANSWER(query, cl_context, program->context);
    case CL_PROGRAM_NUM_DEVICES:
        return ANSWER(query, cl_uint, program->devices.count);
    case CL_PROGRAM_DEVICES:
        return answer(query, program->devices.list, program->devices.count * sizeof(cl_device_id));
    case CL_PROGRAM_SOURCE:
        return answer_text(query, program->origin == FROM_SOURCE ? program->input : NULL);
    case CL_PROGRAM_IL:
        return answer(query, program->input, program->origin == FROM_IL ? program->input_size : 0);
    case CL_PROGRAM_BINARY_SIZES:
    case CL_PROGRAM_BINARIES:
        return answer_binaries(program, query, name == CL_PROGRAM_BINARY_SIZES);
    case CL_PROGRAM_NUM_KERNELS:
        return code ? ANSWER(query, size_t, code->function_count) : CL_INVALID_PROGRAM_EXECUTABLE;
    case CL_PROGRAM_KERNEL_NAMES:
        return code ? answer_kernel_names(code, query) : CL_INVALID_PROGRAM_EXECUTABLE;
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
        return code ? ANSWER(query, cl_bool, CL_FALSE) : CL_INVALID_PROGRAM_EXECUTABLE;
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int get_program_info(cl_program program, cl_program_info name, size_t size, void *value,
                               size_t *size_out)
{
    if (!object_is(program, KIND_PROGRAM))
        return CL_INVALID_PROGRAM;
    if ((knobs.version < 120 && name > CL_PROGRAM_BINARIES) ||
        (knobs.version < 300 && name > CL_PROGRAM_KERNEL_NAMES))
        return CL_INVALID_VALUE;
    if (name == CL_PROGRAM_BINARIES)
        sleep_us(knobs.binary_us);
    pthread_mutex_lock(&program->lock);
    cl_int status = answer_program(program, name, (struct query){size, value, size_out});
    pthread_mutex_unlock(&program->lock);
    return status;
}

static cl_int answer_build(const struct build *build, cl_program_build_info name, struct query query)
{
    switch (name) {
    case CL_PROGRAM_BUILD_STATUS:
        return ANSWER(query, cl_build_status, build->status);
    case CL_PROGRAM_BUILD_OPTIONS:
        return answer_text(query, build->options);
    case CL_PROGRAM_BUILD_LOG:
        return answer_text(query, build->log);
    case CL_PROGRAM_BINARY_TYPE:
        return ANSWER(query, cl_program_binary_type, build->type);
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
        return ANSWER(query, size_t,
                      build->code && strstr(build->code->text, "calls") ? sizeof(cl_ulong) : 0);
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int get_build_info(cl_program program, cl_device_id device, cl_program_build_info name, size_t size,
                             void *value, size_t *size_out)
{
    if (!object_is(program, KIND_PROGRAM))
        return CL_INVALID_PROGRAM;
    int place = devices_find(&program->devices, device);
    if (place < 0)
        return CL_INVALID_DEVICE;
    if ((knobs.version < 120 && name > CL_PROGRAM_BUILD_LOG) ||
        (knobs.version < 300 && name > CL_PROGRAM_BINARY_TYPE))
        return CL_INVALID_VALUE;
    pthread_mutex_lock(&program->lock);
    cl_int status = answer_build(&program->builds[place], name, (struct query){size, value, size_out});
    pthread_mutex_unlock(&program->lock);
    return status;
}

void program_install(cl_icd_dispatch *table)
{
    table->clCreateProgramWithSource = create_with_source;
    table->clCreateProgramWithIL = create_with_il;
    table->clCreateProgramWithBinary = create_with_binary;
    table->clCreateProgramWithBuiltInKernels = create_with_built_in;
    table->clRetainProgram = retain_program;
    table->clReleaseProgram = release_program;
    table->clSetProgramReleaseCallback = on_program_death;
    table->clSetProgramSpecializationConstant = set_constant;
    table->clGetProgramInfo = get_program_info;
    table->clGetProgramBuildInfo = get_build_info;
}
