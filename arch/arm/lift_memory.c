/* Loads and stores of general registers. */
#include "arch/arm/lift.h"

#include <stdlib.h>

/* `how` is a size in bytes, with these. */
enum {
    SIZE = 0xf,
    LOADS = 0x10,
    SIGNED = 0x20,
    DESCENDS = 0x40,
    STEPS_FIRST = 0x80,
    ON_STACK = 0x100, /* the base is sp and is not among the operands */
    NEWER = 0x200,    /* than the CPU may be */
};

/* From the bits, as Capstone loses the sign in ldrht and the like. */
static bool subtracts_in_a32(const struct gp_arm_step *step)
{
    return !is_thumb(step->ir) && !bit(step->word, 23);
}

static gp_value add_index(const struct gp_arm_step *step, unsigned base, int index,
                          const cs_arm_op *how)
{
    struct gp_instruction *ir = step->ir;
    gp_value offset = gp_arm_shift(ir, get_r(ir, gp_arm_register_number(index)), how, nullptr);
    return gp_ir_binary(ir, subtracts_in_a32(step) ? GP_IR_SUB : GP_IR_ADD, WORD, get_r(ir, base),
                        offset);
}

static unsigned base_of(const struct gp_arm_step *step, unsigned index)
{
    return gp_arm_register_number(step->operands[index].mem.base);
}

/* The address of a memory operand, `further` bytes on. */
static gp_value address_of(const struct gp_arm_step *step, unsigned index, unsigned further)
{
    const cs_arm_op *operand = &step->operands[index];
    unsigned base = base_of(step, index);
    if (!operand->mem.index)
        return offset_from(step->ir, base, operand->mem.disp + (int)further);
    gp_value address = add_index(step, base, operand->mem.index, operand);
    return further ? displace(step->ir, WORD, address, further) : address;
}

static void write_back(const struct gp_arm_step *step, unsigned index)
{
    const cs_arm_op *after = &step->operands[index + 1];
    unsigned base = base_of(step, index);
    if (index + 1 == step->detail->op_count) {
        if (step->detail->writeback)
            gp_arm_set(step->ir, base, address_of(step, index, 0));
    } else if (after->type == ARM_OP_REG) {
        gp_arm_set(step->ir, base, add_index(step, base, after->reg, after));
    } else {

        gp_arm_set(
            step->ir, base,
            offset_from(step->ir, base, subtracts_in_a32(step) ? -abs(after->imm) : after->imm));
    }
}

static void set_loaded(struct gp_instruction *ir, unsigned reg, gp_value value, bool returns)
{
    if (reg == PC)
        gp_ir_jump(ir, returns ? GP_FLOW_RETURN : GP_FLOW_JUMP, value, GP_IR_NONE);
    else
        gp_arm_set(ir, reg, value);
}

static void single(const struct gp_arm_step *step)
{
    struct gp_instruction *ir = step->ir;
    unsigned size = step->how & SIZE, reg = operand_register(step, 0);
    gp_value address = address_of(step, 1, 0);
    if (step->how & NEWER || (reg == PC && size != WORD))
        gp_ir_unknown(ir);
    write_back(step, 1);
    if (!(step->how & LOADS)) {
        gp_ir_store(ir, size, address, get_r(ir, reg));
        return;
    }
    gp_value value = gp_ir_load(ir, size, address);
    if (step->how & SIGNED)
        value = gp_ir_sign_extend(ir, WORD, value, size);
    set_loaded(ir, reg, value, base_of(step, 1) == GP_ARM_SP);
}

/* A32 takes only an even register and the next. */
static void check_pair(const struct gp_arm_step *step, unsigned field)
{
    if (!is_thumb(step->ir) && bit(step->word, field))
        gp_ir_unknown(step->ir);
}

static void pair(const struct gp_arm_step *step)
{
    check_pair(step, 12);
    for (unsigned i = 0; i < 2; i++) {
        gp_value address = address_of(step, 2, i * WORD);
        if (step->how & LOADS)
            set_operand(step, i, gp_ir_load(step->ir, WORD, address));
        else
            gp_ir_store(step->ir, WORD, address, get_operand(step, i));
    }
    write_back(step, 2);
}

