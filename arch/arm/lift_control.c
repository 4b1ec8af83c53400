/* Branches, exceptions, hints and system registers. */
#include "arch/arm/lift.h"

enum { LINKS = 1, EXCHANGES = 2 };

static void jump(const struct gp_arm_step *step, enum gp_flow flow, gp_value target)
{
    struct gp_instruction *ir = step->ir;
    if (step->how & LINKS)
        gp_ir_set(ir, WORD, GP_ARM_LR, gp_ir_address(ir, (uint32_t)(ir->pc + ir->length)));
    gp_ir_jump(ir, step->how & LINKS ? GP_FLOW_CALL : flow, target, GP_IR_NONE);
}

static gp_value label(const struct gp_arm_step *step, unsigned index, bool exchanges)
{
    return gp_ir_address(step->ir,
                         (uint32_t)step->operands[index].imm | (is_thumb(step->ir) != exchanges));
}

static void branch(const struct gp_arm_step *step)
{
    if (step->operands[0].type == ARM_OP_IMM)
        jump(step, GP_FLOW_JUMP, label(step, 0, step->how & EXCHANGES));
    else
        jump(step, operand_register(step, 0) == GP_ARM_LR ? GP_FLOW_RETURN : GP_FLOW_JUMP,
             get_operand(step, 0));
}

static void branch_on_zero(const struct gp_arm_step *step)
{
    gp_ir_jump(step->ir, GP_FLOW_JUMP, label(step, 1, false),
               gp_ir_with(step->ir, step->how, WORD, get_operand(step, 0), 0));
}

/* `how` is the flow. */
static void exception(const struct gp_arm_step *step)
{
    if (step->how == GP_FLOW_SYSCALL)
        gp_arm_set(step->ir, GP_ARM_R0, gp_ir_unknown(step->ir));
    leave_to_unicorn(step->ir, step->how);
}

static void unknown_jump(const struct gp_arm_step *step)
{
    gp_ir_jump(step->ir, step->how, gp_ir_unknown(step->ir), GP_IR_NONE);
}

static void nothing(const struct gp_arm_step *)
{
}

static void clear_monitor(const struct gp_arm_step *step)
{
    gp_ir_set(step->ir, DOUBLE, GP_ARM_EXCLUSIVE_ADDRESS, gp_ir_constant(step->ir, 0));
    leave_to_unicorn(step->ir, GP_FLOW_NEXT);
}

const struct gp_arm_row gp_arm_control_rows[] = {
    {ARM_INS_B, 0, branch},
    {ARM_INS_BL, LINKS, branch},
    {ARM_INS_BX, EXCHANGES, branch},
    {ARM_INS_BLX, LINKS | EXCHANGES, branch},
    {ARM_INS_CBZ, GP_IR_EQ, branch_on_zero},
    {ARM_INS_CBNZ, GP_IR_NE, branch_on_zero},
    {ARM_INS_BXJ, GP_FLOW_JUMP, unknown_jump},
    {ARM_INS_ERET, GP_FLOW_RETURN, unknown_jump},
    {ARM_INS_RFEIA, GP_FLOW_RETURN, unknown_jump},
    {ARM_INS_RFEIB, GP_FLOW_RETURN, unknown_jump},
    {ARM_INS_RFEDA, GP_FLOW_RETURN, unknown_jump},
    {ARM_INS_RFEDB, GP_FLOW_RETURN, unknown_jump},
    {ARM_INS_SVC, GP_FLOW_SYSCALL, exception},
    {ARM_INS_UDF, GP_FLOW_TRAP, exception},
    {ARM_INS_TRAP, GP_FLOW_TRAP, exception},
    {ARM_INS_BKPT, GP_FLOW_TRAP, exception},
    {ARM_INS_HLT, GP_FLOW_TRAP, exception},
    {ARM_INS_HVC, GP_FLOW_TRAP, exception},
    {ARM_INS_SMC, GP_FLOW_TRAP, exception},
    {ARM_INS_PLD, 0, nothing},
    {ARM_INS_PLDW, 0, nothing},
    {ARM_INS_PLI, 0, nothing},
    {ARM_INS_DMB, 0, nothing},
    {ARM_INS_DSB, 0, nothing},
    {ARM_INS_CLREX, 0, clear_monitor},
    {ARM_INS_MRRC, 0xc, gp_arm_lift_unmodelled},
    {ARM_INS_MRC, 0x4, gp_arm_lift_unmodelled},
    {ARM_INS_MSR, 0, gp_arm_lift_unmodelled},
#if CS_API_MAJOR >= 5
    {ARM_INS_BXNS, GP_FLOW_TRAP, exception},
    {ARM_INS_BLXNS, GP_FLOW_TRAP, exception},
#endif
    {},
};

