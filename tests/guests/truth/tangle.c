/* Functions that call each other at random, so that hardly two stacks are alike.
 *
 * Usage: tangle FUNCTIONS DEPTH ROUNDS. Prints how often each was called, and how many of the
 * `bottom` calls had it on their stack. */
#include "mark.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST = 24 };

static unsigned count, seed = 1, calls[MOST], active[MOST], above_bottom[MOST];
static void (*const functions[MOST])(int depth);

APART static void bottom(void)
{
    for (unsigned i = 0; i < count; i++)
        above_bottom[i] += active[i] > 0;
}

static inline __attribute__((always_inline)) void go_on(int self, int depth)
{
    seed = seed * 1103515245 + 12345;
    calls[self]++;
    active[self]++;
    if (depth)
        functions[(seed >> 16) % count](depth - 1);
    else
        bottom();
    active[self]--;
}

#define EACH(X)                                                                                    \
    X(0)                                                                                           \
    X(1)                                                                                           \
    X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18)  \
        X(19) X(20) X(21) X(22) X(23)
#define DEFINE(n)                                                                                  \
    APART static void f##n(int depth)                                                              \
    {                                                                                              \
        go_on(n, depth);                                                                           \
    }
#define NAME(n) f##n,

EACH(DEFINE)
static void (*const functions[MOST])(int depth) = {EACH(NAME)};

int main(int argc, char **argv)
{
    if (argc != 4 || (count = atoi(argv[1])) - 1 >= MOST)
        return 2;
    for (int round = atoi(argv[3]); round > 0; round--)
        f0(atoi(argv[2]));
    for (unsigned i = 0; i < count; i++)
        printf("f%u %u %u\n", i, calls[i], above_bottom[i]);
    return 0;
}
