/* Tests of the library through its public header alone. tests/e2e/test_library.py runs them with a
 * build of tests/guests/embedded.c for each target; a test's state is that program's path. */
#pragma once

#include "tests/unit/unit.h"

#include <guestprof/guestprof.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        gp_error error = {};                                                                       \
        if (!(call))                                                                               \
            fail_msg("%s: %s", #call, error.message);                                              \
    } while (0)

/* The program, stopped in main() once its start-up code has run. */
gp_machine *start_guest(void **state);
uint64_t find(gp_machine *machine, const char *name);
/* Calls a function of up to two words, which must return. */
uint64_t call(gp_machine *machine, const char *name, uint64_t first, uint64_t second);
/* What the guest's spin() returns. */
uint32_t spin(uint32_t rounds);

/* The weight of the profile's folded stacks that match a shell pattern. */
uint64_t weight_of(const gp_profile *profile, const char *pattern);
/* The function names of a stack, outermost first, with semicolons between. */
void name_frames(gp_machine *machine, const uint64_t *frames, size_t count, char text[1024]);

int run_call_tests(void *path);
int run_sampling_tests(void *path);
int run_attachment_tests(void *path);
