/* NEON instructions that only move bits: constants, copies, tables, loads and stores. */
#include "arch/arm/lift.h"

enum { BANK_END = FLOAT_REGISTER_COUNT * DOUBLE };

/* A quadword register must start at an even doubleword. */
static bool set_d(struct gp_instruction *ir, uint32_t word, gp_value value)
{
    unsigned size = vector_size(word), place = place_d(word, DOUBLE);
    if (place % size)
        return false;
    set_vector(ir, size, place, value);
    return true;
}

static bool immediate(struct gp_instruction *ir, uint32_t word)
{
    unsigned cmode = gp_bits(word, 8, 4);
    unsigned bits = bit(word, 24) << 7 | gp_bits(word, 16, 3) << 4 | gp_bits(word, 0, 4);
    if (cmode == 15 && bit(word, 5))
        return false;
    gp_value d = get_vector(ir, vector_size(word), place_d(word, DOUBLE));
    return set_d(ir, word, gp_arm_vector_immediate(ir, bit(word, 5), cmode, bits, d));
}

static bool extract(struct gp_instruction *ir, uint32_t word)
{
    unsigned size = vector_size(word), offset = gp_bits(word, 8, 4);
    unsigned n = place_n(word, DOUBLE), m = place_m(word, DOUBLE);
    if (offset >= size || (n | m) % size)
        return false;
    gp_value low = get_vector(ir, size, n);
    return set_d(ir, word, gp_arm_extract_bytes(ir, size, low, get_vector(ir, size, m), offset));
}

static bool duplicate(struct gp_instruction *ir, uint32_t word)
{
    unsigned field = gp_bits(word, 16, 4), lane = 1U << __builtin_ctz(field | DOUBLE);
    return lane < DOUBLE &&
           set_d(ir, word,
                 splat(ir, lane,
                       gp_ir_get_bank(ir, lane, place_m(word, DOUBLE) + field / lane / 2 * lane)));
}

static bool look_up(struct gp_instruction *ir, uint32_t word)
{
    unsigned count = gp_bits(word, 8, 2) + 1, first = place_n(word, DOUBLE),
             d = place_d(word, DOUBLE);
    if (first + count * DOUBLE > BANK_END)
        return false;
    gp_value table[2] = {}, indexes = get_vector(ir, DOUBLE, place_m(word, DOUBLE));
    for (unsigned i = 0; i < count; i++)
        table[i / 2] = set_lane(ir, DOUBLE, table[i / 2], i % 2,
                                gp_ir_get_bank(ir, DOUBLE, first + i * DOUBLE));
    set_vector(ir, DOUBLE, d,
               gp_arm_look_up(ir, table, count * DOUBLE, indexes,
                              bit(word, 6) ? get_vector(ir, DOUBLE, d) : GP_IR_NONE));
    return true;
}

/* Which registers a load or store takes, in doublewords. */
struct layout {
    uint8_t members, spacing, repeats;
};

/* Alignment is only a hint to Unicorn. */
static bool move_structures(struct gp_instruction *ir, uint32_t word, struct gp_arm_structures s,
                            struct layout layout)
{
    enum { NO_WRITEBACK = PC, BY_SIZE = GP_ARM_SP };
    unsigned first = place_d(word, DOUBLE), base = gp_bits(word, 16, 4), step = gp_bits(word, 0, 4);
    unsigned spacing = layout.spacing * DOUBLE, span = layout.repeats * DOUBLE, moved = 0;
    if (base == PC || first + (layout.members - 1) * spacing + span > BANK_END)
        return false;
    bool one_lane = !s.size && s.index != EVERY_LANE;
    unsigned size = (first | span) % QUAD ? DOUBLE : QUAD;
    s.load = bit(word, 21);
    s.members = layout.members;
    s.size = s.size ? size : 0;
    for (unsigned place = first; place < first + span; place += size) {
        for (unsigned i = 0; i < s.members && (!s.load || one_lane); i++)
            s.registers[i] = get_vector(ir, size, place + i * spacing);
        if (s.size || !moved)
            moved += gp_arm_move_structures(ir, &s, WORD, offset_from(ir, base, moved));
        for (unsigned i = 0; i < s.members && s.load; i++)
            set_vector(ir, size, place + i * spacing, s.registers[i]);
    }
    if (step == NO_WRITEBACK)
        return true;
    gp_value by = step == BY_SIZE ? gp_ir_constant(ir, moved) : gp_ir_get(ir, step);
    return gp_arm_set(ir, base, gp_ir_binary(ir, GP_IR_ADD, WORD, gp_ir_get(ir, base), by));
}

