/* A unit of work whose cost is known, for samples that divide it in set ratios. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

/* Keeps a function whole and under its own name: not inlined, cloned or merged. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa))
#endif

/* A leaf whose cost is proportional to `steps`. With optimisation it has no frame. */
DISTINCT static uint32_t work(uint32_t state, long steps)
{
    for (long step = 0; step < steps; step++)
        state = (state ^ state >> 7) * 2654435761U + 1;
    return state;
}

static inline long argument_or(int argc, char **argv, int index, long usual)
{
    return index < argc ? strtol(argv[index], NULL, 10) : usual;
}