/* ---- From the bits: Capstone's versions name these differently, or want a Cortex-M mode ---- */

static bool hint(struct gp_instruction *ir, uint32_t word)
{
    enum { WAIT_FOR_EVENT = 2, WAIT_FOR_INTERRUPT = 3 };
    unsigned kind = gp_bits(word, ir->length == HALF ? 4 : 0, ir->length == HALF ? 4 : 8);
    return (kind != WAIT_FOR_EVENT && kind != WAIT_FOR_INTERRUPT) ||
           leave_to_unicorn(ir, GP_FLOW_NEXT);
}

static bool if_then(struct gp_instruction *ir, uint32_t word)
{
    ir->next_state = gp_bits(word, 0, 8);
    return true;
}

static bool semihosting(struct gp_instruction *ir, uint32_t)
{
    gp_arm_set(ir, GP_ARM_R0, gp_ir_unknown(ir));
    return leave_to_unicorn(ir, GP_FLOW_SYSCALL);
}

static bool read_special(struct gp_instruction *ir, uint32_t word)
{
    return gp_arm_set(ir, gp_bits(word, 8, 4), gp_ir_unknown(ir));
}

static bool write_special(struct gp_instruction *ir, uint32_t word)
{
    /* Code that writes PSP or CONTROL either stays on its stack, or starts a task that has none of
     * its callers. */
    enum { MSP = 8 };
    if (gp_bits(word, 0, 8) == MSP)
        gp_arm_set(ir, GP_ARM_SP, gp_ir_unknown(ir));
    return leave_to_unicorn(ir, GP_FLOW_NEXT);
}

/* The M7 and M33 have these of ARMv8, which Capstone knows only in a mode that drops others. */
static bool newer_float(struct gp_instruction *ir, uint32_t)
{
    return leave_to_unicorn(ir, GP_FLOW_NEXT);
}

static bool acquire_or_release(struct gp_instruction *ir, uint32_t word)
{
    bool loads = bit(word, 20), is_exclusive = bit(word, 6);
    if (loads || is_exclusive)
        gp_arm_set(ir, gp_bits(word, loads ? 12 : 0, 4), gp_ir_unknown(ir));
    return leave_to_unicorn(ir, GP_FLOW_NEXT);
}

static bool read_thread_pointer(struct gp_instruction *ir, uint32_t word)
{
    unsigned reg = gp_bits(word, 12, 4);
    return reg != PC && gp_arm_set(ir, reg, gp_ir_get(ir, GP_ARM_TLS));
}

const struct gp_arm_encoding gp_arm_a32_system[] = {
    {0xffffff00, 0xe320f000, hint}, /* nop, yield, wfe, wfi, sev */
    {},
};

const struct gp_arm_encoding gp_arm_thumb_system[] = {
    {0xffffff0f, 0x0000bf00, hint},               /* nop, yield, wfe, wfi, sev */
    {0xffffff00, 0xf3af8000, hint},               /* the same, wide */
    {0xffffff00, 0x0000bf00, if_then},            /* it */
    {0xffffffff, 0x0000beab, semihosting},        /* bkpt 0xab */
    {0xffe0f000, 0xf3e08000, read_special},       /* mrs */
    {0xffe0f000, 0xf3808000, write_special},      /* msr */
    {0xff000e10, 0xfe000a00, newer_float},        /* vsel, vmaxnm, vrinta, vcvta, ... */
    {0xffbf0e50, 0xeeb60a40, newer_float},        /* vrintr, vrintz */
    {0xffbf0ed0, 0xeeb70a40, newer_float},        /* vrintx */
    {0xffe00f80, 0xe8c00f80, acquire_or_release}, /* lda, stl, ldaex, stlex */
    {},
};

const struct gp_arm_encoding gp_arm_coprocessor[] = {
    {0x0fff0fff, 0x0e1d0f70, read_thread_pointer}, /* mrc p15, 0, r0, c13, c0, 3 */
    {},
};
