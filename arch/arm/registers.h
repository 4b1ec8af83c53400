#pragma once

enum gp_arm_register {
    GP_ARM_R0,
    GP_ARM_THUMB_FP = 7,
    GP_ARM_FP = 11,
    GP_ARM_IP,
    GP_ARM_SP,
    GP_ARM_LR,
    GP_ARM_PC_COLUMN, /* DWARF's number for pc; the slot is unused */

    GP_ARM_NZCV,                           /* four slots: see arch/nzcv.h */
    GP_ARM_OTHER_STATUS = GP_ARM_NZCV + 4, /* the CPSR without NZCV, IT and T: Q, GE and the mode */
    GP_ARM_TLS,
    GP_ARM_FPSCR,

    /* The exclusive monitor of translated code. The address is 0 when it is clear. */
    GP_ARM_EXCLUSIVE_ADDRESS,
    GP_ARM_EXCLUSIVE_VALUE,
};

/* The bank holds d0-d31, which overlay s0-s31 and q0-q15. gp_cpu.state is ITSTATE. */
enum { GP_ARM_THUMB = 1 };
