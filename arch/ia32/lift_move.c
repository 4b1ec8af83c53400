/* Moves, conversions and the stack. */
#include "arch/ia32/lift.h"

enum { SIGN_BIT = 7, ZERO_BIT = 6, ADJUST_BIT = 4, PARITY_BIT = 2, ALWAYS_SET_BIT = 1 };

/* A segment register as the source is unknown, and is stored as two bytes. */
static void move(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value value = gp_ia32_read(in, 1);
    unsigned from = in->operands[1].size;
    if (form->variant == GP_IR_SIGN_EXTEND)
        value = gp_ir_sign_extend(in->ir, in->size, value, from);
    else if (form->variant)
        value = gp_ir_unary(in->ir, form->variant, from, value);
    gp_ia32_write(in, 0, value);
}

static void load_address(struct gp_ia32_lifting *in, const struct gp_ia32_form *)
{
    bool is_valid = in->operands[1].type == X86_OP_MEM;
    gp_ia32_write(in, 0, is_valid ? gp_ia32_offset(in, &in->operands[1]) : gp_ir_unknown(in->ir));
}

static void exchange(struct gp_ia32_lifting *in, const struct gp_ia32_form *)
{
    gp_value first = gp_ia32_read(in, 0), second = gp_ia32_read(in, 1);
    gp_ia32_write(in, 0, second);
    gp_ia32_write(in, 1, first);
}

static void move_if(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value source = gp_ia32_read(in, 1);
    gp_ia32_write(in, 0,
                  gp_ir_select(in->ir, in->size, gp_ia32_condition(in, form->variant), source,
                               gp_ia32_read(in, 0)));
}

static void set_if(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_ia32_write(in, 0, gp_ia32_condition(in, form->variant));
}

static void extend_accumulator(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    unsigned size = form->variant;
    gp_ia32_set(in, size, GP_IA32_EAX,
                gp_ir_sign_extend(in->ir, size, gp_ir_get(in->ir, GP_IA32_EAX), size / 2));
}

static void extend_into_edx(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    unsigned size = form->variant;
    gp_ia32_set(in, size, GP_IA32_EDX,
                gp_ir_with(in->ir, GP_IR_SAR, size, gp_ir_get(in->ir, GP_IA32_EAX), 8 * size - 1));
}

static void swap_bytes(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    /* The result is undefined for a word, and Unicorn's versions disagree on it. */
    gp_ia32_write(in, 0,
                  in->word_size == form->variant
                      ? gp_ir_unary(in->ir, GP_IR_BYTE_SWAP, DWORD, gp_ia32_read(in, 0))
                      : gp_ir_unknown(in->ir));
}

static void push(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_ia32_push(in, form->variant ? gp_ia32_read(in, 0) : gp_ir_unknown(in->ir));
}

static void pop(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_value value = gp_ia32_pop(in, 0);
    cs_x86_op destination = in->operands[0];
    if (!form->variant) {
        gp_ir_unknown(in->ir);
    } else if (destination.type == X86_OP_MEM && destination.mem.base == X86_REG_ESP) {
        /* The address is formed after the pop. */
        destination.mem.disp += in->word_size;
        gp_ir_store(in->ir, in->word_size, gp_ia32_address(in, &destination), value);
    } else {
        gp_ia32_write(in, 0, value);
    }
}

/* From the lowest address up, as on Unicorn, so that a fault half way leaves the same memory. */
static void push_all(struct gp_ia32_lifting *in, const struct gp_ia32_form *)
{
    struct gp_instruction *ir = in->ir;
    gp_value sp = gp_ir_get(ir, GP_IA32_ESP);
    for (int reg = GP_IA32_EDI; reg >= GP_IA32_EAX; reg--) {
        gp_value slot = gp_ir_with(ir, GP_IR_SUB, DWORD, sp, (reg + 1) * in->word_size);
        gp_ir_store(ir, in->word_size, slot, gp_ir_get(ir, reg));
        if (reg == GP_IA32_EDI)
            gp_ia32_set(in, DWORD, GP_IA32_ESP, slot);
    }
}

static void pop_all(struct gp_ia32_lifting *in, const struct gp_ia32_form *)
{
    for (int reg = GP_IA32_EDI; reg >= GP_IA32_EAX; reg--) {
        gp_value value = gp_ia32_pop(in, 0);
        if (reg != GP_IA32_ESP)
            gp_ia32_set(in, in->word_size, reg, value);
    }
}

static void enter(struct gp_ia32_lifting *in, const struct gp_ia32_form *)
{
    enum { LEVEL_MASK = 31 };
    unsigned size = gp_get_integer(in->opcode + 1, 2, false), level = in->opcode[3] & LEVEL_MASK;
    gp_ia32_push(in, gp_ir_get(in->ir, GP_IA32_EBP));
    gp_ia32_set(in, DWORD, GP_IA32_EBP,
                in->word_size == DWORD ? in->written[GP_IA32_ESP] : gp_ir_unknown(in->ir));
    for (unsigned outer = 0; outer < level; outer++)
        gp_ia32_push(in, gp_ir_unknown(in->ir));
    gp_ia32_set(in, DWORD, GP_IA32_ESP,
                gp_ir_with(in->ir, GP_IR_SUB, DWORD, in->written[GP_IA32_ESP], size));
}

