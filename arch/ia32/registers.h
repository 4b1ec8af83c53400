#pragma once

#include "arch/cpu.h"

enum gp_ia32_register {
    GP_IA32_EAX,
    GP_IA32_ECX,
    GP_IA32_EDX,
    GP_IA32_EBX,
    GP_IA32_ESP,
    GP_IA32_EBP,
    GP_IA32_ESI,
    GP_IA32_EDI,
    GP_IA32_EIP_COLUMN, /* DWARF's number for the return address; the slot is unused */

    /* Flags are 0 or 1, but for the two that are rarely read and so are kept unevaluated. */
    GP_IA32_CF,
    GP_IA32_ZF,
    GP_IA32_SF,
    GP_IA32_LESS,   /* SF != OF, which is what branches ask */
    GP_IA32_PARITY, /* a byte; PF is set when it has an even number of ones */
    GP_IA32_ADJUST, /* a byte; AF is its bit 4 */
    GP_IA32_DF,
    GP_IA32_OTHER_FLAGS, /* the rest of EFLAGS, in place */

    GP_IA32_FS, /* selectors; the other segments are flat */
    GP_IA32_GS,
    GP_IA32_FS_BASE, /* follow from the selectors and descriptors; the engine sets them */
    GP_IA32_GS_BASE,
    GP_IA32_TLS_DESCRIPTOR, /* GP_IA32_TLS_COUNT raw GDT entries, from GP_IA32_FIRST_TLS_ENTRY */

    GP_IA32_X87_CONTROL = GP_IA32_TLS_DESCRIPTOR + 3,
    GP_IA32_X87_STATUS, /* without TOP */
    GP_IA32_X87_TOP,
    GP_IA32_X87_IN_USE, /* a bit for each physical register, as FXSAVE has it */
    GP_IA32_MXCSR,      /* without the next */
    GP_IA32_SSE_STICKY,
};

/* The bank holds xmm0-7, then the physical x87 registers, which are also mm0-7. */
enum { GP_IA32_BANK_XMM = 0, GP_IA32_BANK_X87 = 128, GP_IA32_BANK_STRIDE = 16 };

/* The condition codes in the x87's status word. */
enum { GP_X87_C0 = 0x0100, GP_X87_C1 = 0x0200, GP_X87_C2 = 0x0400, GP_X87_C3 = 0x4000 };
enum { GP_X87_CODES = GP_X87_C0 | GP_X87_C1 | GP_X87_C2 | GP_X87_C3 };
enum { GP_X87_TRAP_PENDING = 0x8080 }; /* the error summary and the busy bit */

/* The sticky exception flags, here and in the MXCSR. Nothing raises that for a denormal operand. */
enum { GP_IA32_STICKY_FLAGS = 0x3f, GP_IA32_RAISED_FLAGS = 0x3d };

static inline uint32_t gp_ia32_mxcsr(const struct gp_cpu *cpu)
{
    return cpu->reg[GP_IA32_MXCSR] | cpu->reg[GP_IA32_SSE_STICKY];
}

static inline void gp_ia32_set_mxcsr(struct gp_cpu *cpu, uint32_t mxcsr)
{
    cpu->reg[GP_IA32_MXCSR] = mxcsr & ~GP_IA32_STICKY_FLAGS;
    cpu->reg[GP_IA32_SSE_STICKY] = mxcsr & GP_IA32_STICKY_FLAGS;
}

/* The GDT as a 32-bit Linux kernel lays it out. */
enum {
    GP_IA32_FIRST_TLS_ENTRY = 6,
    GP_IA32_TLS_COUNT = 3,
    GP_IA32_USER_CODE_SELECTOR = 0x73,
    GP_IA32_USER_DATA_SELECTOR = 0x7b,
};
