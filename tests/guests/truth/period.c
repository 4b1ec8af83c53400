/* Three functions of unequal cost in a loop that is the same length every time round.
 *
 * Usage: period ROUNDS */
#include "mark.h"

#include <stdlib.h>

APART static void one(void)
{
    STAY();
}

APART static void two(void)
{
    STAY();
    one();
    STAY();
}

APART static void three(void)
{
    for (int i = 0; i < 5; i++)
        STAY();
    two();
    STAY();
}

int main(int argc, char **argv)
{
    for (long rounds = argc > 1 ? atol(argv[1]) : 0; rounds; rounds--) {
        one();
        three();
    }
    MARK("main");
    return 0;
}
