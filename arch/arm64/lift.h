/* What the files of the arm64 lifter share. */
#pragma once

#include "arch/arm64/registers.h"
#include "arch/arm_shared/encoding.h"
#include "arch/arm_shared/lanes.h"
#include "arch/lifter.h"
#include "base/array.h"

extern const struct gp_lifter gp_arm64_lifter;
extern const struct gp_arm_encoding gp_arm64_integer[], gp_arm64_control[], gp_arm64_memory[],
    gp_arm64_atomics[], gp_arm64_float[], gp_arm64_vector_moves[], gp_arm64_hashes[],
    gp_arm64_polynomials[];

/* The fields that name registers. In each, 31 is sp or zero, by the instruction. */
enum { RD = 0, RT = 0, RN = 5, RA = 10, RT2 = 10, RM = 16, RS = 16 };
enum { ZERO_REGISTER = 31, REGISTER_COUNT = 32, INSTRUCTION_SIZE = 4 };

static inline unsigned register_at(uint32_t word, unsigned field)
{
    return gp_bits(word, field, 5);
}

/* By the sf bit. */
static inline unsigned operand_size(uint32_t word)
{
    return bit(word, 31) ? DOUBLE : WORD;
}

static inline gp_value get_x_or_sp(struct gp_instruction *ir, uint32_t word, unsigned field)
{
    return gp_ir_get(ir, register_at(word, field));
}

static inline gp_value get_x(struct gp_instruction *ir, uint32_t word, unsigned field)
{
    return register_at(word, field) == ZERO_REGISTER ? gp_ir_constant(ir, 0)
                                                     : get_x_or_sp(ir, word, field);
}

static inline bool set_x(struct gp_instruction *ir, unsigned size, uint32_t word, unsigned field,
                         gp_value value)
{
    if (register_at(word, field) != ZERO_REGISTER)
        gp_ir_set(ir, size, register_at(word, field), value);
    return true;
}

static inline gp_value get_v(struct gp_instruction *ir, unsigned size, unsigned reg)
{
    return gp_ir_get_bank(ir, size, reg * GP_ARM64_BANK_STRIDE);
}

/* Writing a scalar clears the rest of the register. */
static inline bool set_v(struct gp_instruction *ir, unsigned size, unsigned reg, gp_value value)
{
    gp_ir_set_bank(ir, QUAD, reg * GP_ARM64_BANK_STRIDE, as_vector(ir, size, value));
    return true;
}

/* The low `size` bytes of a vector. */
static inline bool set_vector(struct gp_instruction *ir, unsigned size, unsigned reg,
                              gp_value value)
{
    return set_v(ir, size, reg, low_part(ir, size, value));
}

/* By the Q bit. */
static inline unsigned vector_size(uint32_t word)
{
    return bit(word, 30) ? QUAD : DOUBLE;
}

static inline gp_value get_element(struct gp_instruction *ir, unsigned lane, unsigned reg,
                                   unsigned index)
{
    return gp_ir_get_bank(ir, lane, reg * GP_ARM64_BANK_STRIDE + index * lane);
}

/* The address that a field of the instruction gives as a count of instructions from it. */
static inline gp_value relative(struct gp_instruction *ir, uint32_t word, unsigned lowest,
                                unsigned count)
{
    int64_t offset = gp_sign_extend(gp_bits(word, lowest, count), count);
    return gp_ir_address(ir, ir->pc + offset * INSTRUCTION_SIZE);
}

/* Rm, extended as bits 15 to 13 say and shifted left. */
gp_value gp_arm64_extended_register(struct gp_instruction *ir, unsigned size, uint32_t word,
                                    unsigned shift);
/* Sets the flags if the condition holds, and otherwise to the instruction's low four bits. */
bool gp_arm64_set_flags_if(struct gp_instruction *ir, uint32_t word, struct gp_arm_flags flags);
/* Vector arithmetic, by Capstone's name for it. */
bool gp_arm64_lift_vector(struct gp_instruction *ir, unsigned id, uint32_t word);
unsigned gp_arm64_vector_form(unsigned id);
