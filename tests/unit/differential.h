/* Runs instructions both as translated code and on Unicorn, from random registers and memory, and
 * fails the test at the first difference in registers, memory, count or trap. */
#pragma once

#include "tests/unit/rig.h"

/* The only data memory: every case starts with random bytes here. */
enum { DIFFERENTIAL_DATA = RIG_DATA, DIFFERENTIAL_DATA_SIZE = 2 * GP_PAGE_SIZE };

/* One instruction or a few, such as a branch and its delay slot or an IT block. What follows them
 * traps. Each case is DIFFERENTIAL_STRIDE from the next. */
enum { DIFFERENTIAL_STRIDE = 64 };
struct differential_case {
    uint8_t bytes[32];
    unsigned length;
    unsigned mode; /* the mode bits of its address */
};

struct differential {
    const char *target;
    const struct differential_case *cases;
    size_t case_count;
    unsigned trials; /* of each case */
    uint64_t seed;
    /* Optional. General registers start as edge cases, random numbers and pointers into the data,
     * sp as a pointer, flags at random, and the bank as random bits and edge-case floats. This may
     * change them and the data, in the same way for both engines. */
    void (*prepare)(const struct differential_case *which, struct gp_cpu *cpu, uint8_t *data,
                    uint64_t *random);
    /* Optional. Clears what is allowed to differ, before the comparison. */
    void (*normalise)(struct gp_cpu *cpu);
};

struct differential_result {
    size_t trials;
    size_t translated_trials; /* in which translated code ran the case's first instruction */
    size_t translated_cases;  /* that had such a trial */
};

/* Compiling takes about a millisecond a case, and a trial some ten microseconds. With
 * GUESTPROF_KEEP_GOING set it lists the first difference of each case before it fails. */
struct differential_result differential_check(const struct differential *test);
/* The same, and fails unless over four fifths of the cases ran translated. */
void differential_check_most_translated(const struct differential *test);

/* How many seeds a test should try: 1, or GUESTPROF_ROUNDS for a long sweep. */
unsigned differential_rounds(void);
