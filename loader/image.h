/* What it takes to load an ELF file. An image never changes, so any thread may read it. Addresses
 * are as linked: add the load bias for the guest's. */
#pragma once

#include "arch/arch.h"
#include "loader/file.h"

struct gp_segment {
    uint64_t address, memory_size;
    uint64_t offset, file_size; /* checked to lie within the file */
    uint64_t physical_address, alignment;
    unsigned access; /* enum gp_access bits */
};

struct gp_layout {
    const struct gp_arch *arch;
    bool relocatable; /* ET_DYN */
    uint32_t flags;   /* e_flags */
    uint64_t entry;
    const char *interpreter; /* or NULL */
    bool executable_stack;   /* PT_GNU_STACK asks for it, or is missing */
    uint64_t header_address; /* of the program headers once loaded, or 0 */
    unsigned header_size, header_count;
    const struct gp_segment *segments; /* PT_LOAD, at least one */
    size_t segment_count;
};

/* For gp_file_image(), which is how to get one. Reads the ELF and program headers and no more. */
struct gp_image *gp_image_create(const struct gp_file *file, gp_error *error);
void gp_image_destroy(struct gp_image *image);

const struct gp_layout *gp_image_layout(const struct gp_image *image);

/* The segment that has bytes of the file at an address, or NULL. */
const struct gp_segment *gp_layout_segment(const struct gp_layout *layout, uint64_t address);

/* Reads the start of the first segment of a type, such as PT_MIPS_ABIFLAGS; false if there is none
 * that long. */
bool gp_image_read_segment(struct gp_image *image, uint32_t type, void *bytes, size_t size);

/* The load bias, given that the code at this offset of the file is mapped at this guest address;
 * false if no segment holds the offset. */
bool gp_image_bias(const struct gp_image *image, uint64_t offset, uint64_t address, uint64_t *bias);
