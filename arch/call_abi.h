/* Where a C function's scalar arguments and result are. emu/arguments.h reads and writes them. */
#pragma once

#include "arch/arch.h"

enum gp_scalar_type {
    GP_SCALAR_INT32,
    GP_SCALAR_INT64,
    GP_SCALAR_WORD, /* a pointer or a long */
    GP_SCALAR_FLOAT,
    GP_SCALAR_DOUBLE,
};

struct gp_place {
    enum { GP_IN_REGISTERS, GP_IN_BANK, GP_ON_STACK, GP_ON_X87_STACK } kind;
    uint8_t size;
    uint8_t registers[2]; /* the second only if size is two words; in the order of memory */
    uint32_t offset;      /* in the bank, or from sp at the function's first instruction */
};

/* The arguments placed so far. Set the first four fields, and leave the rest zero. */
struct gp_call_layout {
    const struct gp_arch *arch;
    bool soft_float;    /* floating-point values go where integers do */
    uint64_t cpu_state; /* gp_cpu.state, on which the bank's layout may depend */
    bool is_variadic;
    unsigned registers_used;
    unsigned stack_used;
    unsigned count, float_count; /* of arguments, and of those that are in the bank */
    uint32_t float_marks;        /* for the ISA's own use */
};

enum { GP_FLOAT_ABI_BYTES = 8 };

struct gp_call_abi {
    uint8_t first_argument, argument_count; /* consecutive registers */
    uint8_t results[2];
    uint8_t home_area;       /* bytes that the caller leaves free below the stack arguments */
    uint8_t stack_alignment; /* of sp before a call */
    bool aligned_pairs;      /* two words start at an even register or stack slot */
    uint8_t callee_register; /* must hold the function's own address, or GP_NO_REGISTER */

    /* Gives the next argument an offset in the bank, or returns false. NULL if none goes there. */
    bool (*place_float)(struct gp_call_layout *layout, unsigned size, uint32_t *offset);
    bool floats_shadow_integers; /* an argument in the bank also uses up its integer registers */
    bool floats_spill_to_stack;  /* one that is not in the bank skips the integer registers */
    bool variadic_arguments_soft, variadic_result_soft; /* as if the function were soft-float */
    /* NULL where a floating-point result is at the start of the bank. */
    double (*x87_result)(const struct gp_cpu *cpu);
    void (*push_x87_result)(struct gp_cpu *cpu, double value);

    /* By a code address's mode bits: what stands at the entry of a function that the host serves.
     */
    struct gp_breakpoint {
        uint8_t size;
        uint32_t instruction;
    } breakpoints[2];
    /* Where calls from the host return to, if the very top of the address space will not do. */
    uint32_t host_return_address;

    /* Whether a file is built for soft float, from its e_flags and the start of its segment of type
     * float_segment (zeros if it has none). NULL if none is. */
    bool (*is_soft_float)(uint32_t elf_flags, const uint8_t segment[GP_FLOAT_ABI_BYTES]);
    uint32_t float_segment;
};

struct gp_place gp_place_argument(struct gp_call_layout *layout, enum gp_scalar_type type);
struct gp_place gp_place_result(const struct gp_call_layout *layout, enum gp_scalar_type type);

/* How far a call instruction moves sp. */
static inline unsigned gp_call_push_size(const struct gp_arch *arch)
{
    return arch->lr == GP_NO_REGISTER ? arch->word_size : 0;
}
