/* Finds an instruction's handler, and makes what it does conditional. */
#include "arch/arm/lift.h"

#include "arch/arm/cortex_m.h"

enum { UNCONDITIONAL_SPACE = 15, CONDITION_BIT = 28 };

unsigned gp_arm_register_number(int name)
{
    if (name >= ARM_REG_R0 && name <= ARM_REG_R12)
        return name - ARM_REG_R0;
    if (name == ARM_REG_SP)
        return GP_ARM_SP;
    if (name == ARM_REG_LR)
        return GP_ARM_LR;
    return name == ARM_REG_PC ? PC : GP_NO_REGISTER;
}

bool gp_arm_set(struct gp_instruction *ir, unsigned reg, gp_value value)
{
    if (reg == PC) {
        gp_ir_jump(ir, GP_FLOW_JUMP, gp_ir_unknown(ir), GP_IR_NONE);
        return true;
    }
    for (gp_value i = 1; i < ir->op_count; i++)
        if (ir->ops[i].code == GP_IR_SET && ir->ops[i].number == reg)
            value = gp_ir_unknown(ir);
    gp_ir_set(ir, WORD, reg, value);
    return true;
}

void gp_arm_lift_unmodelled(const struct gp_arm_step *step)
{
    gp_value unknown = gp_ir_unknown(step->ir);
    for (unsigned i = 0; i < step->detail->op_count; i++) {
        const cs_arm_op *operand = &step->operands[i];
        if (operand->type == ARM_OP_REG && gp_bits(step->how, i, 1) &&
            operand_register(step, i) != GP_NO_REGISTER)
            set_operand(step, i, unknown);
        if (operand->type == ARM_OP_MEM && step->detail->writeback)
            gp_arm_set(step->ir, gp_arm_register_number(operand->mem.base), unknown);
    }
}

static const struct gp_arm_row *find_row(unsigned id)
{
    static const struct gp_arm_row *const tables[] = {gp_arm_data_rows,    gp_arm_memory_rows,
                                                      gp_arm_control_rows, gp_arm_multiply_rows,
                                                      gp_arm_media_rows,   gp_arm_parallel_rows};
    static const struct gp_arm_row writes_its_first = {.how = 1, .lift = gp_arm_lift_unmodelled};
    for (size_t i = 0; i < GP_COUNT(tables); i++)
        for (const struct gp_arm_row *row = tables[i]; row->lift; row++)
            if (row->id == id)
                return row;
    return &writes_its_first;
}

static unsigned it_condition(unsigned state)
{
    return state & 0xf ? state >> 4 : GP_ARM_ALWAYS;
}

static unsigned advance_it(unsigned state)
{
    return state & 7 ? (state & 0xe0) | (state << 1 & 0x1f) : 0;
}

/* Coprocessor and vector instructions differ from A32's only in their top byte. 0 for the rest. */
static uint32_t as_a32(const struct gp_instruction *ir, uint32_t word)
{
    if (!is_thumb(ir))
        return word;
    if ((word & 0xef000000) == 0xef000000)
        return 0xf2000000 | bit(word, 28) << 24 | gp_bits(word, 0, 24);
    if ((word & 0xff100000) == 0xf9000000)
        return 0xf4000000 | gp_bits(word, 0, 24);
    return (word & 0xec000000) == 0xec000000 ? word : 0;
}

static bool lift_from_bits(struct gp_instruction *ir, const cs_insn *decoded, uint32_t word)
{
    uint32_t a32 = as_a32(ir, word);
    if (lift_encoding(ir, is_thumb(ir) ? gp_arm_thumb_system : gp_arm_a32_system, word))
        return true;
    if (a32 >> CONDITION_BIT == UNCONDITIONAL_SPACE)
        return lift_encoding(ir, gp_arm_vector_moves, a32) ||
               (decoded && gp_arm_lift_vector(ir, decoded->id, a32));
    return lift_encoding(ir, gp_arm_float_transfers, a32) ||
           lift_encoding(ir, gp_arm_float_arithmetic, a32) ||
           lift_encoding(ir, gp_arm_coprocessor, a32);
}

/* A load or store for a coprocessor that is not there, or an unpredictable one of vectors. */
static bool is_other_transfer(uint32_t a32)
{
    return (a32 & 0x0e000000) == 0x0c000000 || (a32 & 0xff100000) == 0xf4000000;
}

static void lift_effects(struct gp_instruction *ir, const cs_insn *decoded, uint32_t word)
{
    gp_value start = ir->op_count;
    if (lift_from_bits(ir, decoded, word))
        return;
    ir->op_count = start;
    if (!decoded) {
        ir->undecoded = leave_to_unicorn(ir, GP_FLOW_TRAP);
        return;
    }
    ir->undecoded = is_other_transfer(as_a32(ir, word));
    const cs_arm *detail = &decoded->detail->arm;
    const struct gp_arm_row *row = find_row(decoded->id);
    /* Capstone says that adc and sbc always set flags. */
    bool sets_flags =
        ir->length == HALF ? detail->update_flags && !ir->state : bit(word, SETS_FLAGS_BIT);
    row->lift(&(struct gp_arm_step){ir, detail, detail->operands, word, row->how, sets_flags});
    if (gp_arm_is_unpredictable(ir, word))
        gp_ir_unknown(ir);
}

