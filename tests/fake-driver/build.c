/* Building, compiling and linking. */
#include "fake.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

struct job {
    cl_program program;
    struct devices devices;
    char *options;
    bool wrong_options;
    cl_program_binary_type type; /* what to make */
    cl_int failure;              /* the status if it cannot be made */
    const struct header *headers;
    size_t header_count;
    const cl_program *inputs;
    size_t input_count;
    driver_notify notify;
    void *user_data;
};

static atomic_uint running_threads;

/* An edited header goes unnoticed, as in Mesa's own cache. */
static char *preprocess_through_cache(const char *source, const struct job *job, FILE *log)
{
    uint64_t key = mix(mix(1, source, strlen(source)), job->options, strlen(job->options));
    char *name = format("%016llx", (unsigned long long)key), *path = format("%s/%s", knobs.own_cache, name);
    char *text = read_file(knobs.own_cache, name);
    if (!text)
        text = preprocess(source, job->options, job->headers, job->header_count, log);
    FILE *file = text ? fopen(path, "wxce") : NULL;
    if (file) {
        fputs(text, file);
        fclose(file);
    }
    free(name);
    free(path);
    return text;
}

static char *compile(const struct job *job, cl_device_id device, FILE *log)
{
    cl_program program = job->program;
    char *source;
    size_t size;
    FILE *out = open_memstream(&source, &size);
    for (int i = 0; program->origin == FROM_IL && i < MAX_CONSTANTS; i++)
        fprintf(out, "#define SPEC_%d %u\n", i, program->constants[i]);
    fprintf(out, "%s\nmade for %s by %d.%d %s;\n",
            program->input + (program->origin == FROM_IL ? strlen(IL_MAGIC) : 0), device->name,
            fake_driver_revision(), fake_compiler_revision(), knobs.steer);
    fclose(out);
    fprintf(log, "compiling for %s\n", device->name);
    char *text = knobs.own_cache ? preprocess_through_cache(source, job, log)
                                 : preprocess(source, job->options, job->headers, job->header_count, log);
    free(source);
    return text;
}

/* The compiled object or library that an input has for a device, or NULL. Its lock must be held. */
static const struct code *linkable(cl_program input, cl_device_id device)
{
    int place = devices_find(&input->devices, device);
    if (place < 0 || input->builds[place].type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
        return NULL;
    return input->builds[place].code;
}

static char *join(const struct job *job, cl_device_id device, FILE *log)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (size_t i = 0; i < job->input_count; i++) {
        pthread_mutex_lock(&job->inputs[i]->lock);
        const struct code *code = linkable(job->inputs[i], device);
        fputs(code ? code->text : "unresolved", out);
        pthread_mutex_unlock(&job->inputs[i]->lock);
    }
    /* A definition means nothing to a link. */
    fputs("linked with", out);
    for (const char *word = job->options; *(word += strspn(word, " ")); word += strcspn(word, " ")) {
        if (strncmp(word, "-D", 2) != 0)
            fprintf(out, " %.*s", (int)strcspn(word, " "), word);
    }
    fputs(";\n", out);
    fclose(out);
    fprintf(log, "linking %zu for %s\n", job->input_count, device->name);
    return text;
}

static struct code *make_code(const struct job *job, cl_device_id device, FILE *log)
{
    bool from_source = job->program->origin == FROM_SOURCE;
    char *text = job->inputs ? join(job, device, log) : compile(job, device, log);
    struct code *code = text ? code_parse(text) : NULL;
    if (code && job->type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE && !code_links(code, log)) {
        code_free(code);
        return NULL;
    }
    if (code) {
        code->has_attributes = from_source;
        code->has_argument_info = from_source && strstr(job->options, "-cl-kernel-arg-info");
    }
    return code;
}

static bool binary_builds(const struct code *code, FILE *log)
{
    return code && strcmp(knobs.binaries, "refuse-build") != 0 && code_links(code, log);
}

