/* A preload that keeps each released buffer for the next request of its size, and minds nothing else. The
 * tests show with it that they can fail. */
#include "driver/opencl.h"

#include <dlfcn.h>
#include <pthread.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define CAPACITY 4096

static struct known {
    cl_mem handle;
    cl_context context;
    cl_mem_flags flags;
    size_t size;
    int references;
} known[CAPACITY];
static size_t count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status)
{
    pthread_mutex_lock(&lock);
    struct known *found = known;
    while (found < known + count &&
           (found->references || found->context != context || found->flags != flags || found->size != size))
        found++;
    driver_set_status(status, CL_SUCCESS);
    cl_mem handle =
        found < known + count ? found->handle : REAL(clCreateBuffer)(context, flags, size, host, status);
    if (found < known + CAPACITY) {
        count += found == known + count;
        *found = (struct known){handle, context, flags, size, 1};
    }
    pthread_mutex_unlock(&lock);
    return handle;
}

/* False for a buffer that it does not know. */
static int add_references(cl_mem handle, int change)
{
    pthread_mutex_lock(&lock);
    size_t place = 0;
    while (place < count && known[place].handle != handle)
        place++;
    int found = place < count;
    if (found)
        known[place].references += change;
    pthread_mutex_unlock(&lock);
    return found;
}

cl_int clRetainMemObject(cl_mem handle)
{
    return add_references(handle, 1) ? CL_SUCCESS : REAL(clRetainMemObject)(handle);
}

cl_int clReleaseMemObject(cl_mem handle)
{
    return add_references(handle, -1) ? CL_SUCCESS : REAL(clReleaseMemObject)(handle);
}
