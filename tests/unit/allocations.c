#include "tests/unit/allocations.h"

#include <errno.h>
#include <stdatomic.h>

#include "tests/unit/unit.h"

static atomic_long countdown; /* the allocation that brings it to zero fails */

/* The Makefile has the linker send calls to each of these functions here. */
#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        if (--countdown != 0)                                                                      \
            return __real_##name arguments;                                                        \
        errno = ENOMEM;                                                                            \
        return nullptr;                                                                            \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP(strdup, (const char *text), (text))
WRAP(strndup, (const char *text, size_t length), (text, length))

long fail_each_allocation(bool (*attempt)(void *context), void *context)
{
    long failures = 0;
    for (long doomed = 1;; doomed++) {
        countdown = doomed;
        bool succeeded = attempt(context);
        if (atomic_exchange(&countdown, 0) > 0) {
            assert_true(succeeded);
            return failures;
        }
        failures += !succeeded;
    }
}
