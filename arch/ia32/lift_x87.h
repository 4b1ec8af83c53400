/* What the parts of the x87's lifter share. It decodes the two opcode bytes itself, since
 * Capstone's versions disagree on the names, operands and sizes. Like Unicorn, it never checks for
 * a stack overflow. */
#pragma once

#include "arch/ia32/lift.h"

enum { EXTENDED = GP_IR_EXTENDED, EXPONENT_MASK = 0x7fff };

/* A variant is a size or a number, with any of these. */
enum {
    NUMBER = 0xff,
    INTEGER = 0x100, /* the operand in memory is one */
    POP = 0x200,
    POP_TWICE = 0x400,
    TRUNCATE = 0x800,
    INTO_OTHER = 0x1000, /* the result goes to st(i) */
};

struct gp_x87 {
    struct gp_ia32_lifting *in;
    struct gp_instruction *ir;
    unsigned reg, other; /* ModRM's fields: an operation, and i of st(i) */
    gp_value address;    /* GP_IR_NONE without a memory operand */
};

/* An opcode byte with a range of ModRM bytes, or of their middle fields for a memory operand. A
 * table of these ends in an empty one. */
struct gp_x87_form {
    uint8_t opcode, first, last;
    unsigned variant;
    void (*lift)(const struct gp_x87 *x, unsigned variant);
};

extern const struct gp_x87_form gp_x87_number_forms[];

/* These take i of st(i), as the stack was before the instruction; -1 is what a push fills. */
gp_value gp_x87_get(const struct gp_x87 *x, int depth);
void gp_x87_set(const struct gp_x87 *x, int depth, gp_value value);
gp_value gp_x87_sign_and_exponent(const struct gp_x87 *x, int depth);
void gp_x87_push(const struct gp_x87 *x, gp_value value);
/* Pops as often as the variant says. */
void gp_x87_pop(const struct gp_x87 *x, unsigned variant);
/* Clears the `changed` bits of the status word, and sets those of `codes`. */
void gp_x87_set_condition_codes(const struct gp_x87 *x, unsigned changed, gp_value codes);
