/* Data processing on general registers. */
#include "arch/arm64/lift.h"

enum { SETS_FLAGS = 29, SUBTRACTS = 30, PAGE_BITS = 12 };

static const enum gp_ir_code shifts[] = {GP_IR_SHL, GP_IR_SHR, GP_IR_SAR, GP_IR_ROR};

static bool set_result(struct gp_instruction *ir, uint32_t word, gp_value value)
{
    return set_x(ir, operand_size(word), word, RD, value);
}

static bool set_result_or_sp(struct gp_instruction *ir, uint32_t word, gp_value value)
{
    gp_ir_set(ir, operand_size(word), register_at(word, RD), value);
    return true;
}

/* GP_IR_NONE if the amount is out of range. */
static gp_value shifted_register(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = operand_size(word), amount = gp_bits(word, 10, 6);
    if (amount >= size * 8)
        return GP_IR_NONE;
    gp_value value = get_x(ir, word, RM);
    return amount ? gp_ir_with(ir, shifts[gp_bits(word, 22, 2)], size, value, amount) : value;
}

gp_value gp_arm64_extended_register(struct gp_instruction *ir, unsigned size, uint32_t word,
                                    unsigned shift)
{
    gp_value value =
        gp_arm_extend(ir, size, get_x(ir, word, RM), 1 << gp_bits(word, 13, 2), bit(word, 15));
    return shift ? gp_ir_with(ir, GP_IR_SHL, size, value, shift) : value;
}

static bool pc_relative(struct gp_instruction *ir, uint32_t word)
{
    uint64_t offset = gp_sign_extend(gp_bits(word, 5, 19) << 2 | gp_bits(word, 29, 2), 21);
    uint64_t address =
        bit(word, 31) ? ((ir->pc >> PAGE_BITS) + offset) << PAGE_BITS : ir->pc + offset;
    return set_x(ir, DOUBLE, word, RD, gp_ir_address(ir, address));
}

static bool add(struct gp_instruction *ir, uint32_t word, gp_value a, gp_value b, gp_value carry,
                bool may_write_sp)
{
    struct gp_arm_flags flags = {};
    bool sets_flags = bit(word, SETS_FLAGS);
    gp_value result = gp_arm_add(ir, operand_size(word), a, b, bit(word, SUBTRACTS), carry,
                                 sets_flags ? &flags : nullptr);
    gp_arm_set_flags(ir, GP_ARM64_FLAGS, flags);
    return (may_write_sp && !sets_flags ? set_result_or_sp : set_result)(ir, word, result);
}

static bool add_immediate(struct gp_instruction *ir, uint32_t word)
{
    gp_value b = gp_ir_constant(ir, gp_bits(word, 10, 12) << (bit(word, 22) ? 12 : 0));
    return add(ir, word, get_x_or_sp(ir, word, RN), b, GP_IR_NONE, true);
}

static bool add_shifted(struct gp_instruction *ir, uint32_t word)
{
    gp_value b = shifted_register(ir, word);
    return b && shifts[gp_bits(word, 22, 2)] != GP_IR_ROR &&
           add(ir, word, get_x(ir, word, RN), b, GP_IR_NONE, false);
}

static bool add_extended(struct gp_instruction *ir, uint32_t word)
{
    unsigned shift = gp_bits(word, 10, 3);
    gp_value b = gp_arm64_extended_register(ir, operand_size(word), word, shift);
    return shift <= 4 && add(ir, word, get_x_or_sp(ir, word, RN), b, GP_IR_NONE, true);
}

static bool add_with_carry(struct gp_instruction *ir, uint32_t word)
{
    gp_value carry = gp_ir_get(ir, GP_ARM64_NZCV + GP_FLAG_C);
    return add(ir, word, get_x(ir, word, RN), get_x(ir, word, RM), carry, false);
}

