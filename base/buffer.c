#include "base/buffer.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { LONGEST_VARINT = 10, GZIP_WINDOW_FLAG = 16, DEFLATE_MEMORY_LEVEL = 8, PIECE = 1 << 16 };

static bool make_room(struct gp_buffer *buffer, size_t size)
{
    buffer->failed = buffer->failed || !gp_array_reserve(buffer, buffer->count + size);
    return !buffer->failed;
}

void gp_buffer_add(struct gp_buffer *buffer, const void *bytes, size_t size)
{
    if (size && make_room(buffer, size)) {
        memcpy(buffer->items + buffer->count, bytes, size);
        buffer->count += size;
    }
}

void gp_buffer_add_varint(struct gp_buffer *buffer, uint64_t value)
{
    if (!make_room(buffer, LONGEST_VARINT))
        return;
    char *end = buffer->items + buffer->count;
    for (; value >= 0x80; value >>= 7)
        *end++ = (char)(value | 0x80);
    *end++ = (char)value;
    buffer->count = end - buffer->items;
}

void gp_buffer_add_gzipped(struct gp_buffer *buffer, const void *bytes, size_t size)
{
    z_stream stream = {.next_in = bytes};
    int result = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_WINDOW_FLAG,
                              DEFLATE_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    while (result == Z_OK && make_room(buffer, PIECE)) {
        size_t left = size - stream.total_in;
        stream.avail_in = MIN(left, UINT_MAX);
        stream.next_out = (Bytef *)buffer->items + buffer->count;
        stream.avail_out = PIECE;
        result = deflate(&stream, left == stream.avail_in ? Z_FINISH : Z_NO_FLUSH);
        buffer->count += PIECE - stream.avail_out;
    }
    buffer->failed |= result != Z_STREAM_END;
    deflateEnd(&stream);
}

void gp_buffer_add_zstd(struct gp_buffer *buffer, const void *bytes, size_t size)
{
    size_t room = ZSTD_compressBound(size);
    ZSTD_CCtx *context = make_room(buffer, room) ? ZSTD_createCCtx() : NULL;
    if (!context) {
        buffer->failed = true;
        return;
    }
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, true);
    size_t written = ZSTD_compress2(context, buffer->items + buffer->count, room, bytes, size);
    buffer->failed = ZSTD_isError(written);
    buffer->count += buffer->failed ? 0 : written;
    ZSTD_freeCCtx(context);
}
