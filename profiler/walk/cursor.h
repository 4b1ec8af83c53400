/* Reads the bytes of unwind tables. Past the end it gives zeros and remembers that it failed. */
#pragma once

#include "base/bytes.h"

struct gp_cursor {
    const uint8_t *at, *end;
    bool big_endian, failed;
};

static inline bool gp_cursor_more(const struct gp_cursor *cursor)
{
    return !cursor->failed && cursor->at < cursor->end;
}

/* Passes over bytes and gives the first of them, or NULL. */
static inline const uint8_t *gp_cursor_take(struct gp_cursor *cursor, uint64_t size)
{
    if (size > (uint64_t)(cursor->end - cursor->at)) {
        cursor->failed = true;
        return nullptr;
    }
    cursor->at += size;
    return cursor->at - size;
}

static inline uint64_t gp_cursor_integer(struct gp_cursor *cursor, unsigned size)
{
    const uint8_t *bytes = gp_cursor_take(cursor, size);
    return bytes ? gp_get_integer(bytes, size, cursor->big_endian) : 0;
}

static inline uint8_t gp_cursor_byte(struct gp_cursor *cursor)
{
    const uint8_t *byte = gp_cursor_take(cursor, 1);
    return byte ? *byte : 0;
}

static inline uint64_t gp_cursor_leb128(struct gp_cursor *cursor, bool is_signed)
{
    enum { PAYLOAD_BITS = 7, MORE = 0x80 };
    uint64_t value = 0;
    unsigned bits = 0;
    for (uint8_t byte = MORE; byte & MORE && bits < 64; bits += PAYLOAD_BITS) {
        byte = gp_cursor_byte(cursor);
        value |= (uint64_t)(byte & ~MORE) << bits;
    }
    return is_signed && bits < 64 ? (uint64_t)gp_sign_extend(value, bits) : value;
}