static bool logical(struct gp_instruction *ir, uint32_t word, gp_value b, bool may_write_sp)
{
    enum { AND, ORR, EOR, ANDS };
    static const enum gp_ir_code codes[] = {GP_IR_AND, GP_IR_OR, GP_IR_XOR, GP_IR_AND};
    unsigned size = operand_size(word), opcode = gp_bits(word, 29, 2);
    bool moves = opcode == ORR && register_at(word, RN) == ZERO_REGISTER;
    gp_value result = moves ? b : gp_ir_binary(ir, codes[opcode], size, get_x(ir, word, RN), b);
    if (opcode == ANDS) {
        struct gp_arm_flags flags = gp_arm_result_flags(ir, size, result);
        flags.of[GP_FLAG_C] = gp_ir_constant(ir, 0);
        flags.of[GP_FLAG_LESS] = flags.of[GP_FLAG_N];
        gp_arm_set_flags(ir, GP_ARM64_FLAGS, flags);
    }
    return (may_write_sp && opcode != ANDS ? set_result_or_sp : set_result)(ir, word, result);
}

/* The constant is a run of ones, rotated within an element that repeats. */
static bool logical_immediate(struct gp_instruction *ir, uint32_t word)
{
    unsigned shape = bit(word, 22) << 6 | gp_bits(~word, 10, 6), bits = operand_size(word) * 8;
    if (shape < 2)
        return false;
    unsigned element = 1U << (31 - __builtin_clz(shape));
    unsigned ones = gp_bits(word, 10, 6) % element + 1, rotation = gp_bits(word, 16, 6) % element;
    if (element > bits || ones == element)
        return false;
    uint64_t run = gp_low_bits(ones);
    uint64_t pattern = (run >> rotation | run << (-rotation % element)) & gp_low_bits(element);
    pattern *= gp_low_bits(bits) / gp_low_bits(element);
    return logical(ir, word, gp_ir_constant(ir, pattern), true);
}

static bool logical_shifted(struct gp_instruction *ir, uint32_t word)
{
    gp_value b = shifted_register(ir, word);
    return b && logical(ir, word, bit(word, 21) ? invert(ir, operand_size(word), b) : b, false);
}

static bool move_wide(struct gp_instruction *ir, uint32_t word)
{
    enum { MOVN, RESERVED, MOVZ, MOVK };
    unsigned size = operand_size(word), place = gp_bits(word, 21, 2) * 16;
    unsigned opcode = gp_bits(word, 29, 2);
    uint64_t half = gp_bits(word, 5, 16);
    if (opcode == RESERVED || place >= size * 8)
        return false;
    if (opcode == MOVK)
        return set_result(ir, word,
                          gp_arm_insert_field(ir, size, get_x(ir, word, RD),
                                              gp_ir_constant(ir, half), place, 16));
    uint64_t value = opcode == MOVN ? ~(half << place) : half << place;
    return set_result(ir, word, gp_ir_constant(ir, value & gp_low_bits(size * 8)));
}

static bool bit_field(struct gp_instruction *ir, uint32_t word)
{
    enum { SBFM, BFM, UBFM };
    unsigned size = operand_size(word), bits = size * 8, opcode = gp_bits(word, 29, 2);
    unsigned rotation = gp_bits(word, 16, 6), top = gp_bits(word, 10, 6);
    if (opcode > UBFM || bit(word, 22) != bit(word, 31) || rotation >= bits || top >= bits)
        return false;
    unsigned from = top >= rotation ? rotation : 0, to = top >= rotation ? 0 : bits - rotation;
    unsigned count = top + 1 - from;
    gp_value value = get_x(ir, word, RN);
    if (opcode == BFM) {
        value = gp_ir_with(ir, GP_IR_SHR, size, value, from);
        return set_result(ir, word,
                          gp_arm_insert_field(ir, size, get_x(ir, word, RD), value, to, count));
    }
    if (to + count < bits)
        value = gp_arm_extract_field(ir, size, value, from, count, opcode == SBFM);
    return set_result(ir, word, to ? gp_ir_with(ir, GP_IR_SHL, size, value, to) : value);
}

