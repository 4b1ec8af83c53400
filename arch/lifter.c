#include "arch/lifter.h"

#include <string.h>

void gp_lift(struct gp_decoder *decoder, uint64_t pc, unsigned state, const uint8_t *bytes,
             size_t available, struct gp_instruction *ir)
{
    const struct gp_arch *arch = gp_decoder_arch(decoder);
    memset(ir, 0, offsetof(struct gp_instruction, ops[1]));
    ir->pc = pc;
    ir->state = ir->next_state = state;
    ir->op_count = 1;
    ir->length = arch->length(decoder, pc, bytes, available);
    if (ir->length <= available && arch->lifter) {
        arch->lifter->lift(decoder, bytes, ir);
    } else {
        ir->undecoded = true;
        ir->flow = GP_FLOW_TRAP;
    }
    ir->opaque |= ir->undecoded;
}
