/* Deep stacks that come and go at the same addresses, differ only far from their leaves, and have
 * data in their outer frames that changes all the time. */
#include "../../samples/work.h"

typedef void step(volatile long *counter);

static step *next;
static long depth_below;

DISTINCT static void descend(long depth, step *then, volatile long *counter)
{
    if (depth > 1)
        descend(depth - 1, then, counter);
    else
        then(counter);
    ++*counter;
}

#define LEAF(name)                                                                                 \
    DISTINCT static void name(volatile long *counter)                                              \
    {                                                                                              \
        for (int i = 0; i < 10; i++)                                                               \
            *counter += work(1, 1000) & 1;                                                         \
    }

LEAF(first)
LEAF(second)
LEAF(third)

DISTINCT static void middle(volatile long *outer)
{
    volatile long counter = 0;
    descend(depth_below, next, &counter);
    *outer += counter;
}

#define OUTER(name)                                                                                \
    DISTINCT static long name(step *leaf, long depth)                                              \
    {                                                                                              \
        volatile long counter = 0;                                                                 \
        next = leaf;                                                                               \
        depth_below = depth;                                                                       \
        descend(600, middle, &counter);                                                            \
        return counter;                                                                            \
    }

OUTER(left)
OUTER(right)

int main(void)
{
    for (int round = 0; round < 3; round++) {
        left(first, 1500);
        right(second, 1500);
        right(third, 700);
    }
    return 0;
}
