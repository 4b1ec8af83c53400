/* DWARF call frame information, from .eh_frame and .debug_frame. libdw splits it into entries, but
 * cannot run them for MIPS and says nothing of whether they hold at every instruction. */
#pragma once

#include "base/set.h"
#include "loader/sections.h"
#include "loader/symbols.h"
#include "profiler/walk/cursor.h"
#include "profiler/walk/rule.h"

struct gp_cie {
    const uint8_t *place; /* the key: where it is in its section */
    const uint8_t *instructions, *instructions_end;
    uint64_t code_unit, return_column;
    int64_t data_unit;
    uint8_t encoding; /* of addresses */
    bool has_augmentation_data, is_signal_frame, is_usable;
};

struct gp_fde {
    uint64_t start, end;
    const uint8_t *instructions;
    uint32_t size, cie;
};

struct gp_cfi {
    const struct gp_arch *arch;
    GP_SET(struct gp_cie) cies;
    GP_ARRAY(struct gp_fde) fdes; /* by address */
};

/* Fills a zeroed index, which points into the sections. False if memory is short. */
bool gp_cfi_read(struct gp_cfi *cfi, struct gp_sections *sections,
                 const struct gp_symbols *symbols);
void gp_cfi_free(struct gp_cfi *cfi);

/* The entry that covers an address, or NULL. */
const struct gp_fde *gp_cfi_find(const struct gp_cfi *cfi, uint64_t address);

/* Where an entry can be believed, as far as it shows by itself. */
enum gp_cfi_trust {
    GP_CFI_DAMAGED,  /* it gives no rule */
    GP_CFI_SUSPECT,  /* it puts the return address outside the frame, as a slip in assembly may */
    GP_CFI_AT_CALLS, /* it describes no epilogue, so it may be meant only for exceptions */
    GP_CFI_EXACT,
};

enum gp_cfi_trust gp_cfi_rule(const struct gp_cfi *cfi, const struct gp_fde *fde, uint64_t address,
                              struct gp_rule *rule);
