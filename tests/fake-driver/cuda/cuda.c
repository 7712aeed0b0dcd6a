/* As much of libcuda as the worker uses. Its machine code is the fake driver's binary with another mark.
 * FAKE_COMPUTE_MODE is the device's compute mode, and FAKE_CUDA_STATUS the assembler's result. */
#include "tests/fake-driver/code.h"

#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

struct link {
    char *code;
    size_t size;
};

static int knob(const char *name)
{
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : 0;
}

int cuInit(unsigned flags)
{
    return 0;
}

int cuDeviceGetCount(int *count)
{
    *count = 1;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, size, "fake-a");
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = knob("FAKE_COMPUTE_MODE");
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    if (knob("FAKE_COMPUTE_MODE")) {
        fputs("fake libcuda: took a device that is in exclusive mode\n", stderr);
        abort();
    }
    *context = NULL;
    return 0;
}

int cuCtxSetCurrent(void *context)
{
    return 0;
}

int cuLinkCreate_v2(unsigned count, int *options, void **values, struct link **link)
{
    *link = calloc(1, sizeof **link);
    return *link == NULL;
}

/* Its input is text with a terminator. It must end in a comment, or the real one would answer from its cache.
 */
int cuLinkAddData_v2(struct link *link, int kind, const void *data, size_t size, const char *name,
                     unsigned count, int *options, void **values)
{
    const size_t comment = sizeof "\n// 0123456789abcdef\n";
    if (size < comment || memcmp((const char *)data + size - comment, "\n// ", 4) != 0)
        abort();
    link->size = size - comment;
    link->code = malloc(size);
    if (!link->code)
        return 1;
    memcpy(link->code, data, size);
    memcpy(link->code, MACHINE_CODE_MAGIC, sizeof MACHINE_CODE_MAGIC);
    return knob("FAKE_CUDA_STATUS");
}

int cuLinkComplete(const struct link *link, void **code, size_t *size)
{
    *code = link->code;
    *size = link->size;
    return 0;
}

int cuLinkDestroy(struct link *link)
{
    free(link->code);
    free(link);
    return 0;
}
