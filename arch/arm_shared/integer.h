/* Integer operations and condition flags, as arm and arm64 both have them. */
#pragma once

#include "arch/ir.h"
#include "arch/nzcv.h"
#include "base/bytes.h"

/* Sizes in bytes, by the architecture's names for them. */
enum { BYTE = 1, HALF = 2, WORD = 4, DOUBLE = 8, QUAD = GP_IR_VECTOR_SIZE };

enum { GP_ARM_ALWAYS = 14 }; /* the condition code */

static inline bool bit(uint32_t word, unsigned place)
{
    return word >> place & 1;
}

static inline gp_value invert(struct gp_instruction *ir, unsigned size, gp_value a)
{
    return gp_ir_with(ir, GP_IR_XOR, size, a, UINT64_MAX);
}

static inline gp_value negate(struct gp_instruction *ir, unsigned size, gp_value a)
{
    return gp_ir_binary(ir, GP_IR_SUB, size, gp_ir_constant(ir, 0), a);
}

static inline gp_value displace(struct gp_instruction *ir, unsigned size, gp_value a, int64_t by)
{
    return by < 0 ? gp_ir_with(ir, GP_IR_SUB, size, a, -by)
                  : gp_ir_with(ir, GP_IR_ADD, size, a, by);
}

/* The low `from` bytes of a, extended to size. */
gp_value gp_arm_extend(struct gp_instruction *ir, unsigned size, gp_value a, unsigned from,
                       bool is_signed);
gp_value gp_arm_extract_field(struct gp_instruction *ir, unsigned size, gp_value a, unsigned lowest,
                              unsigned count, bool is_signed);
/* `into`, with a field replaced by the low bits of a. */
gp_value gp_arm_insert_field(struct gp_instruction *ir, unsigned size, gp_value into, gp_value a,
                             unsigned lowest, unsigned count);
/* The bits of the word `ones` where the mask has ones, and of `zeros` elsewhere. */
gp_value gp_arm_merge(struct gp_instruction *ir, gp_value mask, gp_value ones, gp_value zeros);
/* Swaps each two neighbouring groups of that many bits. */
gp_value gp_arm_swap_groups(struct gp_instruction *ir, unsigned size, gp_value a, unsigned bits);
gp_value gp_arm_reverse_bits(struct gp_instruction *ir, unsigned size, gp_value a);
gp_value gp_arm_divide(struct gp_instruction *ir, unsigned size, gp_value a, gp_value b,
                       bool is_signed);
void gp_arm_defer_if_misaligned(struct gp_instruction *ir, gp_value address, unsigned size);

/* ---- Flags ------------------------------------------------------------------------------------
 */

struct gp_arm_flags {
    gp_value of[GP_FLAG_LESS + 1]; /* GP_IR_NONE leaves one as it is, or V for LESS */
};

/* 0 or 1. */
gp_value gp_arm_condition(struct gp_instruction *ir, struct gp_nzcv nzcv, unsigned code);
void gp_arm_set_flags(struct gp_instruction *ir, struct gp_nzcv nzcv, struct gp_arm_flags flags);
/* To and from bits 31 to 28 of a word. */
gp_value gp_arm_pack_flags(struct gp_instruction *ir, struct gp_nzcv nzcv);
struct gp_arm_flags gp_arm_unpack_flags(struct gp_instruction *ir, gp_value word);
/* N and Z alone. */
struct gp_arm_flags gp_arm_result_flags(struct gp_instruction *ir, unsigned size, gp_value result);

/* a + b or a - b; with a carry, a + b + carry or a + ~b + carry. Flags may be NULL. */
gp_value gp_arm_add(struct gp_instruction *ir, unsigned size, gp_value a, gp_value b, bool subtract,
                    gp_value carry, struct gp_arm_flags *flags);

/* ---- Exclusive access: `monitor` is the slot of the address, which the values follow ------- */

void gp_arm_open_monitor(struct gp_instruction *ir, unsigned monitor, gp_value address,
                         unsigned size, unsigned count, gp_value *loaded);
/* Always succeeds: a store that would fail is deferred. */
void gp_arm_store_exclusive(struct gp_instruction *ir, unsigned monitor, gp_value address,
                            unsigned size, unsigned count, const gp_value *values);