static bool extract(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = operand_size(word), lowest = gp_bits(word, 10, 6);
    if (bit(word, 22) != bit(word, 31) || lowest >= size * 8)
        return false;
    gp_value low = get_x(ir, word, RM), high = get_x(ir, word, RN);
    if (low == high || !lowest)
        return set_result(ir, word, gp_ir_with(ir, GP_IR_ROR, size, low, lowest));
    low = gp_ir_with(ir, GP_IR_SHR, size, low, lowest);
    high = gp_ir_with(ir, GP_IR_SHL, size, high, size * 8 - lowest);
    return set_result(ir, word, gp_ir_binary(ir, GP_IR_OR, size, low, high));
}

bool gp_arm64_set_flags_if(struct gp_instruction *ir, uint32_t word, struct gp_arm_flags flags)
{
    uint64_t otherwise[GP_FLAG_LESS + 1];
    gp_nzcv_unpack(otherwise, (struct gp_nzcv){.has_less = true}, word << 28);
    gp_value holds = gp_arm_condition(ir, GP_ARM64_FLAGS, gp_bits(word, 12, 4));
    for (unsigned which = 0; which <= GP_FLAG_LESS; which++)
        flags.of[which] = otherwise[which]
                              ? gp_ir_binary(ir, GP_IR_OR, BYTE, flags.of[which],
                                             gp_ir_with(ir, GP_IR_XOR, BYTE, holds, 1))
                              : gp_ir_binary(ir, GP_IR_AND, BYTE, flags.of[which], holds);
    gp_arm_set_flags(ir, GP_ARM64_FLAGS, flags);
    return true;
}

static bool conditional_compare(struct gp_instruction *ir, uint32_t word)
{
    struct gp_arm_flags flags;
    gp_value b = bit(word, 11) ? gp_ir_constant(ir, register_at(word, RM)) : get_x(ir, word, RM);
    gp_arm_add(ir, operand_size(word), get_x(ir, word, RN), b, bit(word, SUBTRACTS), GP_IR_NONE,
               &flags);
    return gp_arm64_set_flags_if(ir, word, flags);
}

static bool conditional_select(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = operand_size(word);
    bool inverts = bit(word, 30), increments = bit(word, 10);
    gp_value no = get_x(ir, word, RM);
    if (inverts)
        no = increments ? negate(ir, size, no) : invert(ir, size, no);
    else if (increments)
        no = gp_ir_with(ir, GP_IR_ADD, size, no, 1);
    gp_value holds = gp_arm_condition(ir, GP_ARM64_FLAGS, gp_bits(word, 12, 4));
    return set_result(ir, word, gp_ir_select(ir, size, holds, get_x(ir, word, RN), no));
}

static bool divide(struct gp_instruction *ir, uint32_t word)
{
    return set_result(ir, word,
                      gp_arm_divide(ir, operand_size(word), get_x(ir, word, RN),
                                    get_x(ir, word, RM), bit(word, 10)));
}

static bool shift_by_register(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = operand_size(word);
    gp_value amount = gp_ir_with(ir, GP_IR_AND, size, get_x(ir, word, RM), size * 8 - 1);
    return set_result(
        ir, word,
        gp_ir_binary(ir, shifts[gp_bits(word, 10, 2)], size, get_x(ir, word, RN), amount));
}

static bool one_source(struct gp_instruction *ir, uint32_t word)
{
    enum { RBIT, REV16, REV32, REV64, CLZ, CLS };
    unsigned size = operand_size(word);
    gp_value a = get_x(ir, word, RN);
    switch (gp_bits(word, 10, 3)) {
    case RBIT:
        return set_result(ir, word, gp_arm_reverse_bits(ir, size, a));
    case REV16:
        return set_result(ir, word, gp_arm_swap_groups(ir, size, a, 8));
    case REV32:
        a = gp_ir_unary(ir, GP_IR_BYTE_SWAP, size, a);
        return set_result(ir, word, size == WORD ? a : gp_ir_with(ir, GP_IR_ROR, size, a, 32));
    case REV64:
        return size == DOUBLE && set_result(ir, word, gp_ir_unary(ir, GP_IR_BYTE_SWAP, size, a));
    case CLZ:
        return set_result(ir, word, gp_ir_unary(ir, GP_IR_CLZ, size, a));
    case CLS:
        a = gp_ir_binary(ir, GP_IR_XOR, size, a, gp_ir_with(ir, GP_IR_SAR, size, a, 1));
        return set_result(ir, word, displace(ir, size, gp_ir_unary(ir, GP_IR_CLZ, size, a), -1));
    default:
        return false;
    }
}

