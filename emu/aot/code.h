/* A copy of one module's code, lifted on demand. */
#pragma once

#include "arch/lifter.h"
#include "base/table.h"

/* Each set of these is a translation of its own. */
enum gp_aot_variant {
    GP_AOT_PRECISE = 1, /* every flag is right at every instruction, since a handler may look */
    GP_AOT_TRACED = 2,  /* each run is reported to an observer */
};

struct gp_aot_code {
    const struct gp_arch *arch;
    uint64_t base, size;
    const uint8_t *bytes;
    unsigned variant;

    struct gp_decoder *decoder;
    struct gp_table instructions;
    unsigned search;
    bool out_of_memory;
};

/* Fill in the first five fields and zero the rest first. False if memory is short. */
bool gp_aot_code_open(struct gp_aot_code *code);
void gp_aot_code_close(struct gp_aot_code *code);

/* Whether entries say if they read flags. That takes a bit which a 64-bit address needs. */
static inline bool gp_aot_marks_entries(const struct gp_aot_code *code)
{
    return code->arch->word_size == sizeof(uint32_t) && !(code->variant & GP_AOT_PRECISE);
}

/* NULL outside the module, and if memory is short. */
const struct gp_instruction *gp_aot_lift(struct gp_aot_code *code, uint64_t pc, unsigned state);
const struct gp_instruction *gp_aot_lift_next(struct gp_aot_code *code,
                                              const struct gp_instruction *instruction);

/* The flags, and the parts of the exclusive monitor, that may be read from here on before they are
 * written. What cannot be seen is taken to read every flag and no monitor. */
uint64_t gp_aot_live(struct gp_aot_code *code, uint64_t pc, unsigned state);
/* Less those that only the unknown target of a return or an indirect jump could read. */
uint64_t gp_aot_live_here(struct gp_aot_code *code, uint64_t pc, unsigned state);
