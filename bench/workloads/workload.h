/* What the workloads share. Each prints a checksum that is the same on every target. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The only argument scales the work: 100, the default, takes qemu-user about half a second. */
static inline int scaled(int argc, char **argv, int usual)
{
    long long percent = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    return (int)((usual * percent + 99) / 100);
}

static inline uint32_t next_random(uint32_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return *state;
}

static inline uint32_t mix(uint32_t checksum, uint32_t value)
{
    return (checksum ^ value) * 16777619U + (checksum >> 15);
}

static inline void *allocate(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        abort();
    return memory;
}

static inline int finish(uint32_t checksum)
{
    return printf("%08x\n", (unsigned)checksum) < 0;
}
