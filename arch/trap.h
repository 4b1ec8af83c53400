/* Why a guest could not go on by itself. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum gp_access {
    GP_READ = 1,
    GP_WRITE = 2,
    GP_EXECUTE = 4
}; /* the values of PROT_READ and so on */

enum gp_trap_kind {
    GP_TRAP_NONE,
    /* These two have executed and counted: pc is past the instruction. */
    GP_TRAP_SYSCALL,
    GP_TRAP_WAIT, /* wait for an interrupt */
    /* The rest have not: pc is at the instruction, or at its branch if it is in a delay slot. */
    GP_TRAP_UNMAPPED,
    GP_TRAP_PROTECTED,
    GP_TRAP_PAST_END_OF_FILE,
    GP_TRAP_MISALIGNED,
    GP_TRAP_ILLEGAL,
    GP_TRAP_PRIVILEGED, /* only where the CPU tells it from illegal */
    GP_TRAP_BREAKPOINT,
    GP_TRAP_DIVIDE,
    GP_TRAP_OVERFLOW,
    GP_TRAP_FLOAT,
};

struct gp_trap {
    enum gp_trap_kind kind;
    uint64_t instruction;  /* where the instruction is, without mode bits */
    uint64_t address;      /* unmapped, protected, past end of file: the address it touched */
    enum gp_access access; /* and how */
    uint32_t number;       /* the CPU's own exception number, if it raised one */
};

/* For gp_outcome.fault. */
void gp_describe_trap(const struct gp_trap *trap, char *text, size_t capacity);

/* In the host's numbering. */
struct gp_trap_signal {
    int signal, code;
    uint64_t address;
};

/* What Linux sends for a trap, unless the ISA says otherwise. */
struct gp_trap_signal gp_usual_signal(const struct gp_trap *trap);