/* No key is enabled, so signing, authenticating and stripping leave a pointer as it is. */
static bool authenticate(struct gp_instruction *, uint32_t word)
{
    enum { FIRST_WITHOUT_MODIFIER = 8, LAST = 17 };
    unsigned opcode = gp_bits(word, 10, 6);
    return opcode < FIRST_WITHOUT_MODIFIER ||
           (opcode <= LAST && register_at(word, RN) == ZERO_REGISTER);
}

static bool generic_code(struct gp_instruction *ir, uint32_t word)
{
    return set_result(ir, word, gp_ir_unknown(ir));
}

static bool multiply_add(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = operand_size(word), from = bit(word, 21) ? WORD : size;
    gp_value a = gp_arm_extend(ir, size, get_x(ir, word, RN), from, !bit(word, 23));
    gp_value b = gp_arm_extend(ir, size, get_x(ir, word, RM), from, !bit(word, 23));
    gp_value product = gp_ir_binary(ir, GP_IR_MUL, size, a, b), addend = get_x(ir, word, RA);
    return set_result(ir, word,
                      bit(word, 15) ? gp_ir_binary(ir, GP_IR_SUB, size, addend, product)
                                    : gp_ir_binary(ir, GP_IR_ADD, size, product, addend));
}

static bool multiply_high(struct gp_instruction *ir, uint32_t word)
{
    return set_result(ir, word,
                      gp_ir_binary(ir, bit(word, 23) ? GP_IR_MULHU : GP_IR_MULHS, DOUBLE,
                                   get_x(ir, word, RN), get_x(ir, word, RM)));
}

const struct gp_arm_encoding gp_arm64_integer[] = {
    {0x1f000000, 0x10000000, pc_relative},         /* adr, adrp */
    {0x1f800000, 0x11000000, add_immediate},       /* add, sub, cmp, cmn, mov with sp */
    {0x1f800000, 0x12000000, logical_immediate},   /* and, orr, eor, tst */
    {0x1f800000, 0x12800000, move_wide},           /* movn, movz, movk */
    {0x1f800000, 0x13000000, bit_field},           /* lsl, lsr, asr, sxtw, ubfx, bfi, ... */
    {0x7fa00000, 0x13800000, extract},             /* extr, ror */
    {0x1f000000, 0x0a000000, logical_shifted},     /* and, bic, orr, orn, eor, eon, mov, mvn */
    {0x1f200000, 0x0b000000, add_shifted},         /* add, sub, cmp, cmn, neg */
    {0x1fe00000, 0x0b200000, add_extended},        /* the same, with uxtb to sxtx */
    {0x1fe0fc00, 0x1a000000, add_with_carry},      /* adc, sbc */
    {0x3fe00410, 0x3a400000, conditional_compare}, /* ccmp, ccmn */
    {0x3fe00800, 0x1a800000, conditional_select},  /* csel, csinc, csinv, csneg, cset */
    {0x7fe0f800, 0x1ac00800, divide},              /* udiv, sdiv */
    {0x7fe0f000, 0x1ac02000, shift_by_register},   /* lsl, lsr, asr, ror */
    {0xffe0fc00, 0x9ac03000, generic_code},        /* pacga */
    {0x7fffe000, 0x5ac00000, one_source},          /* rbit, rev, clz, cls */
    {0xffff0000, 0xdac10000, authenticate},        /* pacia, autia, xpaci, ... */
    {0x7fe00000, 0x1b000000, multiply_add},        /* madd, msub, mul */
    {0xff600000, 0x9b200000, multiply_add},        /* smaddl, umaddl, smsubl, umsubl */
    {0xff608000, 0x9b400000, multiply_high},       /* smulh, umulh */
    {},
};
