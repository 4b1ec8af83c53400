/*
 * Two functions that call each other. A quarter of the cost is at the top and three quarters at
 * the bottom, under DEPTH frames of ping and pong.
 *
 * Usage: recursion [DEPTH [STEPS]]
 */
#include <stdio.h>

#include "work.h"

static uint32_t pong(long depth, long steps);

DISTINCT static uint32_t ping(long depth, long steps)
{
    return (depth > 1 ? pong(depth - 1, steps) : work(1, steps)) ^ 1;
}

DISTINCT static uint32_t pong(long depth, long steps)
{
    return (depth > 1 ? ping(depth - 1, steps) : work(2, steps)) + 2;
}

int main(int argc, char **argv)
{
    long depth = argument_or(argc, argv, 1, 20);
    long quarter = argument_or(argc, argv, 2, 4000000) / 4;
    printf("%08x\n", (unsigned)work(ping(depth, 3 * quarter), quarter));
    return 0;
}
