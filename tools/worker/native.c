#include "tools/worker/native.h"

#include "base/log.h"
#include "base/process.h"
#include "recipe/answers.h"
#include "recipe/binaries.h"
#include "store/entry.h"
#include "tools/worker/jit_cache.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* From CUDA's driver API, which we use without its headers. Every function returns 0 for success. */
#define CUDA_OUT_OF_MEMORY 2
#define CUDA_INVALID_PTX 218
#define CUDA_INPUT_PTX 1
#define CUDA_ATTRIBUTE_COMPUTE_MODE 20

static struct {
    int (*init)(unsigned flags);
    int (*count_devices)(int *count);
    int (*device_name)(char *name, int size, int device);
    int (*device_attribute)(int *value, int attribute, int device);
    int (*retain_context)(void **context, int device);
    int (*set_context)(void *context);
    int (*link_create)(unsigned count, int *options, void **values, void **state);
    int (*link_add)(void *state, int kind, void *data, size_t size, const char *name, unsigned count,
                    int *options, void **values);
    int (*link_complete)(void *state, void **code, size_t *size);
    int (*link_destroy)(void *state);
} cuda;

static bool find(void *library, const char *name, void *function)
{
    return (*(void **)function = dlsym(library, name)) != NULL;
}

/* The number of devices; 0 without CUDA. */
static int open_cuda(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    int count = 0;
    bool opened = library && find(library, "cuInit", &cuda.init) &&
                  find(library, "cuDeviceGetCount", &cuda.count_devices) &&
                  find(library, "cuDeviceGetName", &cuda.device_name) &&
                  find(library, "cuDeviceGetAttribute", &cuda.device_attribute) &&
                  find(library, "cuDevicePrimaryCtxRetain", &cuda.retain_context) &&
                  find(library, "cuCtxSetCurrent", &cuda.set_context) &&
                  find(library, "cuLinkCreate_v2", &cuda.link_create) &&
                  find(library, "cuLinkAddData_v2", &cuda.link_add) &&
                  find(library, "cuLinkComplete", &cuda.link_complete) &&
                  find(library, "cuLinkDestroy", &cuda.link_destroy);
    return opened && cuda.init(0) == 0 && cuda.count_devices(&count) == 0 ? count : 0;
}

/* A context of ours on a GPU in exclusive mode would lock the next application out. */
bool native_devices_are_shared(void)
{
    int count = open_cuda(), mode = 0;
    for (int device = 0; device < count && mode == 0; device++) {
        if (cuda.device_attribute(&mode, CUDA_ATTRIBUTE_COMPUTE_MODE, device) != 0)
            return false;
    }
    return count && mode == 0;
}

static bool use_device_named(const char *wanted)
{
    for (int device = 0, count = open_cuda(); device < count; device++) {
        char name[256] = "";
        void *context;
        if (cuda.device_name(name, sizeof name - 1, device) == 0 && strcmp(name, wanted) == 0)
            return cuda.retain_context(&context, device) == 0 && cuda.set_context(context) == 0;
    }
    return false;
}

static cl_int assemble(struct buffer *out, struct span ptx, const char *device_name)
{
    void *state, *code;
    size_t size;
    if (!use_device_named(device_name) || cuda.link_create(0, NULL, NULL, &state) != 0)
        return CL_OUT_OF_RESOURCES;
    /* A new comment keeps the driver's cache from answering. */
    struct buffer text = {0};
    while (ptx.size && !ptx.data[ptx.size - 1])
        ptx.size--;
    buffer_add_span(&text, ptx);
    buffer_printf(&text, "\n// %016" PRIx64 "\n", process_random());
    int status = text.failed ? CUDA_OUT_OF_MEMORY
                             : cuda.link_add(state, CUDA_INPUT_PTX, text.data, text.size + 1, "program", 0,
                                             NULL, NULL);
    if (status == 0)
        status = cuda.link_complete(state, &code, &size);
    if (status == 0)
        fields_add(out, RECORD_NATIVE, span_of(code, size));
    cuda.link_destroy(state);
    buffer_free(&text);
    /* Any other failure, such as a missing JIT library, says nothing about the program. */
    return status == 0 ? CL_SUCCESS : status == CUDA_INVALID_PTX ? CL_INVALID_BINARY : CL_OUT_OF_RESOURCES;
}

