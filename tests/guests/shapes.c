/* Code that is awkward to plan: a long stretch without a branch, and branches that go one way or
 * both, as the bits of the argument say. */
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 100000 };

#define FOUR(code) code code code code
#define STIR state = state * 5 + (state >> 7), state ^= state << 3;

static volatile unsigned sink;

__attribute__((noinline)) static unsigned stretch(unsigned state)
{
    FOUR(FOUR(FOUR(FOUR(STIR))))
    return state;
}

#define TEST_A_BIT                                                                                 \
    if (bits & 1)                                                                                  \
        sink = bits;                                                                               \
    else                                                                                           \
        sink ^= 1;                                                                                 \
    bits >>= 1;

__attribute__((noinline)) static void branches(unsigned bits)
{
    FOUR(FOUR(TEST_A_BIT))
}

int main(int argc, char **argv)
{
    unsigned state = 1, mask = strtoul(argv[argc - 1], NULL, 0);
    for (int round = 0; round < ROUNDS; round++) {
        state = round % 16 ? state * 69069 + 1 : stretch(state);
        branches(state >> 16 & mask);
    }
    printf("%u %u\n", state, sink);
}
