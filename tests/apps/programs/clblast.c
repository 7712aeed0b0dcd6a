/* Multiplies two matrices with CLBlast, many times, and prints a checksum of the product's bytes.
 * Usage: clblast [SIZE [REPEATS [timed]]]. With `timed` it also prints what a product takes after the first.
 */
#include "base/clock.h"
#include "tests/common/programs/app.h"

#include <clblast_c.h>
#include <inttypes.h>
#include <math.h>

static cl_mem upload(const struct app *app, const float *values, size_t bytes)
{
    cl_mem buffer = app_buffer(app, bytes);
    CHECK(clEnqueueWriteBuffer(app->queue, buffer, CL_TRUE, 0, bytes, values, 0, NULL, NULL));
    return buffer;
}

/* FNV-1a. */
static uint64_t checksum(const void *data, size_t size)
{
    uint64_t sum = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    return sum;
}

static bool diagonal_is_right(const float *a, const float *b, const float *c, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        double expected = 0;
        for (size_t k = 0; k < n; k++)
            expected += (double)a[i * n + k] * b[k * n + i];
        if (!(fabs(c[i * n + i] - expected) <= 1e-3 * expected))
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    size_t n = argc > 1 ? strtoul(argv[1], NULL, 10) : 64;
    size_t repeats = argc > 2 ? strtoul(argv[2], NULL, 10) : 200;
    size_t count = n * n, bytes = count * sizeof(float);
    float *a = count ? calloc(3, bytes) : NULL;
    if (!a) {
        fputs("usage: clblast [SIZE [REPEATS [timed]]]\n", stderr);
        return 2;
    }
    float *b = a + count, *c = b + count;
    for (size_t i = 0; i < count; i++) {
        a[i] = (float)(1 + i % 17) / 7;
        b[i] = (float)(1 + i % 13) / 3;
    }

    struct app app = app_open(0);
    cl_mem buffers[] = {upload(&app, a, bytes), upload(&app, b, bytes), upload(&app, c, bytes)};
    bool timed = argc > 3 && repeats > 1;
    uint64_t began = 0;
    for (size_t i = 0; i < repeats; i++) {
        CHECK(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, n, n, n, 1,
                           buffers[0], 0, n, buffers[1], 0, n, 0, buffers[2], 0, n, &app.queue, NULL));
        if (timed && (i == 0 || i == repeats - 1))
            CHECK(clFinish(app.queue));
        began = i ? began : clock_now();
    }
    uint64_t took = clock_now() - began;
    CHECK(clEnqueueReadBuffer(app.queue, buffers[2], CL_TRUE, 0, bytes, c, 0, NULL, NULL));
    printf("sgemm %zu: %016" PRIx64 "\n", n, checksum(c, bytes));
    if (timed)
        printf("{\"round_us\": %f, \"checksum\": %" PRIu64 "}\n", took / 1e3 / (repeats - 1),
               checksum(c, bytes));
    bool right = diagonal_is_right(a, b, c, n);
    if (!right)
        fputs("the product is wrong\n", stderr);

    for (size_t i = 0; i < 3; i++)
        CHECK(clReleaseMemObject(buffers[i]));
    CHECK(CLBlastClearCache());
    app_close(&app);
    free(a);
    return right ? 0 : 1;
}