/* We cannot know how the driver would have passed these on to its PTX compiler. */
static bool options_steer_assembler(const struct recipe *recipe)
{
    static const char *const steering[] = {"-cl-nv-", "-nv-", "-cl-opt-disable", "-g", "-O", "--"};
    for (struct span rest = recipe->options, word; span_split(&rest, " \t\r\n", &word);) {
        for (size_t i = 0; i < COUNT_OF(steering); i++) {
            if (span_starts_with(word, steering[i]) && !span_is(word, "-cl-nv-verbose"))
                return true;
        }
    }
    return false;
}

/* The largest work-group, which follows from the registers that a kernel uses, decides which launches fail
 * and what local size the driver picks. Any other difference shows only in queries, and those are replayed.
 */
static bool takes_same_work_groups(cl_program program, struct span answers, const struct targets *targets)
{
    static const cl_uint names[] = {CL_KERNEL_WORK_GROUP_SIZE, CL_KERNEL_COMPILE_WORK_GROUP_SIZE};
    char *name = span_copy(fields_find(answers, ANSWERS_KERNEL_NAME));
    cl_kernel kernel = name ? targets->next->clCreateKernel(program, name, NULL) : NULL;
    bool same = kernel != NULL;
    for (cl_uint i = 0; same && i < targets->count * COUNT_OF(names); i++) {
        cl_uint device = i / COUNT_OF(names), query = names[i % COUNT_OF(names)];
        size_t value[3], size = 0;
        struct answer recorded;
        same = answers_find(answers, query, targets->kinds[device], &recorded) &&
               targets->next->clGetKernelWorkGroupInfo(kernel, targets->devices[device], query, sizeof value,
                                                       value, &size) == recorded.status &&
               span_equal(span_of(value, size), recorded.value);
    }
    if (!same && name)
        log_note("worker: as machine code, %s takes other work-groups", name);
    if (kernel)
        targets->next->clReleaseKernel(kernel);
    free(name);
    return same;
}

static cl_int prove(struct span body, const struct recipe *recipe, const struct targets *targets)
{
    cl_int status = binaries_prove(body, RECORD_NATIVE, recipe, targets);
    cl_program program =
        status == CL_SUCCESS ? binaries_load(body, RECORD_NATIVE, recipe, targets, &status) : NULL;
    if (!program)
        return status;
    FIELDS_EACH (field, fields_find(body, RECORD_ANSWERS)) {
        if (field.tag == ANSWERS_KERNEL && !takes_same_work_groups(program, field.value, targets))
            status = CL_INVALID_KERNEL_DEFINITION;
    }
    targets->next->clReleaseProgram(program);
    return status;
}

bool native_add(struct buffer *entry, const struct targets *targets)
{
    struct span body = entry_body(buffer_span(entry));
    struct recipe recipe;
    bool allowed = recipe_read(fields_find(body, RECORD_RECIPE), &recipe) &&
                   !recipe_any_step(&recipe, options_steer_assembler);
    cl_int status = allowed ? CL_SUCCESS : CL_INVALID_BUILD_OPTIONS;
    struct buffer trial = {0};
    for (cl_uint kind = 0; kind < targets->kind_count && status == CL_SUCCESS; kind++)
        status = jit_cache_find(&trial, body, kind, targets->quirks)
                     ? CL_SUCCESS
                     : assemble(&trial, fields_find_nth(body, RECORD_BINARY, kind),
                                targets_describe(targets, kind)->name);
    size_t code_size = trial.size;
    fields_add(&trial, RECORD_ANSWERS, fields_find(body, RECORD_ANSWERS));
    if (status == CL_SUCCESS)
        status = trial.failed ? CL_OUT_OF_HOST_MEMORY : prove(buffer_span(&trial), &recipe, targets);
    if (status == CL_SUCCESS)
        buffer_add(entry, trial.data, code_size);
    else
        log_note("worker: the program stays PTX: %s (%d)",
                 allowed ? "machine code failed its proof" : "its options steer the assembler", status);
    buffer_free(&trial);
    bool conclusive = status == CL_SUCCESS || binaries_were_refused(status);
    if (conclusive)
        fields_add_number(entry, RECORD_TRIED, 1);
    return conclusive;
}
