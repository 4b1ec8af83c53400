/* Shifts, rotations, and testing, finding and counting bits. */
#include "arch/ia32/lift.h"

enum { COUNT_MASK = 31 };

/* A count of 0 leaves the flags as they are. Capstone omits a count of 1 from some forms. */
static gp_value shift_count(struct gp_ia32_lifting *in, unsigned place)
{
    gp_value count =
        place < in->operand_count ? gp_ia32_read(in, place) : gp_ir_constant(in->ir, 1);
    return gp_ir_with(in->ir, GP_IR_AND, 1, count, COUNT_MASK);
}

static gp_value one_less(struct gp_instruction *ir, gp_value count)
{
    return gp_ir_with(ir, GP_IR_AND, 1, gp_ir_with(ir, GP_IR_SUB, 1, count, 1), COUNT_MASK);
}

static gp_value top_bit(struct gp_ia32_lifting *in, gp_value value)
{
    return gp_ir_with(in->ir, GP_IR_LTS, in->size, value, 0);
}

/* `almost` is the operand shifted by one place less. OF is set if the last step changed the sign.
 */
static void finish_shift(struct gp_ia32_lifting *in, enum gp_ir_code code, gp_value count,
                         gp_value almost, gp_value result)
{
    struct gp_ia32_flags flags = gp_ia32_logic_flags(in, in->size, result);
    flags.less = top_bit(in, almost);
    flags.carry = code == GP_IR_SHL ? flags.less : gp_ir_with(in->ir, GP_IR_AND, 1, almost, 1);
    gp_ia32_write(in, 0, result);
    gp_ia32_set_flags_if(in, flags, count);
}

static void shift(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    struct gp_instruction *ir = in->ir;
    enum gp_ir_code code = form->variant;
    gp_value value = gp_ia32_read(in, 0), count = shift_count(in, 1);
    /* The count may exceed the width of a byte or a word. */
    if (in->size < DWORD)
        value = code == GP_IR_SAR ? gp_ir_sign_extend(ir, DWORD, value, in->size)
                                  : gp_ir_unary(ir, GP_IR_ZERO_EXTEND, in->size, value);
    gp_value almost = gp_ir_binary(ir, code, DWORD, value, one_less(ir, count));
    finish_shift(in, code, count, almost, gp_ir_binary(ir, code, DWORD, value, count));
}

static gp_value shift_pair(struct gp_instruction *ir, enum gp_ir_code code, gp_value pair,
                           gp_value count)
{
    gp_value shifted = gp_ir_binary(ir, code, QWORD, pair, count);
    return code == GP_IR_SHL ? gp_ir_with(ir, GP_IR_SHR, QWORD, shifted, 8 * DWORD) : shifted;
}

static void double_shift(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    struct gp_instruction *ir = in->ir;
    enum gp_ir_code code = form->variant;
    gp_value value = gp_ia32_read(in, 0), count = shift_count(in, 2);
    gp_value incoming = in->size == DWORD ? gp_ia32_read(in, 1) : gp_ir_unknown(ir);
    gp_value pair = code == GP_IR_SHL ? gp_ia32_pair(in, DWORD, value, incoming)
                                      : gp_ia32_pair(in, DWORD, incoming, value);
    gp_value almost = shift_pair(ir, code, pair, one_less(ir, count));
    finish_shift(in, code, count, almost, shift_pair(ir, code, pair, count));
}

static void rotate(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    struct gp_instruction *ir = in->ir;
    bool left = form->variant;
    gp_value value = gp_ia32_read(in, 0), count = shift_count(in, 1);
    gp_value places = left ? gp_ir_binary(ir, GP_IR_SUB, 1, gp_ir_constant(ir, 0), count) : count;
    places = gp_ir_with(ir, GP_IR_AND, 1, places, 8 * in->size - 1);
    gp_value result = gp_ir_binary(ir, GP_IR_ROR, in->size, value, places);
    gp_ia32_write(in, 0, result);

    /* OF compares the top bit with its neighbour on the side that it moved to. */
    gp_value top = top_bit(in, result);
    gp_value neighbour = left ? gp_ir_with(ir, GP_IR_AND, 1, result, 1)
                              : top_bit(in, gp_ir_with(ir, GP_IR_SHL, in->size, result, 1));
    gp_value overflow = gp_ir_binary(ir, GP_IR_XOR, 1, top, neighbour);
    struct gp_ia32_flags flags = {
        .carry = left ? neighbour : top,
        .less = gp_ir_binary(ir, GP_IR_XOR, 1, overflow, gp_ir_get(ir, GP_IA32_SF))};
    gp_ia32_set_flags_if(in, flags, count);
}

