/* Vector instructions that only move bits: copies, constants, tables, loads and stores. */
#include "arch/arm64/lift.h"

/* The lowest set bit of a field gives the lane's size, and the bits above it the index. */
static unsigned copied_lane(uint32_t word)
{
    return 1U << __builtin_ctz(gp_bits(word, 16, 5) | QUAD);
}

static unsigned copied_index(uint32_t word)
{
    return gp_bits(word, 16, 5) / copied_lane(word) / 2;
}

static bool copy(struct gp_instruction *ir, uint32_t word)
{
    enum { DUP_ELEMENT, DUP_GENERAL, INS_GENERAL = 3, SMOV = 5, UMOV = 7 };
    unsigned lane = copied_lane(word), index = copied_index(word), size = vector_size(word);
    unsigned opcode = gp_bits(word, 11, 4), d = register_at(word, RD);
    if (lane == QUAD)
        return false;
    gp_value value = opcode == DUP_GENERAL || opcode == INS_GENERAL
                         ? get_x(ir, word, RN)
                         : get_element(ir, lane, register_at(word, RN), index);
    switch (opcode) {
    case DUP_ELEMENT:
    case DUP_GENERAL:
        if (bit(word, 28))
            return set_v(ir, lane, d, value);
        return lane < size && set_vector(ir, size, d, splat(ir, lane, value));
    case INS_GENERAL:
        return size == QUAD &&
               set_v(ir, QUAD, d, set_lane(ir, lane, get_v(ir, QUAD, d), index, value));
    case SMOV:
        return lane < size / 2 &&
               set_x(ir, size / 2, word, RD, gp_ir_sign_extend(ir, size / 2, value, lane));
    case UMOV:
        return (lane == DOUBLE) == (size == QUAD) && set_x(ir, lane, word, RD, value);
    default:
        return false;
    }
}

static bool insert_element(struct gp_instruction *ir, uint32_t word)
{
    unsigned lane = copied_lane(word), d = register_at(word, RD);
    if (lane == QUAD)
        return false;
    gp_value value = get_element(ir, lane, register_at(word, RN), gp_bits(word, 11, 4) / lane);
    return set_v(ir, QUAD, d, set_lane(ir, lane, get_v(ir, QUAD, d), copied_index(word), value));
}

static bool immediate(struct gp_instruction *ir, uint32_t word)
{
    unsigned cmode = gp_bits(word, 12, 4), d = register_at(word, RD);
    if (cmode == 15 && bit(word, 29) && vector_size(word) == DOUBLE)
        return false;
    return set_vector(ir, vector_size(word), d,
                      gp_arm_vector_immediate(ir, bit(word, 29), cmode,
                                              gp_bits(word, 16, 3) << 5 | gp_bits(word, 5, 5),
                                              get_v(ir, QUAD, d)));
}

static bool extract(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = vector_size(word), offset = gp_bits(word, 11, 4);
    gp_value n = get_v(ir, QUAD, register_at(word, RN)), m = get_v(ir, QUAD, register_at(word, RM));
    return offset < size && set_vector(ir, size, register_at(word, RD),
                                       gp_arm_extract_bytes(ir, size, n, m, offset));
}

static unsigned in_list(uint32_t word, unsigned field, unsigned place)
{
    return (register_at(word, field) + place) % REGISTER_COUNT;
}

static bool look_up(struct gp_instruction *ir, uint32_t word)
{
    unsigned count = gp_bits(word, 13, 2) + 1, d = register_at(word, RD);
    gp_value table[4], indexes = get_v(ir, QUAD, register_at(word, RM));
    for (unsigned i = 0; i < count; i++)
        table[i] = get_v(ir, QUAD, in_list(word, RN, i));
    return set_vector(ir, vector_size(word), d,
                      gp_arm_look_up(ir, table, count * QUAD, indexes,
                                     bit(word, 12) ? get_v(ir, QUAD, d) : GP_IR_NONE));
}

