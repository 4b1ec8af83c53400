/* Branches, exceptions, hints and system registers. */
#include "arch/arm64/lift.h"

enum { BLOCK_SIZE = 64 }; /* that dc zva clears */

static bool jump(struct gp_instruction *ir, enum gp_flow flow, gp_value target, gp_value condition)
{
    if (flow == GP_FLOW_CALL)
        gp_ir_set(ir, DOUBLE, GP_ARM64_LR, gp_ir_address(ir, ir->pc + INSTRUCTION_SIZE));
    gp_ir_jump(ir, flow, target, condition);
    return true;
}

static bool branch(struct gp_instruction *ir, uint32_t word)
{
    return jump(ir, bit(word, 31) ? GP_FLOW_CALL : GP_FLOW_JUMP, relative(ir, word, 0, 26),
                GP_IR_NONE);
}

static bool branch_on_flags(struct gp_instruction *ir, uint32_t word)
{
    return jump(ir, GP_FLOW_JUMP, relative(ir, word, 5, 19),
                gp_arm_condition(ir, GP_ARM64_FLAGS, gp_bits(word, 0, 4)));
}

static gp_value test_zero(struct gp_instruction *ir, uint32_t word, gp_value value)
{
    return gp_ir_with(ir, bit(word, 24) ? GP_IR_NE : GP_IR_EQ, operand_size(word), value, 0);
}

static bool branch_on_zero(struct gp_instruction *ir, uint32_t word)
{
    return jump(ir, GP_FLOW_JUMP, relative(ir, word, 5, 19),
                test_zero(ir, word, get_x(ir, word, RT)));
}

static bool branch_on_bit(struct gp_instruction *ir, uint32_t word)
{
    uint64_t mask = UINT64_C(1) << (bit(word, 31) << 5 | gp_bits(word, 19, 5));
    gp_value tested = gp_ir_with(ir, GP_IR_AND, operand_size(word), get_x(ir, word, RT), mask);
    return jump(ir, GP_FLOW_JUMP, relative(ir, word, 5, 14), test_zero(ir, word, tested));
}

/* The forms that authenticate do no more than the plain ones, as no key is enabled. */
static bool branch_to_register(struct gp_instruction *ir, uint32_t word)
{
    static const enum gp_flow flows[] = {GP_FLOW_JUMP, GP_FLOW_CALL, GP_FLOW_RETURN};
    unsigned kind = gp_bits(word, 21, 2);
    return kind < GP_COUNT(flows) && jump(ir, flows[kind], get_x(ir, word, RN), GP_IR_NONE);
}

static bool authenticated_return(struct gp_instruction *ir, uint32_t)
{
    return jump(ir, GP_FLOW_RETURN, gp_ir_get(ir, GP_ARM64_LR), GP_IR_NONE);
}

static bool system_call(struct gp_instruction *ir, uint32_t)
{
    gp_ir_set(ir, DOUBLE, GP_ARM64_X0, gp_ir_unknown(ir));
    return leave_to_unicorn(ir, GP_FLOW_SYSCALL);
}

static bool trap(struct gp_instruction *ir, uint32_t)
{
    return leave_to_unicorn(ir, GP_FLOW_TRAP);
}

static bool nothing(struct gp_instruction *, uint32_t)
{
    return true;
}

static bool clear_monitor(struct gp_instruction *ir, uint32_t)
{
    gp_ir_set(ir, DOUBLE, GP_ARM64_EXCLUSIVE_ADDRESS, gp_ir_constant(ir, 0));
    return leave_to_unicorn(ir, GP_FLOW_NEXT);
}

static bool zero_block(struct gp_instruction *ir, uint32_t word)
{
    gp_value block = gp_ir_with(ir, GP_IR_AND, DOUBLE, get_x(ir, word, RT), -BLOCK_SIZE);
    gp_value zero = lanes_constant(ir, BYTE, 0);
    for (unsigned offset = 0; offset < BLOCK_SIZE; offset += QUAD)
        gp_ir_store(ir, QUAD, displace(ir, DOUBLE, block, offset), zero);
    return true;
}

