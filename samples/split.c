/*
 * A pretend compiler whose cost is known from its source. All of it is in one leaf, so only whole
 * stacks tell the stages apart.
 *
 *   parse 10%    optimise 60% (fold 20%, allocate 40%)    emit 30%
 *
 * Usage: split [ROUNDS]
 */
#include <stdio.h>

#include "work.h"

enum { TENTH = 2000 };

/* Each stage adds to its callee's result, so that no call becomes a jump. */
DISTINCT static uint32_t parse(uint32_t state)
{
    return work(state, TENTH) + 1;
}

DISTINCT static uint32_t fold(uint32_t state)
{
    return work(state, 2 * TENTH) + 1;
}

DISTINCT static uint32_t allocate(uint32_t state)
{
    return work(state, 4 * TENTH) + 1;
}

DISTINCT static uint32_t optimise(uint32_t state)
{
    return allocate(fold(state)) + 1;
}

DISTINCT static uint32_t emit(uint32_t state)
{
    return work(state, 3 * TENTH) + 1;
}

int main(int argc, char **argv)
{
    uint32_t state = 1;
    for (long round = argument_or(argc, argv, 1, 500); round > 0; round--)
        state = emit(optimise(parse(state)));
    printf("%08x\n", (unsigned)state);
    return 0;
}
