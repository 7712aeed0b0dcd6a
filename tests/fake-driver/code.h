/* The fake driver's compiler. It reads enough OpenCL C to find kernels and their parameters:
 * - #include, #define without parameters, #ifdef, #ifndef, #else, #endif, #error and #warning;
 * - the options -I, -D, -Werror and -cl-kernel-arg-info; other -cl- options only change results;
 * - `calls` in a kernel's body is a program-scope variable that each launch raises;
 * - `unresolved` anywhere fails the link;
 * - IL is SPIR-V's magic number and then source, where SPEC_0 to SPEC_7 are specialisation constants. */
#pragma once

#include "driver/opencl.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define IL_MAGIC "\x03\x02\x23\x07"
#define MACHINE_CODE_MAGIC "FAKECUB"

struct parameter {
    cl_kernel_arg_address_qualifier space;
    cl_kernel_arg_type_qualifier qualifier;
    size_t size; /* of a value */
    char type[32];
    char name[64];
};

struct function {
    char *name;
    char *attributes;
    size_t group_size[3];
    bool counts_calls;
    cl_uint parameter_count;
    struct parameter *parameters;
};

struct code {
    char *text; /* preprocessed, and followed by all else that steers the result */
    uint64_t digest;
    bool has_argument_info;
    bool has_attributes;
    size_t function_count;
    struct function *functions;
    const struct function **by_name; /* sorted, so that many kernels cost the driver itself little */
};

struct header {
    const char *name;
    const char *text;
};

/* The preprocessed text, to be freed, or NULL with the reason in the log. */
char *preprocess(const char *source, const char *options, const struct header *headers, size_t header_count,
                 FILE *log);
bool options_are_valid(const char *options);
/* The file's text, to be freed, or NULL. */
char *read_file(const char *folder, const char *name);

/* Takes the text over. */
struct code *code_parse(char *text);
void code_free(struct code *code);
const struct function *code_find(const struct code *code, const char *name);
/* False, with the reason in the log, if the code cannot be an executable. */
bool code_links(const struct code *code, FILE *log);

/* A binary, to be freed. It has the code, but no source, log, attributes or argument info. */
char *code_save(const struct code *code, cl_program_binary_type type, const char *device, size_t *size);
/* NULL if this is not a binary for the device. Like PoCL, it aborts on a damaged one. */
struct code *code_load(const void *binary, size_t size, const char *device, cl_program_binary_type *type);

uint64_t mix(uint64_t digest, const void *data, size_t size);
/* These abort when memory runs out. */
void *allocate(size_t size);
__attribute__((format(printf, 1, 2))) char *format(const char *pattern, ...);