static bool move_structures(struct gp_instruction *ir, uint32_t word, struct gp_arm_structures s,
                            unsigned repeats)
{
    bool one_lane = !s.size && s.index != EVERY_LANE, writes_back = bit(word, 23);
    if (!writes_back && register_at(word, RM))
        return false;
    gp_value base = get_x_or_sp(ir, word, RN);
    unsigned moved = 0;
    s.load = bit(word, 22);
    for (unsigned repeat = 0; repeat < repeats; repeat++) {
        for (unsigned i = 0; i < s.members && (!s.load || one_lane); i++)
            s.registers[i] = get_v(ir, QUAD, in_list(word, RT, repeat + i));
        moved += gp_arm_move_structures(ir, &s, DOUBLE, displace(ir, DOUBLE, base, moved));
        for (unsigned i = 0; i < s.members && s.load; i++)
            set_vector(ir, one_lane ? QUAD : vector_size(word), in_list(word, RT, repeat + i),
                       s.registers[i]);
    }
    if (writes_back) {
        gp_value step = register_at(word, RM) == ZERO_REGISTER ? gp_ir_constant(ir, moved)
                                                               : get_x(ir, word, RM);
        gp_ir_set(ir, DOUBLE, register_at(word, RN),
                  gp_ir_binary(ir, GP_IR_ADD, DOUBLE, base, step));
    }
    return true;
}

static bool many_structures(struct gp_instruction *ir, uint32_t word)
{
    static const struct {
        uint8_t members, repeats;
    } shapes[16] = {[0] = {4, 1}, [2] = {1, 4}, [4] = {3, 1}, [6] = {1, 3},
                    [7] = {1, 1}, [8] = {2, 1}, [10] = {1, 2}};
    unsigned opcode = gp_bits(word, 12, 4);
    struct gp_arm_structures s = {.members = shapes[opcode].members,
                                  .lane = 1 << gp_bits(word, 10, 2),
                                  .size = vector_size(word)};
    return s.members && (s.members == 1 || s.lane < s.size) &&
           move_structures(ir, word, s, shapes[opcode].repeats);
}

static bool one_structure(struct gp_instruction *ir, uint32_t word)
{
    enum { REPLICATE = 3 };
    unsigned scale = gp_bits(word, 14, 2), offset = bit(word, 30) << 3 | gp_bits(word, 10, 3);
    struct gp_arm_structures s = {.members = (bit(word, 13) << 1 | bit(word, 21)) + 1,
                                  .lane = 1 << scale};
    if (scale == REPLICATE) {
        s.lane = 1 << gp_bits(word, 10, 2);
        s.index = EVERY_LANE;
        return bit(word, 22) && !bit(word, 12) && move_structures(ir, word, s, 1);
    }
    if (s.lane == WORD && offset & 1) {
        s.lane = DOUBLE;
        offset--;
    }
    s.index = offset / s.lane;
    return offset % s.lane == 0 && move_structures(ir, word, s, 1);
}

const struct gp_arm_encoding gp_arm64_vector_moves[] = {
    {0xbfe08400, 0x0e000400, copy},            /* dup, ins, smov, umov */
    {0xffe0fc00, 0x5e000400, copy},            /* mov d0, v0.d[1] */
    {0xffe08400, 0x6e000400, insert_element},  /* mov v0.s[1], v1.s[2] */
    {0x9ff80c00, 0x0f000400, immediate},       /* movi, mvni, orr, bic, fmov */
    {0xbfe08400, 0x2e000000, extract},         /* ext */
    {0xbfe08c00, 0x0e000000, look_up},         /* tbl, tbx */
    {0xbf200000, 0x0c000000, many_structures}, /* ld1 to ld4, st1 to st4 */
    {0xbf000000, 0x0d000000, one_structure},   /* the same for one lane, and ld1r to ld4r */
    {},
};