static void multiple(const struct gp_arm_step *step)
{
    struct gp_instruction *ir = step->ir;
    bool on_stack = step->how & ON_STACK, descends = step->how & DESCENDS;
    unsigned base = on_stack ? GP_ARM_SP : operand_register(step, 0), first = !on_stack;
    int span = (int)(step->detail->op_count - first) * WORD;
    int offset = (descends ? -span : 0) + (descends == !(step->how & STEPS_FIRST) ? WORD : 0);
    if (base == PC || step->detail->usermode)
        gp_ir_unknown(ir);
    if (on_stack || step->detail->writeback)
        gp_arm_set(ir, base, offset_from(ir, base, descends ? -span : span));
    for (unsigned i = first; i < step->detail->op_count; i++, offset += WORD) {
        gp_value address = offset_from(ir, base, offset);
        if (step->how & LOADS)
            set_loaded(ir, operand_register(step, i), gp_ir_load(ir, WORD, address),
                       base == GP_ARM_SP || base == GP_ARM_FP);
        else
            gp_ir_store(ir, WORD, address, get_operand(step, i));
    }
}

/* Most uses of pc are unpredictable in an exclusive access, and so is a status in a source. */
static void check_exclusive(const struct gp_arm_step *step)
{
    bool odd = step->how & NEWER;
    for (unsigned i = 0; i < step->detail->op_count; i++) {
        unsigned reg =
            step->operands[i].type == ARM_OP_MEM ? base_of(step, i) : operand_register(step, i);
        odd |= reg == PC || reg == GP_NO_REGISTER ||
               (i && !(step->how & LOADS) && reg == operand_register(step, 0));
        odd |= reg == GP_ARM_SP && step->operands[i].type == ARM_OP_REG;
    }
    if (odd)
        gp_ir_unknown(step->ir);
    if ((step->how & SIZE) == DOUBLE)
        check_pair(step, step->how & LOADS ? 12 : 0);
}

static void load_exclusive(const struct gp_arm_step *step)
{
    unsigned size = step->how & SIZE;
    gp_value value, address = address_of(step, step->detail->op_count - 1, 0);
    check_exclusive(step);
    gp_arm_open_monitor(step->ir, GP_ARM_EXCLUSIVE_ADDRESS, address, size, 1, &value);
    set_operand(step, 0, value);
    if (size == DOUBLE)
        set_operand(step, 1, gp_ir_with(step->ir, GP_IR_SHR, DOUBLE, value, 32));
}

static void store_exclusive(const struct gp_arm_step *step)
{
    struct gp_instruction *ir = step->ir;
    unsigned size = step->how & SIZE;
    gp_value value = get_operand(step, 1),
             address = address_of(step, step->detail->op_count - 1, 0);
    check_exclusive(step);
    if (size == DOUBLE)
        value = gp_ir_binary(ir, GP_IR_OR, DOUBLE, value,
                             gp_ir_with(ir, GP_IR_SHL, DOUBLE, get_operand(step, 2), 32));
    gp_arm_store_exclusive(ir, GP_ARM_EXCLUSIVE_ADDRESS, address, size, 1, &value);
    set_operand(step, 0, gp_ir_constant(ir, 0));
}

static void swap(const struct gp_arm_step *step)
{
    gp_ir_store(step->ir, step->how, address_of(step, 2, 0), get_operand(step, 1));
    set_operand(step, 0, gp_ir_unknown(step->ir));
}

static void table_branch(const struct gp_arm_step *step)
{
    struct gp_instruction *ir = step->ir;
    gp_value index = get_r(ir, gp_bits(step->word, 0, 4));
    if (step->how == HALF)
        index = gp_ir_with(ir, GP_IR_SHL, WORD, index, 1);
    gp_value entry = gp_ir_load(
        ir, step->how, gp_ir_binary(ir, GP_IR_ADD, WORD, get_r(ir, base_of(step, 0)), index));
    gp_value target =
        gp_ir_binary(ir, GP_IR_ADD, WORD, gp_ir_address(ir, pc_value(ir) | GP_ARM_THUMB),
                     gp_ir_with(ir, GP_IR_SHL, WORD, entry, 1));
    gp_ir_jump(ir, GP_FLOW_JUMP, target, GP_IR_NONE);
}

