/* Bytes that are appended to. A failed allocation is remembered, so that a run of appends needs one
 * check at its end. Zero is an empty buffer; gp_array_free() releases one. */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct gp_buffer {
    char *items;
    size_t count, capacity;
    bool failed;
};

void gp_buffer_add(struct gp_buffer *buffer, const void *bytes, size_t size);
/* As unsigned LEB128. */
void gp_buffer_add_varint(struct gp_buffer *buffer, uint64_t value);
/* Compressed for speed: as a gzip file, or as a zstd frame with a checksum. */
void gp_buffer_add_gzipped(struct gp_buffer *buffer, const void *bytes, size_t size);
void gp_buffer_add_zstd(struct gp_buffer *buffer, const void *bytes, size_t size);
