#pragma once

#include <stdint.h>
#include <string.h>

/* How many bytes of an instruction come before its opcode. */
static inline unsigned gp_ia32_prefix_length(const uint8_t *bytes, unsigned length)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                       0x66, 0x67, 0xf0, 0xf2, 0xf3};
    unsigned count = 0;
    while (count + 1 < length && memchr(prefixes, bytes[count], sizeof prefixes))
        count++;
    return count;
}
