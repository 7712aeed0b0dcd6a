#include "doors/binding.h"

#include "base/bytes.h"
#include "base/lock.h"
#include "trace/front.h"

#define WORDS                                                                                                \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, uintptr_t h,  \
        uintptr_t i, uintptr_t j, uintptr_t k, uintptr_t l

/* The numbers are octal. */
#define EIGHT(X, high) X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7)
#define EACH_WRAPPER(X) EIGHT(X, 00) EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) EIGHT(X, 04) EIGHT(X, 05)
#define WRAPPER_COUNT 48

static struct binding bindings[WRAPPER_COUNT];
static size_t bound;
static struct lock lock;

static uintptr_t serve(const struct binding *binding, uintptr_t words[BINDING_WORDS],
                       struct trace_caller caller)
{
    TRACE_CALLER_IS(caller);
    uintptr_t result = binding->extension->handle(binding, words);
    if (!binding->extension->returns_object)
        trace_status(binding->extension->name, (cl_int)result);
    return result;
}

#define DEFINE_WRAPPER(number)                                                                               \
    UNSANITIZED static uintptr_t wrapper_##number(WORDS)                                                     \
    {                                                                                                        \
        uintptr_t words[BINDING_WORDS] = {a, b, c, d, e, f, g, h, i, j, k, l};                               \
        return serve(&bindings[number], words, TRACE_HERE);                                                  \
    }
#define NAME_WRAPPER(number) wrapper_##number,

EACH_WRAPPER(DEFINE_WRAPPER)
static void *const wrappers[WRAPPER_COUNT] = {EACH_WRAPPER(NAME_WRAPPER)};

void *binding_wrap(struct binding binding)
{
    lock_take(&lock);
    size_t index = 0;
    while (index < bound && wrappers[index] != binding.real &&
           (bindings[index].real != binding.real || bindings[index].extension != binding.extension))
        index++;
    if (index == bound && index < WRAPPER_COUNT)
        bindings[bound++] = binding;
    lock_drop(&lock);
    return index < WRAPPER_COUNT ? wrappers[index] : NULL;
}

uintptr_t binding_forward(const struct binding *binding, const uintptr_t w[BINDING_WORDS])
{
    return ((uintptr_t(*)(WORDS))binding->real)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9],
                                                w[10], w[11]);
}
