/* trace_stacks SCENARIO: calls OpenCL from stacks that are hard to take. */
#include "tests/common/programs/app.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIBER_SIZE (256 << 10)
#define NOINLINE __attribute__((noinline))

static volatile int failures;

NOINLINE static void fail(void)
{
    failures += clRetainEvent(NULL) != CL_SUCCESS;
}

static void fiber(void)
{
    for (int i = 0; i < 100; i++)
        fail();
    printf("%d\n", failures);
    fflush(stdout);
    _exit(0);
}

/* Starts the fiber with no end mark, in memory that is full of `stale`. */
static void switch_to(uintptr_t *stack, uintptr_t stale)
{
    uintptr_t *top = stack + FIBER_SIZE / sizeof *stack;
    for (uintptr_t *word = stack; word < top; word++)
        *word = stale;
#ifdef __x86_64__
    __asm__ volatile("mov %0, %%rsp; mov $16, %%ebp; jmp *%1" : : "a"(top - 1), "c"(fiber) : "memory");
#else
    __asm__ volatile("mov sp, %0; mov x30, %2; br %1" : : "r"(top), "r"(fiber), "r"(stale) : "x30", "memory");
#endif
}

/* Between two pages that cannot be read. */
static uintptr_t *map_stack(void)
{
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, FIBER_SIZE + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + page, FIBER_SIZE, PROT_READ | PROT_WRITE);
    return (uintptr_t *)(pages + page);
}

NOINLINE static uintptr_t return_address(void)
{
    return (uintptr_t)__builtin_return_address(0);
}

/* Each depth is another origin, and so gets a stack. */
NOINLINE static void fail_at_depth(size_t bytes)
{
    volatile char *padding = alloca(bytes);
    *padding = 0;
    fail();
    *padding = 0;
}

static volatile char *trap;
static atomic_int traps;
static atomic_bool finished;

static void open_trap(int number)
{
    traps++;
    mprotect((void *)trap, 1, PROT_READ | PROT_WRITE); /* NOLINT(bugprone-signal-handler) */
}

/* As a garbage collector does. */
static void *keep_faulting(void *count)
{
    for (; !finished || !*(int *)count; ++*(int *)count) {
        mprotect((void *)trap, 1, PROT_NONE);
        *trap = 1;
    }
    return NULL;
}

static int beside_a_thread_that_faults(void)
{
    trap = (char *)map_stack();
    signal(SIGSEGV, open_trap);
    pthread_t thread;
    int count = 0;
    pthread_create(&thread, NULL, keep_faulting, &count);
    for (size_t i = 1; i <= 3000; i++)
        fail_at_depth(16 * i);
    finished = true;
    pthread_join(thread, NULL);
    return traps != count || signal(SIGSEGV, SIG_DFL) != open_trap;
}

/* Two stacks of one depth that differ only in their third frame. */
NOINLINE static void by_turns(void)
{
    for (volatile int i = 0; i < 4; i++) {
        fail_at_depth(16);
        fail_at_depth(16);
    }
}

int main(int argc, char **argv)
{
    const uintptr_t garbage = UINTPTR_MAX / 255 * 0x5a;
    app_open(0);
    if (strcmp(argv[1], "garbage") == 0)
        switch_to(map_stack(), garbage);
    if (strcmp(argv[1], "old-return-addresses") == 0)
        switch_to(map_stack(), return_address());
    if (strcmp(argv[1], "inside-the-threads-stack") == 0)
        switch_to(alloca(FIBER_SIZE), garbage);
    if (strcmp(argv[1], "faults") == 0)
        return beside_a_thread_that_faults();
    by_turns();
    return 0;
}
