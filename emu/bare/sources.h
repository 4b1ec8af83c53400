/* The files that a guest without an operating system comes from, all as ELF files. */
#pragma once

#include "loader/firmware.h"

struct gp_bare_sources {
    struct gp_file *image;
    struct gp_file *names; /* an ELF file that the image was made from, or NULL */
    const struct gp_cpu_model *model;
    struct gp_firmware_facts facts; /* of those names, or else of the image */
    bool is_raw;
    bool has_entry; /* from the options or from a file, rather than just its first address */
    uint64_t entry, end;
};

/* Close them either way. */
bool gp_bare_sources_open(struct gp_bare_sources *sources, const char *path,
                          const gp_firmware *firmware, gp_error *error);
void gp_bare_sources_close(struct gp_bare_sources *sources);
