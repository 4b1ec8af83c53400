/* What the files of the arm lifter share. One handler serves an instruction in A32 and in Thumb. */
#pragma once

#include "arch/arm/registers.h"
#include "arch/arm_shared/encoding.h"
#include "arch/arm_shared/lanes.h"
#include "arch/lifter.h"
#include "base/array.h"

extern const struct gp_lifter gp_arm_lifter, gp_cortex_m_lifter;

enum { PC = GP_ARM_PC_COLUMN, SETS_FLAGS_BIT = 20 };

/* An instruction that Capstone has decoded. */
struct gp_arm_step {
    struct gp_instruction *ir;
    const cs_arm *detail;
    const cs_arm_op *operands;
    uint32_t word;   /* in Thumb, the first halfword of two is the upper one */
    unsigned how;    /* from its row */
    bool sets_flags; /* if it is of a kind that has the choice */
};

/* Tables end in an empty row. */
struct gp_arm_row {
    unsigned id; /* Capstone's */
    unsigned how;
    void (*lift)(const struct gp_arm_step *step);
};

extern const struct gp_arm_row gp_arm_data_rows[], gp_arm_multiply_rows[], gp_arm_media_rows[],
    gp_arm_parallel_rows[], gp_arm_memory_rows[], gp_arm_control_rows[];
extern const struct gp_arm_encoding gp_arm_a32_system[], gp_arm_thumb_system[];
/* These take Thumb instructions too, rewritten in A32's encoding. */
extern const struct gp_arm_encoding gp_arm_coprocessor[], gp_arm_float_transfers[],
    gp_arm_float_arithmetic[], gp_arm_vector_moves[];
bool gp_arm_lift_vector(struct gp_instruction *ir, unsigned id, uint32_t word);

static inline bool is_thumb(const struct gp_instruction *ir)
{
    return ir->pc & GP_ARM_THUMB;
}

/* What the instruction reads as pc. */
static inline uint32_t pc_value(const struct gp_instruction *ir)
{
    return is_thumb(ir) ? ir->pc - GP_ARM_THUMB + WORD : ir->pc + DOUBLE;
}

static inline gp_value get_r(struct gp_instruction *ir, unsigned reg)
{
    return reg == PC ? gp_ir_address(ir, pc_value(ir)) : gp_ir_get(ir, reg);
}

/* A base register plus a constant. As a base, pc is rounded down to a word. */
static inline gp_value offset_from(struct gp_instruction *ir, unsigned base, int32_t offset)
{
    if (base == PC)
        return gp_ir_address(ir, (uint32_t)(gp_align_down(pc_value(ir), WORD) + offset));
    return displace(ir, WORD, gp_ir_get(ir, base), offset);
}

/* What is unpredictable is left to Unicorn: writing pc this way, or one register twice. */
bool gp_arm_set(struct gp_instruction *ir, unsigned reg, gp_value value);
/* GP_NO_REGISTER unless Capstone's name is of a general register or pc. */
unsigned gp_arm_register_number(int name);

static inline unsigned operand_register(const struct gp_arm_step *step, unsigned index)
{
    return gp_arm_register_number(step->operands[index].reg);
}

static inline gp_value get_operand(const struct gp_arm_step *step, unsigned index)
{
    return get_r(step->ir, operand_register(step, index));
}

static inline void set_operand(const struct gp_arm_step *step, unsigned index, gp_value value)
{
    gp_arm_set(step->ir, operand_register(step, index), value);
}

/* Applies an operand's shift. Unless it is NULL, `carry` gets the bit shifted out, if any. */
gp_value gp_arm_shift(struct gp_instruction *ir, gp_value value, const cs_arm_op *operand,
                      gp_value *carry);

static inline gp_value shifted_last_operand(const struct gp_arm_step *step)
{
    unsigned last = step->detail->op_count - 1;
    return gp_arm_shift(step->ir, get_operand(step, last), &step->operands[last], nullptr);
}

/* Of an instruction that has been lifted. */
bool gp_arm_is_unpredictable(const struct gp_instruction *ir, uint32_t word);
/* `how` has a bit for each operand that the instruction writes. */
void gp_arm_lift_unmodelled(const struct gp_arm_step *step);
/* Sets the sticky Q flag if the condition is 1. */
void gp_arm_note_saturation(struct gp_instruction *ir, gp_value condition);

/* ---- Floating-point and vector registers, by their places in the bank ---------------------- */

enum { FLOAT_REGISTER_COUNT = 32 };

static inline unsigned float_size(uint32_t word)
{
    return bit(word, 8) ? DOUBLE : WORD;
}

/* A register's number has four bits in one place, and a fifth: the lowest of a single's. */
static inline unsigned place_at(uint32_t word, unsigned size, unsigned four, unsigned fifth)
{
    return gp_bits(word, four, 4) * DOUBLE + bit(word, fifth) * (size == WORD ? WORD : 16 * DOUBLE);
}

static inline unsigned place_d(uint32_t word, unsigned size)
{
    return place_at(word, size, 12, 22);
}

static inline unsigned place_n(uint32_t word, unsigned size)
{
    return place_at(word, size, 16, 7);
}

static inline unsigned place_m(uint32_t word, unsigned size)
{
    return place_at(word, size, 0, 5);
}

/* By the Q bit. */
static inline unsigned vector_size(uint32_t word)
{
    return bit(word, 6) ? QUAD : DOUBLE;
}

static inline gp_value get_vector(struct gp_instruction *ir, unsigned size, unsigned place)
{
    return as_vector(ir, size, gp_ir_get_bank(ir, size, gp_align_down(place, size)));
}

/* The low `size` bytes of a vector. */
static inline void set_vector(struct gp_instruction *ir, unsigned size, unsigned place,
                              gp_value value)
{
    gp_ir_set_bank(ir, size, gp_align_down(place, size), low_part(ir, size, value));
}
