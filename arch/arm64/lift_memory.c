/* Loads and stores of one register or a pair, general or floating-point. */
#include "arch/arm64/lift.h"

enum { IS_VECTOR = 26 };
enum indexing { OFFSET, POST_INDEX, OTHER_OFFSET, PRE_INDEX };

struct access {
    unsigned size;
    unsigned extend_to; /* for loads that extend the sign */
    bool load, vector, prefetch;
};

static bool transfer(struct gp_instruction *ir, struct access access, uint32_t word, unsigned field,
                     gp_value address)
{
    unsigned reg = register_at(word, field);
    if (access.prefetch)
        return true;
    if (!access.load) {
        gp_ir_store(ir, access.size, address,
                    access.vector ? get_v(ir, access.size, reg) : get_x(ir, word, field));
        return true;
    }
    gp_value value = gp_ir_load(ir, access.size, address);
    if (access.vector)
        return set_v(ir, access.size, reg, value);
    if (access.extend_to)
        value = gp_ir_sign_extend(ir, access.extend_to, value, access.size);
    return set_x(ir, DOUBLE, word, field, value);
}

/* The size is 0 for a reserved form. */
static struct access single_access(uint32_t word)
{
    enum { STORE, LOAD, SIGNED_TO_DOUBLE, SIGNED_TO_WORD };
    unsigned opcode = gp_bits(word, 22, 2), size = 1 << gp_bits(word, 30, 2);
    if (bit(word, IS_VECTOR)) {
        if (opcode > LOAD)
            size = size == BYTE ? QUAD : 0;
        return (struct access){.size = size, .load = opcode & 1, .vector = true};
    }
    if (opcode <= LOAD)
        return (struct access){.size = size, .load = opcode};
    unsigned to = opcode == SIGNED_TO_WORD ? WORD : DOUBLE;
    if (size >= to)
        return (struct access){.size = opcode == SIGNED_TO_WORD ? 0 : size, .prefetch = true};
    return (struct access){.size = size, .extend_to = to, .load = true};
}

/* Also writes the base back. */
static gp_value indexed(struct gp_instruction *ir, uint32_t word, enum indexing indexing,
                        int64_t offset)
{
    gp_value base = get_x_or_sp(ir, word, RN), moved = displace(ir, DOUBLE, base, offset);
    if (indexing == POST_INDEX || indexing == PRE_INDEX)
        gp_ir_set(ir, DOUBLE, register_at(word, RN), moved);
    return indexing == POST_INDEX ? base : moved;
}

/* To load the base and also write it back is unpredictable. */
static void check_overlap(struct gp_instruction *ir, struct access access, uint32_t word,
                          unsigned field, enum indexing indexing)
{
    unsigned reg = register_at(word, field);
    if (access.load && !access.vector && (indexing == POST_INDEX || indexing == PRE_INDEX) &&
        reg == register_at(word, RN) && reg != ZERO_REGISTER)
        gp_ir_set(ir, DOUBLE, reg, gp_ir_unknown(ir));
}

static bool scaled_offset(struct gp_instruction *ir, uint32_t word)
{
    struct access access = single_access(word);
    return access.size && transfer(ir, access, word, RT,
                                   indexed(ir, word, OFFSET, gp_bits(word, 10, 12) * access.size));
}

static bool small_offset(struct gp_instruction *ir, uint32_t word)
{
    struct access access = single_access(word);
    enum indexing indexing = gp_bits(word, 10, 2);
    if (!access.size || (access.prefetch && indexing != OFFSET) ||
        (access.vector && indexing == OTHER_OFFSET))
        return false;
    int64_t offset = gp_sign_extend(gp_bits(word, 12, 9), 9);
    transfer(ir, access, word, RT, indexed(ir, word, indexing, offset));
    check_overlap(ir, access, word, RT, indexing);
    return true;
}

static bool register_offset(struct gp_instruction *ir, uint32_t word)
{
    struct access access = single_access(word);
    if (!access.size)
        return false;
    gp_value offset = gp_arm64_extended_register(ir, DOUBLE, word,
                                                 bit(word, 12) ? __builtin_ctz(access.size) : 0);
    return transfer(ir, access, word, RT,
                    gp_ir_binary(ir, GP_IR_ADD, DOUBLE, get_x_or_sp(ir, word, RN), offset));
}

static bool literal(struct gp_instruction *ir, uint32_t word)
{
    static const struct access accesses[2][4] = {
        {{WORD, .load = true},
         {DOUBLE, .load = true},
         {WORD, DOUBLE, true, false, false},
         {DOUBLE, .prefetch = true}},
        {{WORD, .load = true, .vector = true},
         {DOUBLE, .load = true, .vector = true},
         {QUAD, .load = true, .vector = true}},
    };
    struct access access = accesses[bit(word, IS_VECTOR)][gp_bits(word, 30, 2)];
    return access.size && transfer(ir, access, word, RT, relative(ir, word, 5, 19));
}

static bool pair(struct gp_instruction *ir, uint32_t word)
{
    enum { WORDS, SIGNED_WORDS, DOUBLES };
    unsigned opcode = gp_bits(word, 30, 2);
    enum indexing indexing = gp_bits(word, 23, 2);
    struct access access = {WORD << opcode, .load = bit(word, 22), .vector = bit(word, IS_VECTOR)};
    if (opcode > DOUBLES)
        return false;
    if (!access.vector) {
        if (opcode == SIGNED_WORDS && (!access.load || indexing == OFFSET))
            return false;
        access.size = opcode == DOUBLES ? DOUBLE : WORD;
        access.extend_to = opcode == SIGNED_WORDS ? DOUBLE : 0;
    }
    int64_t offset = gp_sign_extend(gp_bits(word, 15, 7), 7) * access.size;
    gp_value first = indexed(ir, word, indexing, offset);
    gp_value second =
        indexed(ir, word, OFFSET, (indexing == POST_INDEX ? 0 : offset) + access.size);
    transfer(ir, access, word, RT, first);
    transfer(ir, access, word, RT2, second);
    check_overlap(ir, access, word, RT, indexing);
    check_overlap(ir, access, word, RT2, indexing);
    if (access.load && register_at(word, RT) == register_at(word, RT2))
        gp_ir_unknown(ir);
    return true;
}

static bool authenticated_load(struct gp_instruction *ir, uint32_t word)
{
    if (bit(word, 11))
        gp_ir_set(ir, DOUBLE, register_at(word, RN), gp_ir_unknown(ir));
    return set_x(ir, DOUBLE, word, RT, gp_ir_unknown(ir));
}

static bool ordered_offset(struct gp_instruction *ir, uint32_t word)
{
    return !single_access(word).prefetch && small_offset(ir, word);
}

const struct gp_arm_encoding gp_arm64_memory[] = {
    {0x3b000000, 0x39000000, scaled_offset},      /* ldr, str, ldrsb, prfm, ... */
    {0x3b200000, 0x38000000, small_offset},       /* ldur, ldtr, and with writeback */
    {0x3b204c00, 0x38204800, register_offset},    /* ldr x0, [x1, w2, sxtw 3] */
    {0x3a000000, 0x28000000, pair},               /* ldp, stp, ldnp, ldpsw */
    {0x3b000000, 0x18000000, literal},            /* ldr x0, label */
    {0x3f200c00, 0x19000000, ordered_offset},     /* ldapur, stlur */
    {0xff200400, 0xf8200400, authenticated_load}, /* ldraa, ldrab */
    {},
};
