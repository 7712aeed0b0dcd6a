/* Debian 11's PoCL compiles nothing on a processor that is newer than its LLVM. Preloaded, this tells it of a
 * processor that it knows. */
#include <stddef.h>

struct text {
    const char *start;
    size_t length;
};

struct text host_cpu_name(void) __asm__("_ZN4llvm3sys14getHostCPUNameEv");

struct text host_cpu_name(void)
{
    return (struct text){"haswell", sizeof "haswell" - 1};
}