/* System registers, by bits 20 to 5 of mrs and msr. */
enum { DCZID_EL0 = 0xd807, NZCV = 0xda10, FPCR = 0xda20, FPSR = 0xda21, TPIDR_EL0 = 0xde82 };

static gp_value system_register(struct gp_instruction *ir, unsigned name)
{
    switch (name) {
    case DCZID_EL0:
        return gp_ir_constant(ir, __builtin_ctz(BLOCK_SIZE / WORD));
    case NZCV:
        return gp_arm_pack_flags(ir, GP_ARM64_FLAGS);
    case FPCR:
        return gp_ir_get(ir, GP_ARM64_FPCR);
    case FPSR:
        return gp_arm_get_sticky(ir, GP_ARM64_FLOAT_STICKY);
    case TPIDR_EL0:
        return gp_ir_get(ir, GP_ARM64_TLS);
    default:
        return gp_ir_unknown(ir);
    }
}

static bool read_system(struct gp_instruction *ir, uint32_t word)
{
    return set_x(ir, DOUBLE, word, RT, system_register(ir, gp_bits(word, 5, 16)));
}

static bool write_system(struct gp_instruction *ir, uint32_t word)
{
    gp_value value = get_x(ir, word, RT);
    switch (gp_bits(word, 5, 16)) {
    case NZCV:
        gp_arm_set_flags(ir, GP_ARM64_FLAGS, gp_arm_unpack_flags(ir, value));
        return true;
    case FPSR:
        gp_arm_set_sticky(ir, GP_ARM64_FLOAT_STICKY, value, GP_NZCV_MASK | GP_ARM_EXCEPTION_FLAGS);
        return true;
    case TPIDR_EL0:
        gp_ir_set(ir, DOUBLE, GP_ARM64_TLS, value);
        return true;
    default:
        return leave_to_unicorn(ir, GP_FLOW_NEXT);
    }
}

const struct gp_arm_encoding gp_arm64_control[] = {
    {0x7c000000, 0x14000000, branch},               /* b, bl */
    {0xff000010, 0x54000000, branch_on_flags},      /* b.cond */
    {0x7e000000, 0x34000000, branch_on_zero},       /* cbz, cbnz */
    {0x7e000000, 0x36000000, branch_on_bit},        /* tbz, tbnz */
    {0xff9ffc1f, 0xd61f0000, branch_to_register},   /* br, blr, ret */
    {0xffdff81f, 0xd61f081f, branch_to_register},   /* braaz, blraaz */
    {0xffdff800, 0xd71f0800, branch_to_register},   /* braa, blraa */
    {0xfffffbff, 0xd65f0bff, authenticated_return}, /* retaa, retab */
    {0xffe0001f, 0xd4000001, system_call},          /* svc */
    {0xffffffff, 0xd45e0000, system_call},          /* hlt 0xf000: semihosting */
    {0xff000000, 0xd4000000, trap},                 /* brk, hlt, hvc, smc */
    {0xffff0000, 0x00000000, trap},                 /* udf */
    {0xffffffdf, 0xd503205f, write_system},         /* wfe, wfi */
    {0xfffff01f, 0xd503201f, nothing},              /* nop, yield, bti, paciasp, autiasp, ... */
    {0xfffff0ff, 0xd503305f, clear_monitor},        /* clrex */
    {0xfffff0df, 0xd503309f, nothing},              /* dsb, dmb */
    {0xffffffe0, 0xd50b7420, zero_block},           /* dc zva */
    {0xffe00000, 0xd5200000, read_system},          /* mrs, sysl */
    {0xffe00000, 0xd5000000, write_system},         /* msr, sys, isb */
    {},
};
