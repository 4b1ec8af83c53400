#include "base/buffer.h"

#include <libdeflate.h>
#include <string.h>
#include <zstd.h>

enum { LONGEST_VARINT = 10, FASTEST = 1 };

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
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(FASTEST);
    buffer->failed |= !compressor;
    size_t room = compressor ? libdeflate_gzip_compress_bound(compressor, size) : 0;
    if (make_room(buffer, room))
        buffer->count +=
            libdeflate_gzip_compress(compressor, bytes, size, buffer->items + buffer->count, room);
    libdeflate_free_compressor(compressor);
}

void gp_buffer_add_zstd(struct gp_buffer *buffer, const void *bytes, size_t size)
{
    size_t room = ZSTD_compressBound(size);
    ZSTD_CCtx *context = make_room(buffer, room) ? ZSTD_createCCtx() : nullptr;
    if (!context) {
        buffer->failed = true;
        return;
    }
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, FASTEST);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, true);
    size_t written = ZSTD_compress2(context, buffer->items + buffer->count, room, bytes, size);
    buffer->failed = ZSTD_isError(written);
    buffer->count += buffer->failed ? 0 : written;
    ZSTD_freeCCtx(context);
}
