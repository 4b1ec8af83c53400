/* Most blocks need only be counted, and an engine may do that itself instead of telling the
 * observer. Generated code includes this file too. */
#pragma once

#include <stdint.h>

/* Zeros let no block through. */
struct gp_shortcut {
    uint64_t base, size; /* of the keys that it lets through */
    uint64_t *counts;
    struct gp_block *last; /* the observer sets this for the blocks that it gets */
};
