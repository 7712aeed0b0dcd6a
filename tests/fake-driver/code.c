/* Kernels and their parameters, and the binary format. */
#include "fake.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BINARY_MAGIC "FAKEBIN"

struct binary_header {
    char magic[8];
    char device[16];
    char origin[40];
    uint64_t type;
    uint64_t checksum; /* of the text that follows */
};

uint64_t mix(uint64_t digest, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ ((const unsigned char *)data)[i]) * 0x100000001b3;
    return digest ^ (digest >> 29) ^ size;
}

/* Anything but a scalar or a vector has the size of a pointer. */
static size_t size_of(const char *type)
{
    static const struct {
        const char *name;
        size_t size;
    } scalars[] = {{"char", 1}, {"short", 2}, {"int", 4}, {"float", 4}, {"long", 8}, {"double", 8}};
    type += type[0] == 'u';
    for (size_t i = 0; i < sizeof scalars / sizeof *scalars; i++) {
        size_t length = strlen(scalars[i].name);
        if (!strncmp(type, scalars[i].name, length))
            return scalars[i].size * (type[length] ? strtoul(type + length, NULL, 10) : 1);
    }
    return sizeof(void *);
}

static struct parameter parse_parameter(char *text)
{
    struct parameter parameter = {.space = CL_KERNEL_ARG_ADDRESS_PRIVATE};
    const char *pointer = strchr(text, '*') ? "*" : "";
    for (char *rest, *word = strtok_r(text, " \t\n*", &rest); word; word = strtok_r(NULL, " \t\n*", &rest)) {
        const char *bare = word + strspn(word, "_");
        if (!strcmp(bare, "global"))
            parameter.space = CL_KERNEL_ARG_ADDRESS_GLOBAL;
        else if (!strcmp(bare, "constant"))
            parameter.space = CL_KERNEL_ARG_ADDRESS_CONSTANT;
        else if (!strcmp(bare, "local"))
            parameter.space = CL_KERNEL_ARG_ADDRESS_LOCAL;
        else if (!strcmp(word, "const"))
            parameter.qualifier = CL_KERNEL_ARG_TYPE_CONST;
        else if (!parameter.type[0])
            snprintf(parameter.type, sizeof parameter.type, "%s%s", word, pointer);
        else
            snprintf(parameter.name, sizeof parameter.name, "%s", word);
    }
    parameter.size = size_of(parameter.type);
    return parameter;
}

static void parse_parameters(struct function *function, char *list)
{
    size_t most = 1;
    for (const char *comma = list; (comma = strchr(comma, ',')); comma++)
        most++;
    function->parameters = allocate(most * sizeof *function->parameters);
    for (char *rest, *text = strtok_r(list, ",", &rest); text; text = strtok_r(NULL, ",", &rest)) {
        struct parameter parameter = parse_parameter(text);
        if (parameter.name[0])
            function->parameters[function->parameter_count++] = parameter;
    }
}

static void parse_attribute(struct function *function, const char *start, const char *end)
{
    static const char required[] = "reqd_work_group_size(";
    const char *open = memmem(start, end - start, "((", 2);
    const char *close = memrchr(start, ')', end - start);
    if (!open || !close || close < open + 3)
        return;
    function->attributes = format("%.*s", (int)(close - open - 3), open + 2);
    char *number = strstr(function->attributes, required);
    if (number)
        number += strlen(required);
    for (int i = 0; number && *number && i < 3; i++, number += *number == ',')
        function->group_size[i] = strtoul(number, &number, 10);
}

/* Reads `kernel [attribute] void name(parameters) {body`, up to the first closing brace. */
static bool parse_function(const char *start, struct function *function)
{
    const char *name = strstr(start, "void ");
    const char *open = name ? strchr(name, '(') : NULL;
    const char *close = open ? strchr(open, ')') : NULL;
    const char *end = close ? strchr(close, '}') : NULL;
    if (!end)
        return false;
    *function = (struct function){.counts_calls = memmem(close, end - close, "calls", 5)};
    parse_attribute(function, start, name);
    name += strlen("void ");
    function->name = format("%.*s", (int)strcspn(name, " ("), name);
    char *list = format("%.*s", (int)(close - open - 1), open + 1);
    parse_parameters(function, list);
    free(list);
    return true;
}

static const char *next_kernel(const char *text)
{
    while ((text = strstr(text, "kernel")) && !isspace((unsigned char)text[6]))
        text++;
    return text;
}

static int compare_names(const void *one, const void *other)
{
    return strcmp((*(const struct function *const *)one)->name,
                  (*(const struct function *const *)other)->name);
}

