/* Fuzzes the readers of an entry, from the envelope to the point where a driver is given the binary. Random
 * bytes never pass a checksum, so each input is also sealed as a body: as it is, and shaped into fields. */
#include "store/entry.h"
#include "recipe/answers.h"
#include "recipe/binaries.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

#define NESTING 8

static const struct digest key = {{1}};
static int live_objects;
static volatile uint64_t sink;

/* Lets the sanitizer check that a span is readable. */
static void touch(struct span span)
{
    sink = span.size ? digest_short(span.data, span.size) : 0;
}

/* A driver that takes any binary. Each program has one kernel, "k", without arguments. */

static cl_program create_program(cl_context context, cl_uint count, const cl_device_id *devices,
                                 const size_t *sizes, const unsigned char **binaries, cl_int *each,
                                 cl_int *status)
{
    for (cl_uint i = 0; i < count; i++) {
        REQUIRE(sizes[i]);
        touch(span_of(binaries[i], sizes[i]));
    }
    live_objects++;
    *status = CL_SUCCESS;
    return (cl_program)&live_objects;
}

static cl_int build_program(cl_program program, cl_uint count, const cl_device_id *devices,
                            const char *options, void (*notify)(cl_program, void *), void *data)
{
    touch(span_of_text(options));
    return CL_SUCCESS;
}

static cl_int count_kernels(cl_program program, cl_uint capacity, cl_kernel *kernels, cl_uint *count)
{
    *count = 1;
    return CL_SUCCESS;
}

static cl_int release_program(cl_program program)
{
    live_objects--;
    return CL_SUCCESS;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status)
{
    bool exists = strcmp(name, "k") == 0;
    live_objects += exists;
    *status = exists ? CL_SUCCESS : CL_INVALID_KERNEL_NAME;
    return exists ? (cl_kernel)&live_objects : NULL;
}

static cl_int describe_kernel(cl_kernel kernel, cl_uint name, size_t size, void *value, size_t *size_out)
{
    return answers_give((struct answer){CL_SUCCESS, span_of(&(cl_uint){0}, sizeof(cl_uint))}, size, value,
                        size_out);
}

static cl_int release_kernel(cl_kernel kernel)
{
    live_objects--;
    return CL_SUCCESS;
}

static const cl_icd_dispatch driver = {
    .clCreateProgramWithBinary = create_program,
    .clBuildProgram = build_program,
    .clCreateKernelsInProgram = count_kernels,
    .clReleaseProgram = release_program,
    .clCreateKernel = create_kernel,
    .clGetKernelInfo = describe_kernel,
    .clReleaseKernel = release_kernel,
};

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    return setenv("FUZZ_DRIVER_CACHE", "0", 1);
}

/* What is read, written and read again must not change. */
static bool read_recipe(struct span fields, struct recipe *recipe)
{
    if (!recipe_read(fields, recipe))
        return false;
    struct buffer written = {0};
    struct recipe again;
    recipe_write(recipe, &written);
    REQUIRE(recipe_read(buffer_span(&written), &again));
    REQUIRE(again.step == recipe->step && again.subset == recipe->subset);
    REQUIRE(span_equal(again.source, recipe->source) && span_equal(again.il, recipe->il));
    REQUIRE(span_equal(again.options, recipe->options) && !again.options.data == !recipe->options.data);
    REQUIRE(span_equal(again.headers, recipe->headers) && span_equal(again.inputs, recipe->inputs));
    REQUIRE(span_equal(again.constants, recipe->constants));
    buffer_free(&written);
    return true;
}

static void replay(struct span answers, cl_uint name)
{
    struct answer answer;
    char value[8];
    size_t size = 0;
    if (answers_find(answers, name, 0, &answer) &&
        answers_give(answer, sizeof value, value, &size) == CL_SUCCESS)
        REQUIRE(size <= sizeof value);
}

static void read_body(struct span body)
{
    FIELDS_EACH (field, body)
        touch(field.value);
    struct span answers = fields_find(body, RECORD_ANSWERS);
    struct answers index;
    REQUIRE(answers_open(&index, answers) && index.kernel_count == answers_count_kernels(answers));
    replay(index.of_program, CL_PROGRAM_KERNEL_NAMES);
    const struct answers_kernel *kernel = answers_find_kernel(&index, "k");
    if (kernel) {
        replay(kernel->answers, CL_KERNEL_ATTRIBUTES);
        struct span *each = answers_by_argument(kernel->answers, 1);
        replay(each[0], CL_KERNEL_ARG_NAME);
        free(each);
    }
    answers_close(&index);

    struct recipe recipe = {.step = STEP_BUILD}, input;
    if (read_recipe(fields_find(body, RECORD_RECIPE), &recipe)) {
        FIELDS_EACH (item, recipe.inputs)
            read_recipe(item.value, &input);
    }
    /* With its own cache off, a driver's binary is edited on the way. */
    static const struct quirks quirks[] = {
        {0}, {.backend = QUIRKS_POCL, .own_cache = {.off_switch = "FUZZ_DRIVER_CACHE", .off_values = "0"}}};
    for (size_t i = 0; i < COUNT_OF(quirks); i++) {
        struct targets targets = {.next = &driver,
                                  .quirks = &quirks[i],
                                  .backend = backend_of(&quirks[i]),
                                  .count = 2,
                                  .kind_count = 1};
        binaries_prove(body, RECORD_BINARY, &recipe, &targets);
        REQUIRE(live_objects == 0);
    }
}

/* The entry is copied to memory of exactly its size, so that the sanitizer sees any read past its end. */
static void seal_and_read(struct span body)
{
    struct buffer sealed = {0};
    entry_begin(&sealed);
    buffer_add_span(&sealed, body);
    char *bytes = malloc(sealed.size);
    REQUIRE(bytes && entry_seal(&sealed, key));
    struct span entry = span_of(memcpy(bytes, sealed.data, sealed.size), sealed.size);
    REQUIRE(entry_check(entry, &key) == REASON_NONE && span_equal(entry_body(entry), body));
    read_body(entry_body(entry));

    uint64_t random = digest_short(entry.data, entry.size);
    REQUIRE(entry_check(span_of(bytes, random % entry.size), NULL) != REASON_NONE);
    bytes[random / 8 % entry.size] ^= (char)(1 << random % 8);
    REQUIRE(entry_check(entry, NULL) != REASON_NONE);
    free(bytes);
    buffer_free(&sealed);
}

/* A byte from 0xe0 opens a field, and its low bits are the tag; 0xdf closes one; others stand for themselves.
 */
static void shape_into_fields(const uint8_t *data, size_t size, struct buffer *out)
{
    size_t opened[NESTING], depth = 0;
    for (size_t i = 0; i < size; i++) {
        if (data[i] >= 0xe0 && depth < NESTING)
            opened[depth++] = fields_open(out, data[i] & 0x1f);
        else if (data[i] == 0xdf && depth)
            fields_close(out, opened[--depth]);
        else
            buffer_add(out, &data[i], 1);
    }
    while (depth)
        fields_close(out, opened[--depth]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    entry_check(span_of(data, size), &key);
    for (struct span rest = span_of(data, size), entry; entry_next(&rest, &entry);)
        read_body(entry_body(entry));
    seal_and_read(span_of(data, size));

    struct buffer shaped = {0};
    shape_into_fields(data, size, &shaped);
    seal_and_read(buffer_span(&shaped));
    buffer_free(&shaped);
    return 0;
}
