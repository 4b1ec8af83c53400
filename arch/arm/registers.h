#pragma once

#include "arch/cpu.h"
#include "arch/nzcv.h"

enum gp_arm_register {
    GP_ARM_R0,
    GP_ARM_THUMB_FP = 7,
    GP_ARM_FP = 11,
    GP_ARM_IP,
    GP_ARM_SP,
    GP_ARM_LR,
    GP_ARM_PC_COLUMN, /* DWARF's number for pc; the slot is unused */

    GP_ARM_NZCV,                           /* four slots: see arch/nzcv.h */
    GP_ARM_OTHER_STATUS = GP_ARM_NZCV + 4, /* the CPSR without NZCV, GE, IT and T */
    GP_ARM_GE,                             /* a byte of ones for each GE flag that is set */
    GP_ARM_TLS,

    /* The FPSCR, in parts. */
    GP_ARM_FLOAT_CONTROL,
    GP_ARM_FLOAT_STICKY, /* the exception flags */
    GP_ARM_SATURATED,    /* 0 or 1 */
    GP_ARM_FLOAT_NZCV,   /* four slots */

    /* The exclusive monitor of translated code. The address is 0 when it is clear. */
    GP_ARM_EXCLUSIVE_ADDRESS = GP_ARM_FLOAT_NZCV + 4,
    GP_ARM_EXCLUSIVE_VALUE,

    GP_ARM_FLOAT_USED, /* the M profile's CONTROL.FPCA */
};

constexpr struct gp_nzcv GP_ARM_FLAGS = {GP_ARM_NZCV, false};
constexpr struct gp_nzcv GP_ARM_FLOAT_FLAGS = {GP_ARM_FLOAT_NZCV, false};

/* The bank holds d0-d31, which overlay s0-s31 and q0-q15. gp_cpu.state is ITSTATE. */
enum { GP_ARM_THUMB = 1 };

uint32_t gp_arm_fpscr(const struct gp_cpu *cpu);
void gp_arm_set_fpscr(struct gp_cpu *cpu, uint32_t fpscr);
