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

#define FOUR(X, n) X(n##0) X(n##1) X(n##2) X(n##3)
#define EACH(X) FOUR(X, 1) FOUR(X, 2) FOUR(X, 3) FOUR(X, 4) FOUR(X, 5) FOUR(X, 6)
#define INDEX(n) (((n) / 10 - 1) * 4 + (n) % 10)
#define DEFINE(n)                                                                                  \
    APART static void f##n(int depth)                                                              \
    {                                                                                              \
        go_on(INDEX(n), depth);                                                                    \
    }
#define NAME(n) f##n,

EACH(DEFINE)
static void (*const functions[MOST])(int depth) = {EACH(NAME)};

int main(int argc, char **argv)
{
    if (argc != 4 || (count = atoi(argv[1])) - 1 >= MOST)
        return 2;
    for (int round = atoi(argv[3]); round > 0; round--)
        f10(atoi(argv[2]));
    for (unsigned i = 0; i < count; i++)
        printf("f%u%u %u %u\n", i / 4 + 1, i % 4, calls[i], above_bottom[i]);
    return 0;
}
