/* Jumps, calls, returns and software interrupts. */
#include "arch/ia32/lift.h"

enum { ALWAYS = 0x10, LINUX_SYSCALL_VECTOR = 0x80 };

static gp_value next_address(struct gp_ia32_lifting *in)
{
    return gp_ir_address(in->ir, (uint32_t)(in->ir->pc + in->ir->length));
}

/* An operand-size prefix cuts the target to 16 bits, which no program wants. */
static gp_value target(struct gp_ia32_lifting *in)
{
    if (in->word_size != DWORD)
        return gp_ir_unknown(in->ir);
    if (in->operands[0].type == X86_OP_IMM)
        return gp_ir_address(in->ir, (uint32_t)in->operands[0].imm);
    return gp_ia32_read(in, 0);
}

static void jump(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value condition =
        form->variant == ALWAYS ? GP_IR_NONE : gp_ia32_condition(in, form->variant);
    gp_ir_jump(in->ir, GP_FLOW_JUMP, target(in), condition);
}

static void jump_if_count_is_zero(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value zero = gp_ir_with(in->ir, GP_IR_EQ, form->variant, gp_ir_get(in->ir, GP_IA32_ECX), 0);
    gp_ir_jump(in->ir, GP_FLOW_JUMP, target(in), zero);
}

static void loop(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    struct gp_instruction *ir = in->ir;
    unsigned size = in->short_addresses ? 2 : DWORD;
    gp_value count = gp_ir_with(ir, GP_IR_SUB, size, gp_ir_get(ir, GP_IA32_ECX), 1);
    gp_value again = gp_ir_with(ir, GP_IR_NE, size, count, 0);
    if (form->variant != ALWAYS)
        again = gp_ir_binary(ir, GP_IR_AND, 1, again, gp_ia32_condition(in, form->variant));
    gp_ia32_set(in, size, GP_IA32_ECX, count);
    gp_ir_jump(ir, GP_FLOW_JUMP, target(in), again);
}

static void call(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value callee = target(in);
    gp_ia32_push(in, next_address(in));
    gp_ir_jump(in->ir, form->variant, callee, GP_IR_NONE);
}

/* The variant counts the words above the return address, which make it a far return. */
static void return_to_caller(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    unsigned arguments = in->operand_count ? (uint16_t)in->operands[0].imm : 0;
    gp_value address = gp_ia32_pop(in, form->variant * in->word_size + arguments);
    if (form->variant || in->word_size != DWORD)
        gp_ir_unknown(in->ir);
    gp_ir_jump(in->ir, GP_FLOW_RETURN, address, GP_IR_NONE);
}

static void far_transfer(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    if (form->variant == GP_FLOW_CALL) {
        gp_ia32_push(in, gp_ir_unknown(in->ir));
        gp_ia32_push(in, next_address(in));
    }
    gp_ir_jump(in->ir, form->variant, gp_ir_unknown(in->ir), GP_IR_NONE);
}

static void enter_kernel(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value unknown = gp_ir_unknown(in->ir);
    bool is_other_vector = form->id == X86_INS_INT && in->opcode[1] != LINUX_SYSCALL_VECTOR;
    in->ir->flow = is_other_vector ? GP_FLOW_TRAP : form->variant;
    if (in->ir->flow == GP_FLOW_SYSCALL)
        gp_ia32_set(in, DWORD, GP_IA32_EAX, unknown);
}

const struct gp_ia32_form gp_ia32_control_forms[] = {
    FORM(CALL, call, GP_FLOW_CALL),
    FORM(RET, return_to_caller, 0),
    FORM(JMP, jump, ALWAYS),
    CONDITIONAL_FORMS(J, jump),
    FORM(JECXZ, jump_if_count_is_zero, DWORD),
    FORM(JCXZ, jump_if_count_is_zero, 2),
    FORM(LOOP, loop, ALWAYS),
    FORM(LOOPE, loop, IF_EQUAL),
    FORM(LOOPNE, loop, IF_EQUAL + 1),
    FORM(LCALL, far_transfer, GP_FLOW_CALL),
    FORM(LJMP, far_transfer, GP_FLOW_JUMP),
    FORM(RETF, return_to_caller, 1),
    FORM(IRET, return_to_caller, 2),
    FORM(IRETD, return_to_caller, 2),
    FORM(INT, enter_kernel, GP_FLOW_SYSCALL),
    FORM(SYSENTER, enter_kernel, GP_FLOW_TRAP),
    FORM(SYSCALL, enter_kernel, GP_FLOW_TRAP),
    FORM(INT1, enter_kernel, GP_FLOW_TRAP),
    FORM(INT3, enter_kernel, GP_FLOW_TRAP),
    FORM(HLT, enter_kernel, GP_FLOW_TRAP),
    FORM(UD0, enter_kernel, GP_FLOW_TRAP),
    FORM(UD2, enter_kernel, GP_FLOW_TRAP),
    {.lift = nullptr},
};