static bool build_for(const struct job *job, cl_device_id device)
{
    cl_program program = job->program;
    struct build *build = &program->builds[devices_find(&program->devices, device)];
    bool from_binary = !program->input && !job->inputs;
    char *log_text;
    size_t log_size;
    FILE *log = open_memstream(&log_text, &log_size);
    struct code *code = from_binary || job->wrong_options ? NULL : make_code(job, device, log);
    bool done = from_binary ? !job->wrong_options && binary_builds(build->code, log) : !!code;
    fclose(log);

    pthread_mutex_lock(&program->lock);
    if (!from_binary) {
        code_free(program->kernels ? build->code_of_kernels : build->code);
        build->code_of_kernels = program->kernels ? build->code : build->code_of_kernels;
        build->code = code;
        build->type = CL_PROGRAM_BINARY_TYPE_NONE;
    }
    if (done)
        build->type = job->type;
    build->status = done ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
    /* On every device: the shim cannot carry a stand-in's variables across a rebuild for other devices. */
    for (int i = 0; i < MAX_DEVICES; i++)
        program->builds[i].calls = 0;
    free(build->options);
    free(build->log);
    build->options = format("%s", job->options);
    build->log = log_text;
    /* With the last status, so that whoever sees that can build again. */
    program->building = device != job->devices.list[job->devices.count - 1];
    pthread_mutex_unlock(&program->lock);
    return done;
}

static cl_int run(struct job *job)
{
    static atomic_bool stopped;
    cl_program program = job->program;
    cl_int status = CL_SUCCESS;
    if (program->input || job->inputs) {
        count_add(job->inputs ? COUNT_LINKS : COUNT_COMPILES, 1);
        if (knobs.stop_in_compile && !atomic_exchange(&stopped, true))
            raise(SIGSTOP);
        sleep_us(knobs.compile_us);
    }
    for (cl_uint i = 0; i < job->devices.count; i++)
        if (!build_for(job, job->devices.list[i]))
            status = job->failure;
    if (job->notify)
        job->notify(program, job->user_data);
    free(job->options);
    return status;
}

static void *run_on_thread(void *argument)
{
    struct job *job = argument;
    run(job);
    object_drop(job->program);
    free(job);
    running_threads--;
    return NULL;
}

/* Tests call this to wait until no build's thread holds a program any more. */
static cl_int unload_compiler(cl_platform_id platform)
{
    while (running_threads)
        sleep_us(50);
    return CL_SUCCESS;
}

static cl_int begin(const struct job *job)
{
    cl_program program = job->program;
    pthread_mutex_lock(&program->lock);
    bool busy = program->building || (program->kernels && !knobs.ignore_kernels);
    for (cl_uint i = 0; !busy && i < job->devices.count; i++) {
        program->building = true;
        program->builds[devices_find(&program->devices, job->devices.list[i])].status = CL_BUILD_IN_PROGRESS;
    }
    pthread_mutex_unlock(&program->lock);
    return busy ? CL_INVALID_OPERATION : CL_SUCCESS;
}

static cl_int submit(struct job *job, const char *options)
{
    pthread_t thread;
    cl_int status = begin(job);
    if (status != CL_SUCCESS)
        return status;
    job->options = format("%s", options ? options : "");
    /* Headers and inputs are the caller's, and last only as long as the call. */
    if (!knobs.async || !job->notify || job->header_count || job->input_count)
        return run(job);
    object_hold(job->program);
    running_threads++;
    if (pthread_create(&thread, NULL, run_on_thread, memcpy(allocate(sizeof *job), job, sizeof *job)))
        abort();
    pthread_detach(thread);
    return CL_SUCCESS;
}

static cl_int check_request(struct job *job, const struct devices *allowed, cl_uint count,
                            const cl_device_id *devices, const char *options, cl_int bad_options)
{
    if (job->user_data && !job->notify)
        return CL_INVALID_VALUE;
    cl_int status = devices_choose(allowed, count, devices, &job->devices);
    if (status != CL_SUCCESS || !options || options_are_valid(options))
        return status;
    job->wrong_options = true;
    job->failure = bad_options;
    return knobs.lenient && job->program ? CL_SUCCESS : bad_options;
}

static cl_int build_program(cl_program program, cl_uint count, const cl_device_id *devices,
                            const char *options, driver_notify notify, void *user_data)
{
    struct job job = {.program = program,
                      .type = CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
                      .failure = CL_BUILD_PROGRAM_FAILURE,
                      .notify = notify,
                      .user_data = user_data};
    if (!object_is(program, KIND_PROGRAM))
        return CL_INVALID_PROGRAM;
    cl_int status = check_request(&job, &program->devices, count, devices, options, CL_INVALID_BUILD_OPTIONS);
    if (status != CL_SUCCESS)
        return status;
    return program->origin == FROM_LINK ? CL_INVALID_OPERATION : submit(&job, options);
}

