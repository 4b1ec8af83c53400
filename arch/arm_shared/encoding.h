/* Decoding from the bits, for the classes where Capstone's aliases or holes hide the operands. */
#pragma once

#include "arch/ir.h"

#include <stddef.h>

/* Tables end in an empty row, and the first row that matches decides. */
struct gp_arm_encoding {
    uint32_t mask, match;
    bool (*lift)(struct gp_instruction *ir, uint32_t word); /* false for a reserved form */
};

/* Drops the operations of an attempt that was given up. */
static inline void start_again(struct gp_instruction *ir)
{
    ir->op_count = 1;
    ir->opaque = ir->conditional = ir->direct = false;
    ir->flow = GP_FLOW_NEXT;
}

static inline bool lift_encoding(struct gp_instruction *ir, const struct gp_arm_encoding *table,
                                 uint32_t word)
{
    for (; table->lift; table++)
        if ((word & table->mask) == table->match)
            return table->lift(ir, word);
    return false;
}

/* For what only Unicorn can do, and writes no general register. */
static inline bool leave_to_unicorn(struct gp_instruction *ir, enum gp_flow flow)
{
    gp_ir_unknown(ir);
    ir->flow = flow;
    return true;
}
