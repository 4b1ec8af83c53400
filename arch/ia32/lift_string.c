/* The string instructions. A repeated one does a single step and jumps to itself.  */
#include "arch/ia32/lift.h"

enum { FROM_ESI = 1, AT_EDI = 2, COMPARES = 4 };

static void advance(struct gp_ia32_lifting *in, unsigned reg, unsigned size)
{
    struct gp_instruction *ir = in->ir;
    gp_value stride = gp_ir_select(ir, DWORD, gp_ir_get(ir, GP_IA32_DF), gp_ir_constant(ir, -size),
                                   gp_ir_constant(ir, size));
    gp_ia32_set(in, DWORD, reg, gp_ir_binary(ir, GP_IR_ADD, DWORD, gp_ir_get(ir, reg), stride));
}

/* Only this address can have a segment prefix. */
static gp_value source_address(struct gp_ia32_lifting *in)
{
    for (unsigned place = 0; place < in->operand_count; place++)
        if (in->operands[place].type == X86_OP_MEM && in->operands[place].mem.base == X86_REG_ESI)
            return gp_ia32_address(in, &in->operands[place]);
    return gp_ir_unknown(in->ir);
}

static void string(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    struct gp_instruction *ir = in->ir;
    /* Capstone can miss an operand-size prefix that comes before a repeat prefix. */
    unsigned size = *in->opcode & 1 ? in->word_size : 1;
    if (in->repeat)
        gp_ir_guard(ir, gp_ir_get(ir, GP_IA32_ECX));

    gp_value value = form->variant & FROM_ESI ? gp_ir_load(ir, size, source_address(in))
                                              : gp_ir_get(ir, GP_IA32_EAX);
    gp_value again = GP_IR_NONE;
    if (form->variant & COMPARES) {
        gp_value other = gp_ir_load(ir, size, gp_ir_get(ir, GP_IA32_EDI));
        gp_ia32_set_flags(in, gp_ia32_sum_flags(in, GP_IR_SUB, size, value, other));
        again =
            gp_ir_binary(ir, in->repeat == PREFIX_REP ? GP_IR_EQ : GP_IR_NE, size, value, other);
    } else if (form->variant & AT_EDI) {
        gp_ir_store(ir, size, gp_ir_get(ir, GP_IA32_EDI), value);
    } else {
        gp_ia32_set(in, size, GP_IA32_EAX, value);
    }

    if (form->variant & FROM_ESI)
        advance(in, GP_IA32_ESI, size);
    if (form->variant & AT_EDI)
        advance(in, GP_IA32_EDI, size);
    if (in->repeat) {
        gp_value left = gp_ir_with(ir, GP_IR_SUB, DWORD, gp_ir_get(ir, GP_IA32_ECX), 1);
        gp_ia32_set(in, DWORD, GP_IA32_ECX, left);
        gp_ir_jump(ir, GP_FLOW_JUMP, gp_ir_address(ir, ir->pc),
                   again ? gp_ir_select(ir, DWORD, again, left, again) : left);
    }
}

static void set_direction(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_ir_set(in->ir, 1, GP_IA32_DF, gp_ir_constant(in->ir, form->variant));
}

#define IN_ALL_SIZES(stem, variant)                                                                \
    FORM(stem##B, string, variant), FORM(stem##W, string, variant), FORM(stem##D, string, variant)

const struct gp_ia32_form gp_ia32_string_forms[] = {
    IN_ALL_SIZES(MOVS, FROM_ESI | AT_EDI), IN_ALL_SIZES(STOS, AT_EDI),
    IN_ALL_SIZES(LODS, FROM_ESI),          IN_ALL_SIZES(CMPS, FROM_ESI | AT_EDI | COMPARES),
    IN_ALL_SIZES(SCAS, AT_EDI | COMPARES), FORM(CLD, set_direction, 0),
    FORM(STD, set_direction, 1),           {.lift = nullptr},
};
