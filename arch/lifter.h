/* From machine code to the IR, and what its users must know of an ISA beside that. */
#pragma once

#include "arch/decoder.h"
#include "arch/ir.h"

enum gp_float_flag {
    GP_FLOAT_DIVIDE_BY_ZERO = 1,
    GP_FLOAT_OVERFLOW = 2,
    GP_FLOAT_UNDERFLOW = 4,
    GP_FLOAT_INEXACT = 8,
};

enum { GP_BUSIEST_REGISTERS = 7 };

struct gp_lifter {
    /* Fills in an instruction whose pc, state and length are set, and whose bytes are all there. */
    void (*lift)(struct gp_decoder *decoder, const uint8_t *bytes, struct gp_instruction *ir);

    /* Sets of gp_cpu.reg, a bit for each. */
    uint64_t flags;        /* a byte wide, often written and seldom read */
    uint64_t monitor;      /* the exclusive monitor, which engines cannot hand to each other */
    uint64_t float_status; /* the sticky flags; raise_float_flags comes before any use of them */

    /* The general registers that compilers write most, other than the link register. */
    uint8_t busiest[GP_BUSIEST_REGISTERS];

    /* If not 0, the slot and the end of the bank in which instructions note, for raise_float_flags,
     * what the last of them did. */
    unsigned note, note_in_bank;

    /* The slot, if not 0, of an x87 control word, by which extended numbers are rounded. */
    unsigned extended_mode;
    /* And that of its status word. The flags that they raise stay in the host's x87 until
     * translated code ends, so an instruction that reads or clears them must do so there too. */
    unsigned extended_status;

    /* Adds gp_float_flag bits to the guest's sticky flags, as Unicorn would have. It is called
     * with none too, and may disturb the host's. */
    void (*raise_float_flags)(struct gp_cpu *cpu, unsigned flags);
};

/* Lifts the instruction at a code address. It always yields one: what is unknown or cut short is
 * `undecoded`. The decoder must have detail. */
void gp_lift(struct gp_decoder *decoder, uint64_t pc, unsigned state, const uint8_t *bytes,
             size_t available, struct gp_instruction *ir);
