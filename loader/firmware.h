/* What an ELF file tells of the machine that it was linked for. */
#pragma once

#include "arch/bare_abi.h"
#include "loader/image.h"

struct gp_firmware_facts {
    bool is_bare;                     /* plainly, it is not for Linux */
    const struct gp_cpu_model *model; /* NULL if it asks for none */
    uint64_t first_address;           /* the lowest that a section's bytes are at */
    uint64_t stack_top;               /* by the linker script's symbol, or 0 */
};

/* The file must be an ELF image. False if memory is short. */
bool gp_read_firmware_facts(struct gp_file *file, struct gp_firmware_facts *facts, gp_error *error);

/* Where a programmer or a boot loader puts a segment's bytes. */
uint64_t gp_load_address(const struct gp_layout *layout, const struct gp_segment *segment);