static cl_int compile_program(cl_program program, cl_uint count, const cl_device_id *devices,
                              const char *options, cl_uint header_count, const cl_program *header_programs,
                              const char **header_names, driver_notify notify, void *user_data)
{
    struct job job = {.program = program,
                      .type = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                      .failure = CL_COMPILE_PROGRAM_FAILURE,
                      .header_count = header_count,
                      .notify = notify,
                      .user_data = user_data};
    if (!object_is(program, KIND_PROGRAM))
        return CL_INVALID_PROGRAM;
    if (!header_count != !header_programs || !header_count != !header_names)
        return CL_INVALID_VALUE;
    cl_int status =
        check_request(&job, &program->devices, count, devices, options, CL_INVALID_COMPILER_OPTIONS);
    if (status != CL_SUCCESS)
        return status;
    if (!program->input)
        return CL_INVALID_OPERATION;
    if (knobs.sole_owner && program->object.references > 1) {
        fputs("fake driver: a program with a second reference cannot be compiled\n", stderr);
        return CL_INVALID_OPERATION;
    }
    for (cl_uint i = 0; i < header_count; i++)
        if (!object_is(header_programs[i], KIND_PROGRAM) || header_programs[i]->origin != FROM_SOURCE)
            return CL_INVALID_PROGRAM;
    struct header *headers = allocate(header_count * sizeof *headers);
    for (cl_uint i = 0; i < header_count; i++)
        headers[i] = (struct header){header_names[i], header_programs[i]->input};
    job.headers = headers;
    status = submit(&job, options);
    free(headers);
    return status;
}

/* Keeps the devices for which every input is compiled. Those for which only some are, are an error. */
static cl_int check_inputs(struct job *job, cl_context context)
{
    struct devices ready = {0};
    for (size_t i = 0; i < job->input_count; i++)
        if (!object_is(job->inputs[i], KIND_PROGRAM) || job->inputs[i]->context != context)
            return CL_INVALID_PROGRAM;
    for (cl_uint place = 0; place < job->devices.count; place++) {
        size_t compiled = 0;
        for (size_t i = 0; i < job->input_count; i++) {
            cl_program input = job->inputs[i];
            pthread_mutex_lock(&input->lock);
            compiled += !input->building && linkable(input, job->devices.list[place]);
            pthread_mutex_unlock(&input->lock);
        }
        if (compiled == job->input_count)
            ready.list[ready.count++] = job->devices.list[place];
        else if (compiled)
            return CL_INVALID_OPERATION;
    }
    job->devices = ready;
    return ready.count ? CL_SUCCESS : CL_INVALID_OPERATION;
}

static cl_program link_program(cl_context context, cl_uint count, const cl_device_id *devices,
                               const char *options, cl_uint input_count, const cl_program *inputs,
                               driver_notify notify, void *user_data, cl_int *status)
{
    bool library = options && strstr(options, "-create-library");
    struct job job = {.type = library ? CL_PROGRAM_BINARY_TYPE_LIBRARY : CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
                      .failure = CL_LINK_PROGRAM_FAILURE,
                      .inputs = inputs,
                      .input_count = input_count,
                      .notify = notify,
                      .user_data = user_data};
    if (!object_is(context, KIND_CONTEXT))
        return with_status(NULL, CL_INVALID_CONTEXT, status);
    if (!input_count || !inputs)
        return with_status(NULL, CL_INVALID_VALUE, status);
    cl_int result =
        check_request(&job, &context->devices, count, devices, options, CL_INVALID_LINKER_OPTIONS);
    struct devices asked = job.devices;
    if (result == CL_SUCCESS)
        result = check_inputs(&job, context);
    if (result != CL_SUCCESS)
        return with_status(NULL, result, status);
    /* A link that fails still gives a program, for its log. */
    job.program = program_new(context, &asked, FROM_LINK);
    result = submit(&job, options);
    return with_status(job.program, result, status);
}

void build_install(cl_icd_dispatch *table)
{
    table->clBuildProgram = build_program;
    table->clCompileProgram = compile_program;
    table->clLinkProgram = link_program;
    table->clUnloadPlatformCompiler = unload_compiler;
}