/* The variant says how the bit changes: GP_IR_OR sets it, GP_IR_AND clears it, and so on. */
static void test_bit(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    struct gp_instruction *ir = in->ir;
    unsigned size = in->size;
    gp_value number = gp_ia32_read(in, 1), address = GP_IR_NONE;
    if (in->operands[0].type == X86_OP_MEM)
        address = gp_ia32_address(in, &in->operands[0]);
    if (address && in->operands[1].type == X86_OP_REG) {
        /* A register numbers the bits of all memory, from that address. */
        gp_value bytes =
            gp_ir_with(ir, GP_IR_SAR, DWORD, gp_ir_sign_extend(ir, DWORD, number, size), 3);
        address = gp_ir_binary(ir, GP_IR_ADD, DWORD, address,
                               gp_ir_with(ir, GP_IR_AND, DWORD, bytes, -size));
    }
    gp_value value = address ? gp_ir_load(ir, size, address) : gp_ia32_read(in, 0);
    number = gp_ir_with(ir, GP_IR_AND, 1, number, 8 * size - 1);
    gp_value shifted = gp_ir_binary(ir, GP_IR_SHR, size, value, number);
    gp_ir_set(ir, 1, GP_IA32_CF, gp_ir_with(ir, GP_IR_AND, size, shifted, 1));
    if (!form->variant)
        return;

    gp_value mask = gp_ir_binary(ir, GP_IR_SHL, size, gp_ir_constant(ir, 1), number);
    if (form->variant == GP_IR_AND)
        mask = gp_ir_with(ir, GP_IR_XOR, size, mask, -1);
    value = gp_ir_binary(ir, form->variant, size, value, mask);
    if (address)
        gp_ir_store(ir, size, address, value);
    else
        gp_ia32_write(in, 0, value);
}

static void scan(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    struct gp_instruction *ir = in->ir;
    gp_value value = gp_ia32_read(in, 1);
    gp_value found = gp_ir_unary(ir, form->variant, in->size, value);
    if (form->variant == GP_IR_CLZ)
        found = gp_ir_with(ir, GP_IR_XOR, in->size, found, 8 * in->size - 1);
    struct gp_ia32_flags flags = gp_ia32_logic_flags(in, in->size, value);
    gp_ia32_write(in, 0, gp_ir_select(ir, in->size, flags.zero, gp_ia32_read(in, 0), found));
    gp_ia32_set_flags(in, flags);
}

static void count_zeros(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    if (!GP_IA32_FIXED_FEATURES) {
        scan(in, form);
        return;
    }
    gp_value value = gp_ia32_read(in, 1);
    gp_value count = gp_ir_unary(in->ir, form->variant, in->size, value);
    struct gp_ia32_flags flags = gp_ia32_logic_flags(in, in->size, count);
    flags.carry = gp_ir_with(in->ir, GP_IR_EQ, in->size, value, 0);
    flags.parity = gp_ir_constant(in->ir, 1);
    gp_ia32_write(in, 0, count);
    gp_ia32_set_flags(in, flags);
}

static void count_ones(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
    if (GP_IA32_FIXED_FEATURES)
        gp_ir_unknown(in->ir);
    gp_value value = gp_ia32_read(in, 1), zero = gp_ir_with(in->ir, GP_IR_EQ, in->size, value, 0);
    gp_ia32_write(in, 0, gp_ir_unary(in->ir, form->variant, in->size, value));
    gp_ia32_set_flags(in, gp_ia32_order_flags(in, zero, gp_ir_constant(in->ir, 0)));
}

static void checksum(struct gp_ia32_lifting *in, const struct gp_ia32_form *form)
{
#define CRC32(operand) "movd %0, %%eax; movd %1, %%ecx; crc32 %%" operand ", %%eax; movd %%eax, %0"
    static const char *const texts[] = {[1] = CRC32("cl"), [2] = CRC32("cx"), [4] = CRC32("ecx")};
    struct gp_instruction *ir = in->ir;
    struct gp_ir_op op = {.code = form->variant, .size = 1, .vector = true};
    op.a = gp_ir_lanes(ir, GP_IR_WIDEN, DWORD, gp_ia32_read(in, 0), GP_IR_NONE);
    op.b = gp_ir_lanes(ir, GP_IR_WIDEN, DWORD, gp_ia32_read(in, 1), GP_IR_NONE);
    op.text = texts[in->opcode[2] & 1 ? in->word_size : 1];
    gp_ia32_write(in, 0, gp_ia32_lane(in, gp_ir_add(ir, op), DWORD, 0));
}

const struct gp_ia32_form gp_ia32_bit_forms[] = {
    FORM(SHL, shift, GP_IR_SHL),
    FORM(SAL, shift, GP_IR_SHL),
    FORM(SHR, shift, GP_IR_SHR),
    FORM(SAR, shift, GP_IR_SAR),
    FORM(SHLD, double_shift, GP_IR_SHL),
    FORM(SHRD, double_shift, GP_IR_SHR),
    FORM(ROL, rotate, true),
    FORM(ROR, rotate, false),
    FORM(BT, test_bit, GP_IR_NOTHING),
    FORM(BTS, test_bit, GP_IR_OR),
    FORM(BTR, test_bit, GP_IR_AND),
    FORM(BTC, test_bit, GP_IR_XOR),
    FORM(BSF, scan, GP_IR_CTZ),
    FORM(BSR, scan, GP_IR_CLZ),
    FORM(TZCNT, count_zeros, GP_IR_CTZ),
    FORM(LZCNT, count_zeros, GP_IR_CLZ),
    FORM(POPCNT, count_ones, GP_IR_POPCOUNT),
    FORM(CRC32, checksum, GP_IR_HOST),
    {.lift = nullptr},
};
