/* Usage: fault_entries ENTRY... Builds each entry's recipe afresh on the fake driver, and prints for each of
 * its binaries whether that gives the same. It reads docs/format.md's format with none of the shim's code. */
#include "recipe/record.h"
#include "tests/common/programs/app.h"

#include <stdint.h>

enum {
    ENTRY_HEADER = 48,
    /* Where the fake driver's binary names its device. */
    BINARY_DEVICE = 8,
    MAX_PARTS = 8,
    MAX_SIZE = 1 << 20,
    STEP_BUILD = 1,
    STEP_LINK = 3
};

struct field {
    uint32_t tag;
    uint32_t size;
    const char *data; /* NULL if there is no such field */
};

static cl_context context;

static bool next_field(struct field *rest, struct field *field)
{
    if (rest->size < 8)
        return false;
    memcpy(&field->tag, rest->data, 4);
    memcpy(&field->size, rest->data + 4, 4);
    app_check(field->size > rest->size - 8, "reading a field");
    field->data = rest->data + 8;
    rest->data += 8 + field->size;
    rest->size -= 8 + field->size;
    return true;
}

static struct field find(struct field fields, uint32_t tag)
{
    for (struct field field; next_field(&fields, &field);)
        if (field.tag == tag)
            return field;
    return (struct field){0};
}

static char *text_of(struct field field)
{
    return field.data ? strndup(field.data, field.size) : NULL;
}

static cl_program from_source(struct field source)
{
    return clCreateProgramWithSource(context, 1, &source.data, &(size_t){source.size}, NULL);
}

static cl_program create(struct field recipe)
{
    struct field il = find(recipe, RECIPE_IL), constants = find(recipe, RECIPE_CONSTANTS);
    cl_program program = il.data ? clCreateProgramWithIL(context, il.data, il.size, NULL)
                                 : from_source(find(recipe, RECIPE_SOURCE));
    for (struct field constant; next_field(&constants, &constant);)
        CHECK(clSetProgramSpecializationConstant(program, constant.tag, constant.size, constant.data));
    return program;
}

/* A step that fails leaves no binary, which the caller finds to differ. */
static cl_program follow(struct field recipe)
{
    const char *number = find(recipe, RECIPE_STEP).data;
    char step = *(number ? number : "");
    bool links = step == STEP_LINK;
    struct field list = find(recipe, links ? RECIPE_INPUTS : RECIPE_HEADERS);
    char *options = text_of(find(recipe, RECIPE_OPTIONS)), *names[MAX_PARTS] = {0};
    cl_program parts[MAX_PARTS];
    cl_uint count = 0;
    for (struct field item; count < MAX_PARTS && next_field(&list, &item); count++) {
        parts[count] = links ? follow(item) : from_source(find(item, PAIR_VALUE));
        names[count] = links ? NULL : text_of(find(item, PAIR_NAME));
    }
    cl_program program =
        links ? clLinkProgram(context, 0, NULL, options, count, parts, NULL, NULL, NULL) : create(recipe);
    if (step == STEP_BUILD)
        clBuildProgram(program, 0, NULL, options, NULL, NULL);
    else if (!links)
        clCompileProgram(program, 0, NULL, options, count, count ? parts : NULL,
                         count ? (const char **)names : NULL, NULL, NULL);
    for (cl_uint i = 0; i < count; i++) {
        clReleaseProgram(parts[i]);
        free(names[i]);
    }
    free(options);
    return program;
}

static cl_device_id device_named(const char *wanted)
{
    cl_device_id devices[8];
    cl_uint count;
    CHECK(clGetDeviceIDs(app_platform(), CL_DEVICE_TYPE_ALL, 8, devices, &count));
    for (cl_uint i = 0; i < count; i++) {
        char name[16];
        CHECK(clGetDeviceInfo(devices[i], CL_DEVICE_NAME, sizeof name, name, NULL));
        if (!strcmp(name, wanted))
            return devices[i];
    }
    return NULL;
}

static bool is_what_recipe_gives(struct field binary, struct field recipe)
{
    static char fresh[MAX_SIZE];
    cl_device_id device = device_named(binary.data + BINARY_DEVICE);
    cl_int status;
    size_t size = 0;
    if (!device)
        return false;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CHECK(status);
    cl_program program = follow(recipe);
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    bool same = size == binary.size &&
                !clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(char *), &(char *){fresh}, NULL) &&
                !memcmp(fresh, binary.data, size);
    clReleaseProgram(program);
    CHECK(clReleaseContext(context));
    return same;
}

int main(int argc, char **argv)
{
    static char bytes[MAX_SIZE];
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rbe");
        app_check(!file, argv[i]);
        size_t size = fread(bytes, 1, sizeof bytes, file);
        fclose(file);
        app_check(size < ENTRY_HEADER, argv[i]);
        struct field body = {.size = size - ENTRY_HEADER, .data = bytes + ENTRY_HEADER};
        struct field recipe = find(body, RECORD_RECIPE);
        for (struct field field; next_field(&body, &field);)
            if (field.tag == RECORD_BINARY)
                printf("%s %s\n", is_what_recipe_gives(field, recipe) ? "right" : "wrong", argv[i]);
    }
    return 0;
}