static bool many_structures(struct gp_instruction *ir, uint32_t word)
{
    static const struct layout layouts[16] = {
        {4, 1, 1}, {4, 2, 1}, {1, 1, 4}, {2, 2, 2}, {3, 1, 1}, {3, 2, 1},
        {1, 1, 3}, {1, 1, 1}, {2, 1, 1}, {2, 2, 1}, {1, 1, 2},
    };
    struct layout layout = layouts[gp_bits(word, 8, 4)];
    struct gp_arm_structures s = {.lane = 1 << gp_bits(word, 6, 2), .size = DOUBLE};
    unsigned total = layout.members * layout.repeats * DOUBLE,
             alignment = WORD << gp_bits(word, 4, 2);
    return total && total % alignment == 0 && (layout.members == 1 || s.lane < DOUBLE) &&
           move_structures(ir, word, s, layout);
}

static bool every_lane(struct gp_instruction *ir, uint32_t word)
{
    unsigned members = gp_bits(word, 8, 2) + 1, twice = bit(word, 5) + 1;
    struct gp_arm_structures s = {.lane = 1 << gp_bits(word, 6, 2), .index = EVERY_LANE};
    bool aligned = bit(word, 4);
    if (s.lane == DOUBLE && members == 4 && aligned)
        s.lane = WORD;
    if (s.lane == DOUBLE || !bit(word, 21) || (aligned && (members == 3 || members * s.lane == 1)))
        return false;
    return move_structures(ir, word, s, (struct layout){members, twice, members == 1 ? twice : 1});
}

static bool one_lane(struct gp_instruction *ir, uint32_t word)
{
    unsigned members = gp_bits(word, 8, 2) + 1, scale = gp_bits(word, 10, 2);
    unsigned spacing = scale && bit(word, 4 + scale) ? 2 : 1,
             alignment = gp_bits(word, 4, scale == 2 ? 2 : 1);
    /* A bit for each value of the alignment field that is allowed, by members and scale. */
    static const uint8_t allowed[4][3] = {{1, 3, 9}, {3, 3, 3}, {1, 1, 1}, {3, 3, 7}};
    struct gp_arm_structures s = {.lane = 1 << scale, .index = gp_bits(word, 4, 4) >> (scale + 1)};
    return bit(allowed[members - 1][scale], alignment) && (members > 1 || spacing == 1) &&
           move_structures(ir, word, s, (struct layout){members, spacing, 1});
}

const struct gp_arm_encoding gp_arm_vector_moves[] = {
    {0xfeb80090, 0xf2800010, immediate},       /* vmov, vmvn, vorr, vbic */
    {0xffb00010, 0xf2b00000, extract},         /* vext */
    {0xffb00f90, 0xf3b00c00, duplicate},       /* vdup.8 q0, d0[1] */
    {0xffb00c10, 0xf3b00800, look_up},         /* vtbl, vtbx */
    {0xff900000, 0xf4000000, many_structures}, /* vld1 to vld4, vst1 to vst4 */
    {0xff900c00, 0xf4800c00, every_lane},      /* vld1.8 {d0[]}, [r0] */
    {0xff900000, 0xf4800000, one_lane},        /* vld1.8 {d0[1]}, [r0] */
    {},
};
