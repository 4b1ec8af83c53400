/* --until FUNCTION[:N] */
#pragma once

#include "cli/cli.h"

#include <stdatomic.h>

struct guest;

/* Starts as zeros, for no --until. */
struct until {
    const char *function;
    uint64_t occurrence, entries;
    gp_probe *probe;
    atomic_bool *found;
};

/* Takes a last ":N" off the text, and returns N, or 1 if there is none. */
uint64_t split_occurrence(const char *option, char *text);

/* After loading, and after the run. False if the guest has no such function. */
void start_until(struct guest *guest);
bool finish_until(struct guest *guest);
