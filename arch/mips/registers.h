#pragma once

#include "arch/cpu.h"

enum gp_mips_register {
    GP_MIPS_ZERO,
    GP_MIPS_AT,
    GP_MIPS_V0,
    GP_MIPS_V1,
    GP_MIPS_A0,
    GP_MIPS_A1,
    GP_MIPS_A2,
    GP_MIPS_A3,
    GP_MIPS_S0 = 16,
    GP_MIPS_T9 = 25,
    GP_MIPS_GP = 28,
    GP_MIPS_SP,
    GP_MIPS_FP,
    GP_MIPS_RA,

    GP_MIPS_HI,
    GP_MIPS_LO,
    GP_MIPS_TLS,

    /* The FCSR in pieces, each but the last in place: see gp_mips_fcsr(). */
    GP_MIPS_FLOAT_CONTROL, /* rounding, enabled traps, flush to zero: 0 in the plain mode */
    GP_MIPS_FLOAT_STATUS,  /* sticky flags, cause and the rest */
    GP_MIPS_FCC,           /* GP_MIPS_FCC_COUNT condition codes, 0 or 1 */

    /* What ll left for sc in translated code. The address is 0 when there is nothing. */
    GP_MIPS_LINKED_ADDRESS = GP_MIPS_FCC + 8,
    GP_MIPS_LINKED_VALUE,

    GP_MIPS_LAST_OPERATION, /* in translated code since the FCSR was set: see lift_float_cause.c */
};

/* The bank holds f0-f31 at 4 bytes each, a double in an even register and the next (FR=0). With
 * this bit in gp_cpu.state they are 8 bytes each (FR=1), as programs built with -mfp64 need. */
enum { GP_MIPS_WIDE_FPRS = 1 };
enum { GP_MIPS_BANK_OPERANDS = 256 }; /* of GP_MIPS_LAST_OPERATION */

enum { GP_MIPS_FCC_COUNT = 8, GP_MIPS_FCSR_CONTROL = 0x01000f83, GP_MIPS_FCSR_STATUS = 0x007ff07c };
enum { GP_MIPS_FCSR_CAUSE = 0x0003f000 };

/* Where the FCSR keeps a condition code. */
static inline unsigned gp_mips_fcc_bit(unsigned code)
{
    return code ? 24 + code : 23;
}

static inline uint32_t gp_mips_fcsr(const struct gp_cpu *cpu)
{
    uint32_t fcsr = cpu->reg[GP_MIPS_FLOAT_CONTROL] | cpu->reg[GP_MIPS_FLOAT_STATUS];
    for (unsigned code = 0; code < GP_MIPS_FCC_COUNT; code++)
        fcsr |= cpu->reg[GP_MIPS_FCC + code] << gp_mips_fcc_bit(code);
    return fcsr;
}

static inline void gp_mips_set_fcsr(struct gp_cpu *cpu, uint32_t fcsr)
{
    cpu->reg[GP_MIPS_LAST_OPERATION] = 0;
    cpu->reg[GP_MIPS_FLOAT_CONTROL] = fcsr & GP_MIPS_FCSR_CONTROL;
    cpu->reg[GP_MIPS_FLOAT_STATUS] = fcsr & GP_MIPS_FCSR_STATUS;
    for (unsigned code = 0; code < GP_MIPS_FCC_COUNT; code++)
        cpu->reg[GP_MIPS_FCC + code] = fcsr >> gp_mips_fcc_bit(code) & 1;
}
