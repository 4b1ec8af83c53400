#pragma once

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
    GP_MIPS_FCSR,

    /* What ll left for sc in translated code. The address is 0 when there is nothing. */
    GP_MIPS_LINKED_ADDRESS,
    GP_MIPS_LINKED_VALUE,
};

/* The bank holds f0-f31 at 4 bytes each, a double in an even register and the next (FR=0). With
 * this bit in gp_cpu.state they are 8 bytes each (FR=1), as programs built with -mfp64 need. */
enum { GP_MIPS_WIDE_FPRS = 1 };
