/* Integers in bytes of either order, and bit fields. Sizes are 1 to 8 bytes. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t gp_get_integer(const void *bytes, unsigned size, bool big_endian)
{
    uint64_t value = 0;
    if (size == sizeof(uint64_t)) {
        memcpy(&value, bytes, sizeof(uint64_t));
    } else if (size == sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, bytes, sizeof word);
        value = word;
    } else {
        memcpy(&value, bytes, size);
    }
    // NOLINTNEXTLINE(*BitwiseShift): the size is never 0
    return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

static inline void gp_put_integer(void *bytes, unsigned size, bool big_endian, uint64_t value)
{
    if (big_endian)
        // NOLINTNEXTLINE(*BitwiseShift): the size is never 0
        value = __builtin_bswap64(value << (64 - 8 * size));
    memcpy(bytes, &value, size);
}

static inline uint64_t gp_low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static inline uint64_t gp_bits(uint64_t value, unsigned lowest, unsigned count)
{
    return value >> lowest & gp_low_bits(count);
}

static inline int64_t gp_sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* The alignment is a power of two. */
static inline uint64_t gp_align_down(uint64_t value, uint64_t alignment)
{
    return value & ~(alignment - 1);
}

static inline uint64_t gp_align_up(uint64_t value, uint64_t alignment)
{
    return gp_align_down(value + alignment - 1, alignment);
}
