/* As much of libnvidia-ml as the budget uses. The file FAKE_GPU_FREE holds the free memory, in GiB. */
#include <stdio.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device)
{
    *device = NULL;
    return index > 0;
}

int nvmlDeviceGetName(void *device, char *name, unsigned size)
{
    snprintf(name, size, "fake-a");
    return 0;
}

int nvmlDeviceGetComputeMode(void *device, int *mode)
{
    *mode = getenv("FAKE_COMPUTE_MODE") != NULL;
    return 0;
}

int nvmlDeviceGetMemoryInfo(void *device, unsigned long long total_free_used[3])
{
    char text[32] = "";
    FILE *file = fopen(getenv("FAKE_GPU_FREE") ?: "", "r");
    if (!file)
        return 1;
    total_free_used[1] = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) << 30 : 0;
    return fclose(file);
}