static bool is_pure(enum gp_ir_code code)
{
    return code != GP_IR_SET && code != GP_IR_SET_BANK && code != GP_IR_LOAD &&
           code != GP_IR_STORE && code < GP_IR_FADD;
}

static bool is_flag(unsigned reg)
{
    return reg >= GP_ARM_NZCV && reg <= GP_ARM_NZCV + GP_FLAG_V;
}

/* The frame walker wants to see writes of sp and lr as they are. */
static bool can_select(const struct gp_ir_op *op)
{
    return op->code == GP_IR_SET && (op->number < GP_ARM_SP || is_flag(op->number));
}

/* A jump alone, a move or a compare needs no guard. */
static bool fold_condition(struct gp_instruction *ir, unsigned condition)
{
    struct gp_ir_op effects[GP_FLAG_V + 1];
    gp_value first = 1;
    while (first < ir->op_count && is_pure(ir->ops[first].code))
        first++;
    unsigned count = ir->op_count - first;
    if (!count || count > GP_COUNT(effects))
        return false;
    memcpy(effects, &ir->ops[first], count * sizeof *effects);
    bool jumps = count == 1 && effects[0].code == GP_IR_JUMP && !effects[0].b;
    for (unsigned i = 0; i < count && !jumps; i++)
        if (!can_select(&effects[i]))
            return false;
    ir->op_count = first;
    gp_value holds = gp_arm_condition(ir, GP_ARM_FLAGS, condition);
    for (const struct gp_ir_op *op = effects; op < effects + count && !jumps; op++)
        gp_ir_set(ir, op->size, op->number,
                  gp_ir_select(ir, op->size, holds, op->a, gp_ir_get(ir, op->number)));
    if (jumps)
        gp_ir_jump(ir, ir->flow, effects[0].a, holds);
    return true;
}

static unsigned condition_of(const struct gp_instruction *ir, const cs_insn *decoded, uint32_t word)
{
    if (!is_thumb(ir))
        return word >> CONDITION_BIT;
    if (!ir->state && decoded && decoded->id == ARM_INS_B)
        return decoded->detail->arm.cc - ARM_CC_EQ;
    return it_condition(ir->state);
}

static void lift(struct gp_decoder *decoder, const uint8_t *bytes, struct gp_instruction *ir)
{
    uint32_t word = gp_get_integer(bytes, ir->length, false);
    if (is_thumb(ir) && ir->length == WORD)
        word = word << 16 | word >> 16;
    ir->next_state = advance_it(ir->state);
    const cs_insn *decoded = gp_decode(decoder, ir->pc, bytes, ir->length);
    unsigned condition = condition_of(ir, decoded, word);
    lift_effects(ir, decoded, word);
    if (condition >= GP_ARM_ALWAYS || fold_condition(ir, condition))
        return;
    start_again(ir);
    gp_ir_guard(ir, gp_arm_condition(ir, GP_ARM_FLAGS, condition));
    lift_effects(ir, decoded, word);
}

static void raise_float_flags(struct gp_cpu *cpu, unsigned flags)
{
    cpu->reg[GP_ARM_FLOAT_STICKY] |= gp_arm_sticky_flags(flags);
}

/* The M profile notes each use of the floating-point unit. */
static void lift_for_m(struct gp_decoder *decoder, const uint8_t *bytes, struct gp_instruction *ir)
{
    lift(decoder, bytes, ir);
    if (!gp_m_is_float(gp_arm_word(ir->pc, bytes, ir->length)))
        return;
    bool is_guarded = false;
    for (gp_value i = 1; i < ir->op_count; i++)
        is_guarded |= ir->ops[i].code == GP_IR_GUARD;
    if (it_condition(ir->state) < GP_ARM_ALWAYS && !is_guarded)
        gp_ir_unknown(ir);
    gp_ir_set(ir, WORD, GP_ARM_FLOAT_USED, gp_ir_constant(ir, 1));
}

#define EITHER_PROFILE                                                                             \
    .busiest = {3, 0, 2, 1, 4, 5, 12},                                                             \
    .flags = UINT64_C(0xf) << GP_ARM_NZCV | UINT64_C(0xf) << GP_ARM_FLOAT_NZCV,                    \
    .monitor = UINT64_C(3) << GP_ARM_EXCLUSIVE_ADDRESS,                                            \
    .float_status = UINT64_C(1) << GP_ARM_FLOAT_STICKY, .raise_float_flags = raise_float_flags

const struct gp_lifter gp_arm_lifter = {EITHER_PROFILE, .lift = lift};
const struct gp_lifter gp_cortex_m_lifter = {EITHER_PROFILE, .lift = lift_for_m};
