/* A guest thread's registers, in one shape for every ISA and engine. Each ISA's registers.h says
 * what the slots hold. Generated code includes this file too. */
#pragma once

#include <stdint.h>

enum { GP_REGISTER_COUNT = 48, GP_BANK_SIZE = 512, GP_NO_REGISTER = 0xff };

struct gp_cpu {
    /* The general registers come first, by their DWARF numbers, zero-extended. */
    uint64_t reg[GP_REGISTER_COUNT];
    /* A code address: its bits in gp_arch.mode_mask choose the instruction set (Thumb). */
    uint64_t pc;
    /* What else decides how the next instruction decodes, such as Thumb's IT state. */
    uint64_t state;
    /* Floating-point and vector registers, little-endian on every target. */
    alignas(16) uint8_t bank[GP_BANK_SIZE];
};

/* Moving registers in and out of an engine costs time, so callers name the parts they need. */
enum gp_cpu_parts {
    GP_CPU_GENERAL = 1, /* general registers and pc */
    GP_CPU_STATUS = 2,  /* flags, state, thread pointer and the rest that is not floating point */
    GP_CPU_FLOAT = 4,   /* the bank, with its control and status registers */
    GP_CPU_ALL = 7,
};