static void leave(struct gp_ia32_lifting *in, const struct gp_ia32_form *)
{
    gp_ia32_set(in, DWORD, GP_IA32_ESP, gp_ir_get(in->ir, GP_IA32_EBP));
    gp_ia32_set(in, in->word_size, GP_IA32_EBP, gp_ia32_pop(in, 0));
}

static void load_ah_from_flags(struct gp_ia32_lifting *in, const struct gp_ia32_form *)
{
    static const uint8_t conditions[][2] = {
        {IF_SIGN, SIGN_BIT}, {IF_EQUAL, ZERO_BIT}, {IF_PARITY, PARITY_BIT}, {IF_BELOW, 0}};
    struct gp_instruction *ir = in->ir;
    gp_value byte = gp_ir_with(ir, GP_IR_AND, 1, gp_ir_get(ir, GP_IA32_ADJUST), 1 << ADJUST_BIT);
    for (size_t i = 0; i < sizeof conditions / sizeof *conditions; i++) {
        gp_value flag = gp_ia32_condition(in, conditions[i][0]);
        byte = gp_ir_binary(ir, GP_IR_OR, 1, byte,
                            gp_ir_with(ir, GP_IR_SHL, 1, flag, conditions[i][1]));
    }
    gp_ia32_set_named(in, X86_REG_AH, gp_ir_with(ir, GP_IR_OR, 1, byte, 1 << ALWAYS_SET_BIT));
}

static gp_value bit(struct gp_instruction *ir, gp_value byte, unsigned number)
{
    return gp_ir_with(ir, GP_IR_AND, 1, gp_ir_with(ir, GP_IR_SHR, 1, byte, number), 1);
}

static void store_ah_into_flags(struct gp_ia32_lifting *in, const struct gp_ia32_form *)
{
    struct gp_instruction *ir = in->ir;
    gp_value byte = gp_ir_with(ir, GP_IR_SHR, DWORD, gp_ir_get(ir, GP_IA32_EAX), 8);
    struct gp_ia32_flags flags = {.carry = bit(ir, byte, 0), .adjust = byte};
    flags.zero = bit(ir, byte, ZERO_BIT);
    flags.sign = bit(ir, byte, SIGN_BIT);
    flags.less = gp_ir_binary(ir, GP_IR_XOR, 1, flags.sign, gp_ia32_condition(in, IF_OVERFLOW));
    flags.parity = gp_ir_with(ir, GP_IR_XOR, 1, bit(ir, byte, PARITY_BIT), 1);
    gp_ia32_set_flags(in, flags);
}

static void set_carry(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_ir_set(in->ir, 1, GP_IA32_CF, gp_ir_constant(in->ir, form->variant));
}

static void carry_from(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    gp_ir_set(in->ir, 1, GP_IA32_CF, gp_ia32_condition(in, form->variant));
}

const struct gp_ia32_form gp_ia32_move_forms[] = {
    FORM(MOV, move, GP_IR_NOTHING),
    FORM(MOVNTI, move, GP_IR_NOTHING),
    FORM(MOVZX, move, GP_IR_ZERO_EXTEND),
    FORM(MOVSX, move, GP_IR_SIGN_EXTEND),
    FORM(LEA, load_address, 0),
    FORM(PUSH, push, true),
    FORM(POP, pop, true),
    FORM(XCHG, exchange, 0),
    FORM(BSWAP, swap_bytes, DWORD),
    FORM(CBW, extend_accumulator, 2),
    FORM(CWDE, extend_accumulator, DWORD),
    FORM(CWD, extend_into_edx, 2),
    FORM(CDQ, extend_into_edx, DWORD),
    FORM(ENTER, enter, 0),
    FORM(LEAVE, leave, 0),
    FORM(PUSHAL, push_all, 0),
    FORM(PUSHAW, push_all, 0),
    FORM(POPAL, pop_all, 0),
    FORM(POPAW, pop_all, 0),
    FORM(PUSHFD, push, false),
    FORM(PUSHF, push, false),
    FORM(POPFD, pop, false),
    FORM(POPF, pop, false),
    FORM(LAHF, load_ah_from_flags, 0),
    FORM(SAHF, store_ah_into_flags, 0),
    FORM(CLC, set_carry, 0),
    FORM(STC, set_carry, 1),
    FORM(CMC, carry_from, IF_BELOW + 1),
    CONDITIONAL_FORMS(CMOV, move_if),
    CONDITIONAL_FORMS(SET, set_if),
    {.lift = nullptr},
};
