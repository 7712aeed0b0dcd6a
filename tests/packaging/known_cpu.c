/* Debian 11's PoCL compiles nothing on a processor that is newer than its LLVM. Preloaded, this tells it of a
 * processor that it knows. */
#include <cpuid.h>
#include <stddef.h>

struct text {
    const char *start;
    size_t length;
};

struct text host_cpu_name(void) __asm__("_ZN4llvm3sys14getHostCPUNameEv");

struct text host_cpu_name(void)
{
    /* PoCL chooses its built-in functions by the real processor. */
    unsigned a, b = 0, c, d;
    __get_cpuid_count(7, 0, &a, &b, &c, &d);
    if (b & bit_AVX512F)
        return (struct text){"skylake-avx512", sizeof "skylake-avx512" - 1};
    return (struct text){"haswell", sizeof "haswell" - 1};
}