struct code *code_parse(char *text)
{
    struct code *code = allocate(sizeof *code);
    size_t most = 0;
    for (const char *at = next_kernel(text); at; at = next_kernel(at + 1))
        most++;
    *code = (struct code){.text = text,
                          .digest = mix(1, text, strlen(text)),
                          .functions = allocate(most * sizeof *code->functions),
                          .by_name = allocate(most * sizeof(void *))};
    for (const char *at = next_kernel(text); at; at = next_kernel(at + 1))
        code->function_count += parse_function(at, &code->functions[code->function_count]);
    for (size_t i = 0; i < code->function_count; i++)
        code->by_name[i] = &code->functions[i];
    qsort(code->by_name, code->function_count, sizeof(void *), compare_names);
    return code;
}

void code_free(struct code *code)
{
    if (!code)
        return;
    for (size_t i = 0; i < code->function_count; i++) {
        free(code->functions[i].name);
        free(code->functions[i].attributes);
        free(code->functions[i].parameters);
    }
    free(code->functions);
    free(code->by_name);
    free(code->text);
    free(code);
}

const struct function *code_find(const struct code *code, const char *name)
{
    const struct function *wanted = &(struct function){.name = (char *)name};
    const struct function **found =
        bsearch(&wanted, code->by_name, code->function_count, sizeof(void *), compare_names);
    return found ? *found : NULL;
}

bool code_links(const struct code *code, FILE *log)
{
    if (strstr(code->text, "unresolved")) {
        fputs("error: unresolved symbol\n", log);
        return false;
    }
    for (size_t i = 0; i < code->function_count; i++) {
        if (code_find(code, code->functions[i].name) != &code->functions[i]) {
            fprintf(log, "error: %s is defined twice\n", code->functions[i].name);
            return false;
        }
    }
    return true;
}

char *code_save(const struct code *code, cl_program_binary_type type, const char *device, size_t *size)
{
    struct binary_header header = {.magic = BINARY_MAGIC, .type = type, .checksum = code->digest};
    snprintf(header.device, sizeof header.device, "%s", device);
    if (strstr(knobs.platform_name, "NVIDIA"))
        snprintf(header.origin, sizeof header.origin, "%s", PTX_MARK);
    char *binary;
    FILE *out = open_memstream(&binary, size);
    fwrite(&header, sizeof header, 1, out);
    fputs(code->text, out);
    /* NVIDIA's binary is PTX, which names the kernels. Here that follows a NUL, and is not loaded. */
    if (strstr(knobs.platform_name, "NVIDIA")) {
        fprintf(out, "%c\n// .entry comment()\n.version 8.0\n.visible .entry declared\n(\n)\n;\n", 0);
        for (size_t i = 0; i < code->function_count; i++)
            fprintf(out, ".visible .entry %s(\n)\n{\n}\n", code->functions[i].name);
    }
    fclose(out);
    *size = strcmp(knobs.binaries, "empty") ? *size : 0;
    return binary;
}

/* Takes the text over, and returns it with `extra` put after the first `mark` from the first function on. */
static char *insert(char *text, const char *mark, const char *extra)
{
    const char *function = strstr(text, "void ");
    const char *at = function ? strstr(function, mark) : NULL;
    if (!at)
        return text;
    at += strlen(mark);
    char *changed = format("%.*s%s%s", (int)(at - text), text, extra, at);
    free(text);
    return changed;
}

struct code *code_load(const void *binary, size_t size, const char *device, cl_program_binary_type *type)
{
    struct binary_header header = {0};
    memcpy(&header, binary, size < sizeof header ? size : sizeof header);
    bool machine_code = !memcmp(header.magic, MACHINE_CODE_MAGIC, sizeof header.magic);
    const char *fault = machine_code ? knobs.machine_code : knobs.binaries;
    if ((!machine_code && memcmp(header.magic, BINARY_MAGIC, sizeof header.magic) != 0) ||
        !strcmp(fault, "refuse"))
        return NULL;
    const char *payload = (const char *)binary + sizeof header;
    if (size < sizeof header || header.checksum != mix(1, payload, strnlen(payload, size - sizeof header))) {
        fputs("fake driver: damaged binary\n", stderr);
        abort();
    }
    if (strncmp(header.device, device, sizeof header.device) != 0)
        return NULL;
    *type = header.type;
    char *text = format("%.*s", (int)(size - sizeof header), payload);
    if (!strcmp(fault, "other-kernel"))
        text = insert(text, "void ", "other_");
    else if (!strcmp(fault, "extra-kernel"))
        text = insert(text, "}", " kernel void extra(int value) {}");
    else if (!strcmp(fault, "extra-argument"))
        text = insert(text, "(", "int extra, ");
    struct code *code = code_parse(text);
    /* A function more changes no kernel's result. */
    if (!strcmp(fault, "extra-kernel"))
        code->digest = header.checksum;
    count_add(COUNT_MACHINE_CODE_LOADS, machine_code);
    return code;
}
