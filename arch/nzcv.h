/* The condition flags that arm and arm64 share, as four slots of gp_cpu.reg, each 0 or 1. */
#pragma once

#include <stdint.h>

enum {
    GP_FLAG_N,
    GP_FLAG_Z,
    GP_FLAG_C,
    GP_FLAG_LESS, /* N != V: branches ask this, and after a compare it is just a signed "<" */
    GP_FLAG_V = GP_FLAG_LESS,
};

/* Where instructions set N and leave V, as most of Thumb's do, the last slot is V itself: to keep
 * LESS true they would have to read the old flags. */
struct gp_nzcv {
    uint8_t first;
    bool has_less;
};

#define GP_NZCV_MASK UINT32_C(0xf0000000)

static inline uint32_t gp_nzcv_pack(const uint64_t *reg, struct gp_nzcv nzcv)
{
    const uint64_t *flags = reg + nzcv.first;
    return flags[GP_FLAG_N] << 31 | flags[GP_FLAG_Z] << 30 | flags[GP_FLAG_C] << 29 |
           (flags[GP_FLAG_V] ^ (flags[GP_FLAG_N] & nzcv.has_less)) << 28;
}

static inline void gp_nzcv_unpack(uint64_t *reg, struct gp_nzcv nzcv, uint32_t status)
{
    uint64_t *flags = reg + nzcv.first;
    flags[GP_FLAG_N] = status >> 31;
    flags[GP_FLAG_Z] = status >> 30 & 1;
    flags[GP_FLAG_C] = status >> 29 & 1;
    flags[GP_FLAG_V] = (status >> 28 & 1) ^ (flags[GP_FLAG_N] & nzcv.has_less);
}
