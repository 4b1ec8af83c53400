#pragma once

#include <guestprof/guestprof.h>

[[gnu::format(printf, 3, 4)]] void gp_set_error(gp_error *error, gp_error_code code,
                                                const char *format, ...);

/* Both are false, so that a function can end in `return gp_fail(...)`. The error may be NULL. */
#define gp_fail(...) (gp_set_error(__VA_ARGS__), gp_false())
#define gp_out_of_memory(error) gp_fail(error, GP_ERROR_MEMORY, "out of memory")

static inline bool gp_false(void)
{
    return false;
}