const struct gp_arm_row gp_arm_memory_rows[] = {
    {ARM_INS_LDR, WORD | LOADS, single},
    {ARM_INS_LDRB, BYTE | LOADS, single},
    {ARM_INS_LDRH, HALF | LOADS, single},
    {ARM_INS_LDRSB, BYTE | LOADS | SIGNED, single},
    {ARM_INS_LDRSH, HALF | LOADS | SIGNED, single},
    {ARM_INS_STR, WORD, single},
    {ARM_INS_STRB, BYTE, single},
    {ARM_INS_STRH, HALF, single},
    {ARM_INS_LDRD, LOADS, pair},
    {ARM_INS_STRD, 0, pair},
    {ARM_INS_POP, LOADS | ON_STACK, multiple},
    {ARM_INS_LDM, LOADS, multiple},
    {ARM_INS_LDMIB, LOADS | STEPS_FIRST, multiple},
    {ARM_INS_LDMDA, LOADS | DESCENDS, multiple},
    {ARM_INS_LDMDB, LOADS | DESCENDS | STEPS_FIRST, multiple},
    {ARM_INS_PUSH, DESCENDS | STEPS_FIRST | ON_STACK, multiple},
    {ARM_INS_STM, 0, multiple},
    {ARM_INS_STMIB, STEPS_FIRST, multiple},
    {ARM_INS_STMDA, DESCENDS, multiple},
    {ARM_INS_STMDB, DESCENDS | STEPS_FIRST, multiple},
    {ARM_INS_TBB, BYTE, table_branch},
    {ARM_INS_TBH, HALF, table_branch},
    {ARM_INS_LDREX, WORD | LOADS, load_exclusive},
    {ARM_INS_LDREXB, BYTE | LOADS, load_exclusive},
    {ARM_INS_LDREXH, HALF | LOADS, load_exclusive},
    {ARM_INS_LDREXD, DOUBLE | LOADS, load_exclusive},
    {ARM_INS_STREX, WORD, store_exclusive},
    {ARM_INS_STREXB, BYTE, store_exclusive},
    {ARM_INS_STREXH, HALF, store_exclusive},
    {ARM_INS_STREXD, DOUBLE, store_exclusive},
    {ARM_INS_LDA, WORD | LOADS | NEWER, single},
    {ARM_INS_LDAB, BYTE | LOADS | NEWER, single},
    {ARM_INS_LDAH, HALF | LOADS | NEWER, single},
    {ARM_INS_STL, WORD | NEWER, single},
    {ARM_INS_STLB, BYTE | NEWER, single},
    {ARM_INS_STLH, HALF | NEWER, single},
    {ARM_INS_LDAEX, WORD | LOADS | NEWER, load_exclusive},
    {ARM_INS_LDAEXB, BYTE | LOADS | NEWER, load_exclusive},
    {ARM_INS_LDAEXH, HALF | LOADS | NEWER, load_exclusive},
    {ARM_INS_LDAEXD, DOUBLE | LOADS | NEWER, load_exclusive},
    {ARM_INS_STLEX, WORD | NEWER, store_exclusive},
    {ARM_INS_STLEXB, BYTE | NEWER, store_exclusive},
    {ARM_INS_STLEXH, HALF | NEWER, store_exclusive},
    {ARM_INS_STLEXD, DOUBLE | NEWER, store_exclusive},
    {ARM_INS_LDRT, WORD | LOADS, single},
    {ARM_INS_LDRBT, BYTE | LOADS, single},
    {ARM_INS_LDRHT, HALF | LOADS, single},
    {ARM_INS_LDRSBT, BYTE | LOADS | SIGNED, single},
    {ARM_INS_LDRSHT, HALF | LOADS | SIGNED, single},
    {ARM_INS_STRT, WORD, single},
    {ARM_INS_STRBT, BYTE, single},
    {ARM_INS_STRHT, HALF, single},
    {ARM_INS_SWP, WORD, swap},
    {ARM_INS_SWPB, BYTE, swap},
    {},
};
