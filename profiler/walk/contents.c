#include "profiler/walk/contents.h"

#include "base/bytes.h"

#include <stdlib.h>

enum { CHUNK = 32768 };

size_t gp_contents_at(struct gp_contents *contents, uint64_t address, size_t wanted,
                      const uint8_t **bytes)
{
    const struct gp_segment *segment = gp_layout_segment(contents->layout, address);
    if (segment && !contents->segments)
        contents->segments = calloc(contents->layout->segment_count, sizeof(uint8_t *));
    if (!segment || !contents->segments)
        return 0;
    uint8_t **copy = &contents->segments[segment - contents->layout->segments];
    if (!*copy && !(*copy = calloc(1, segment->file_size + segment->file_size / CHUNK + 1)))
        return 0;

    uint8_t *is_read = *copy + segment->file_size;
    uint64_t offset = address - segment->address;
    size_t size = wanted < segment->file_size - offset ? wanted : segment->file_size - offset;
    for (uint64_t at = gp_align_down(offset, CHUNK); at < offset + size; at += CHUNK) {
        size_t part = segment->file_size - at < CHUNK ? segment->file_size - at : CHUNK;
        if (!is_read[at / CHUNK] &&
            !gp_file_read(contents->file, segment->offset + at, *copy + at, part))
            return 0;
        is_read[at / CHUNK] = true;
    }
    *bytes = *copy + offset;
    return size;
}

bool gp_contents_get(struct gp_contents *contents, uint64_t address, unsigned size, uint64_t *value)
{
    const uint8_t *bytes;
    if (!size || gp_contents_at(contents, address, size, &bytes) < size)
        return false;
    *value = gp_get_integer(bytes, size, contents->layout->arch->big_endian);
    return true;
}

void gp_contents_free(struct gp_contents *contents)
{
    for (size_t i = 0; contents->segments && i < contents->layout->segment_count; i++)
        free(contents->segments[i]);
    free(contents->segments);
}
