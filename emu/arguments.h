/* Reads the arguments and the result of a guest function, and sets up a call to one. */
#pragma once

#include "arch/call_abi.h"
#include "emu/memory.h"

struct gp_scalar {
    enum gp_scalar_type type;
    uint64_t bits; /* zero-extended; a float or a double is its bit pattern */
};

/* Between a number and the bit pattern of a float or a double, by its size. */
uint64_t gp_bits_of_real(double value, unsigned size);
double gp_real_of_bits(uint64_t bits, unsigned size);

/* A layout with nothing placed yet, for the function at this address: its file says whether it is
 * soft-float. Code from no ELF file is taken to be hard-float. */
struct gp_call_layout gp_call_layout_for(const struct gp_memory *memory, uint64_t function,
                                         uint64_t cpu_state);

/* Reads an argument from the registers at a function's first instruction, or the result from those
 * after its return. The bank is needed only if the place is GP_IN_BANK or GP_ON_X87_STACK. False if
 * it is on a stack that cannot be read. */
bool gp_read_place(const struct gp_memory *memory, const struct gp_cpu *cpu, struct gp_place place,
                   uint64_t *bits);

/* Changes the registers, and the stack below sp, as a call from `return_address` would. False if
 * that stack cannot be written. */
bool gp_set_up_call(struct gp_memory *memory, struct gp_cpu *cpu, uint64_t function,
                    uint64_t return_address, const struct gp_scalar *arguments, size_t count);

/* Changes the registers at a function's first instruction as its return with this result would.
 * False if the return address is on a stack that cannot be read. */
bool gp_return_from_call(struct gp_memory *memory, struct gp_cpu *cpu, struct gp_place result,
                         uint64_t bits);
