#pragma once

#include "arch/cpu.h"
#include "arch/nzcv.h"

enum gp_arm64_register {
    GP_ARM64_X0,
    GP_ARM64_FP = 29,
    GP_ARM64_LR,
    GP_ARM64_SP,

    GP_ARM64_NZCV, /* four slots: see arch/nzcv.h */
    GP_ARM64_TLS = GP_ARM64_NZCV + 4,
    GP_ARM64_FPCR,
    GP_ARM64_FLOAT_STICKY, /* the FPSR without the next */
    GP_ARM64_SATURATED,    /* 0 or 1 */

    /* The exclusive monitor of translated code. The address is 0 when it is clear. */
    GP_ARM64_EXCLUSIVE_ADDRESS,
    GP_ARM64_EXCLUSIVE_VALUE,
    GP_ARM64_EXCLUSIVE_HIGH,
};

constexpr struct gp_nzcv GP_ARM64_FLAGS = {GP_ARM64_NZCV, true};

/* The bank holds v0-v31. */
enum { GP_ARM64_BANK_STRIDE = 16 };

uint32_t gp_arm64_fpsr(const struct gp_cpu *cpu);
void gp_arm64_set_fpsr(struct gp_cpu *cpu, uint32_t fpsr);

#define GP_ARM64_SEMIHOSTING UINT32_C(0xd45e0000) /* hlt #0xf000 */
