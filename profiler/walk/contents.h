/* The bytes of an ELF file by their addresses as linked, read in chunks when they are first needed.
 */
#pragma once

#include "loader/image.h"

struct gp_contents {
    const struct gp_file *file;
    const struct gp_layout *layout;
    uint8_t **segments; /* each is its bytes, and then a flag for each chunk that has been read */
};

/* Points at up to `wanted` bytes, which stay until the contents are freed, and returns how many. */
size_t gp_contents_at(struct gp_contents *contents, uint64_t address, size_t wanted,
                      const uint8_t **bytes);
bool gp_contents_get(struct gp_contents *contents, uint64_t address, unsigned size,
                     uint64_t *value);
void gp_contents_free(struct gp_contents *contents);
