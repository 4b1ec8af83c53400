/* Floating-point and vector arithmetic. Each ISA describes an instruction as a base operation with
 * traits, reads its registers, and writes the result. */
#pragma once

#include "arch/arm_shared/integer.h"

enum gp_arm_base {
    OP_NONE,
    /* Of n alone. */
    OP_MOVE,
    OP_NOT,
    OP_NEGATE,
    OP_ABSOLUTE,
    OP_COUNT_ONES,
    OP_LEADING_ZEROS,
    OP_REVERSE, /* the lanes in each group of `amount` bytes */
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_SQUARE_ROOT,
    OP_ROUND,
    OP_TO_INTEGER, /* in these two, the integer has `amount` bits of fraction */
    OP_FROM_INTEGER,
    /* Of n and m. */
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_MULTIPLY_FRACTIONS,
    OP_DIVIDE,
    OP_DIFFERENCE,
    OP_MAXIMUM,
    OP_MINIMUM,
    OP_EQUAL,
    OP_GREATER,
    OP_AT_LEAST,
    OP_TEST,
    OP_SHIFT_BY_LANE,
    OP_LOGIC, /* `amount` is the U and size fields, which both ISAs use alike */
    OP_ZIP,   /* in these three, `amount` is 0 for the first result and 1 for the second */
    OP_UNZIP,
    OP_TRANSPOSE,
};

/* A form is a base operation with any of these. */
enum {
    OP_BASE = 0xff,
    UNSIGNED = 1 << 8,
    FLOAT = 1 << 9,
    SWAPPED = 1 << 10,
    ACCUMULATES = 1 << 11, /* adds d */
    NEGATES = 1 << 12,     /* the result, before it accumulates */
    NEGATES_D = 1 << 13,
    FUSED = 1 << 14,
    LONG = 1 << 15,   /* the result's lanes are twice as wide as n's and m's */
    WIDE = 1 << 16,   /* the result's and n's are twice as wide as m's */
    NARROW = 1 << 17, /* n's and m's are twice as wide as the result's */
    PAIRWISE = 1 << 18,
    ACROSS = 1 << 19, /* all the lanes of n, to one */
    HALVES = 1 << 20, /* the result, or with NARROW takes its upper half */
    ROUNDS = 1 << 21,
    SATURATES = 1 << 22,
    TO_UNSIGNED = 1 << 23, /* saturates a signed number to an unsigned one */
    INSERTS = 1 << 24,     /* a shift keeps the bits of d that it does not reach */
    SIGNALS_INEXACT = 1 << 25,
    ROUNDING_BIT = 26, /* an enum gp_ir_rounding starts here */
    TO_NEAREST = GP_ROUND_NEAREST << ROUNDING_BIT,
    DOWNWARDS = GP_ROUND_DOWN << ROUNDING_BIT,
    UPWARDS = GP_ROUND_UP << ROUNDING_BIT,
    TO_ZERO = GP_ROUND_ZERO << ROUNDING_BIT,
    TIES_AWAY = GP_ROUND_AWAY << ROUNDING_BIT,
};

struct gp_arm_operation {
    struct gp_instruction *ir;
    unsigned form;
    unsigned lane; /* its size; the smaller, where there are two */
    unsigned
        size;   /* of the vectors' part in use; with LONG, WIDE or NARROW, of the smaller lanes */
    bool upper; /* the smaller lanes are in the upper half */
    unsigned amount;
    unsigned integer_size; /* in conversions, if it is not the lane's */
    unsigned saturated;    /* the slot of gp_cpu.reg that notes saturation, or 0 for none */
    gp_value d, n, m;
};

/* The bits of FPSR, which FPSCR has in the same places. */
enum { GP_ARM_SATURATED_BIT = 27, GP_ARM_EXCEPTION_FLAGS = 0x9f };
#define GP_ARM_FLOAT_STATUS (GP_NZCV_MASK | 1 << GP_ARM_SATURATED_BIT | GP_ARM_EXCEPTION_FLAGS)

/* ---- Scalars ------------------------------------------------------------------------------- */

/* Translated code rounds to nearest and keeps subnormals: any other mode is left to Unicorn. */
static inline void require_plain_mode(struct gp_instruction *ir, unsigned control)
{
    gp_ir_defer(ir, gp_ir_get(ir, control));
}

gp_value gp_arm_float(const struct gp_arm_operation *operation);
struct gp_arm_flags gp_arm_compare_floats(struct gp_instruction *ir, unsigned size, gp_value a,
                                          gp_value b);
uint64_t gp_arm_float_immediate(unsigned size, unsigned eight_bits);
/* gp_float_flag bits, in their places among the sticky flags. */
uint64_t gp_arm_sticky_flags(unsigned flags);

/* The slot `sticky`, and the flag for saturation from the slot after it. */
gp_value gp_arm_get_sticky(struct gp_instruction *ir, unsigned sticky);
void gp_arm_set_sticky(struct gp_instruction *ir, unsigned sticky, gp_value word, uint32_t mask);

/* ---- Vectors ------------------------------------------------------------------------------- */

/* Only the lanes in use have a meaning, in operands and results. */
gp_value gp_arm_vector(struct gp_arm_operation operation);

/* Of the one-register forms with a constant; d is used by orr and bic. */
gp_value gp_arm_vector_immediate(struct gp_instruction *ir, bool op, unsigned cmode,
                                 unsigned eight_bits, gp_value d);
/* `size` bytes of n and then m, from an offset. */
gp_value gp_arm_extract_bytes(struct gp_instruction *ir, unsigned size, gp_value n, gp_value m,
                              unsigned offset);
/* An index past the table's size gives the byte of `otherwise`, or zero if there is none. Any
 * part of the last vector that is past that size holds zeros. */
gp_value gp_arm_look_up(struct gp_instruction *ir, const gp_value *table, unsigned size,
                        gp_value indexes, gp_value otherwise);

/* Loads and stores of structures, with each member in a register of its own. */
struct gp_arm_structures {
    bool load;
    unsigned members, lane;
    unsigned size;                    /* of each register; 0 if it moves one structure */
    enum { EVERY_LANE = QUAD } index; /* the lane of that one */
    gp_value registers[4];
};

/* Updates the registers, if it loads. Returns how many bytes it moved. */
unsigned gp_arm_move_structures(struct gp_instruction *ir, struct gp_arm_structures *structures,
                                unsigned address_size, gp_value address);
