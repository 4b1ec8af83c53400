/* Moving lanes about: within registers, and to and from structures in memory. */
#include "arch/arm_shared/lanes.h"

static struct gp_ir_op shuffle_of(gp_value a, gp_value b)
{
    return (struct gp_ir_op){.code = GP_IR_SHUFFLE, .size = 1, .vector = true, .a = a, .b = b};
}

/* Byte i is byte places[i] of two or more sources, laid end to end. */
static gp_value gather(struct gp_instruction *ir, const gp_value *sources, unsigned count,
                       const uint8_t places[QUAD])
{
    gp_value result = sources[0];
    for (unsigned next = 1; next < count; next++) {
        struct gp_ir_op op = shuffle_of(result, sources[next]);
        for (unsigned i = 0; i < QUAD; i++) {
            uint8_t offset = places[i] % QUAD, so_far = next == 1 ? offset : i;
            op.bytes[i] = places[i] / QUAD == next ? QUAD + offset : so_far;
        }
        result = gp_ir_add(ir, op);
    }
    return result;
}

/* Of lanes numbered through n and then m. */
static unsigned source_lane(enum gp_arm_base base, unsigned count, unsigned i, unsigned part)
{
    if (base == OP_UNZIP)
        return 2 * i + part;
    return i % 2 * count + (base == OP_ZIP ? i / 2 + part * count / 2 : i - i % 2 + part);
}

/* From a place in n and then m, each of that size, to one in two whole vectors. */
static unsigned spread(unsigned place, unsigned size)
{
    return place / size * QUAD + place % size;
}

gp_value gp_arm_permute(struct gp_instruction *ir, enum gp_arm_base base, unsigned lane,
                        unsigned size, gp_value n, gp_value m, unsigned part)
{
    struct gp_ir_op op = shuffle_of(n, m);
    for (unsigned i = 0; i < QUAD; i++)
        op.bytes[i] =
            spread(source_lane(base, size / lane, i % size / lane, part) * lane + i % lane, size);
    return gp_ir_add(ir, op);
}

gp_value gp_arm_mirror(struct gp_instruction *ir, gp_value a, unsigned mask)
{
    struct gp_ir_op op = shuffle_of(a, a);
    for (unsigned i = 0; i < QUAD; i++)
        op.bytes[i] = i ^ mask;
    return gp_ir_add(ir, op);
}

gp_value gp_arm_extract_bytes(struct gp_instruction *ir, unsigned size, gp_value n, gp_value m,
                              unsigned offset)
{
    struct gp_ir_op op = shuffle_of(n, m);
    for (unsigned i = 0; i < QUAD; i++)
        op.bytes[i] = spread(i % size + offset, size);
    return gp_ir_add(ir, op);
}

gp_value gp_arm_look_up(struct gp_instruction *ir, const gp_value *table, unsigned size,
                        gp_value indexes, gp_value otherwise)
{
    gp_value result = GP_IR_NONE;
    if (otherwise)
        result = bitwise(ir, GP_IR_AND, otherwise,
                         gp_ir_lanes(ir, GP_IR_LEU, BYTE, lanes_constant(ir, BYTE, size), indexes));
    for (unsigned start = 0; start < size; start += QUAD) {
        gp_value here =
            start ? gp_ir_lanes(ir, GP_IR_SUB, BYTE, indexes, lanes_constant(ir, BYTE, start))
                  : indexes;
        /* pshufb gives zero for an index whose top bit is set. */
        here = host(ir, "paddusb %1, %0", here, lanes_constant(ir, BYTE, 0x80 - QUAD));
        gp_value found = host(ir, "pshufb %1, %0", table[start / QUAD], here);
        result = result ? bitwise(ir, GP_IR_OR, result, found) : found;
    }
    return result;
}

static void move_one(struct gp_instruction *ir, struct gp_arm_structures *s, unsigned member,
                     gp_value address)
{
    gp_value *reg = &s->registers[member];
    if (!s->load)
        gp_ir_store(ir, s->lane, address, get_lane(ir, s->lane, *reg, s->index));
    else if (s->index == EVERY_LANE)
        *reg = splat(ir, s->lane, gp_ir_load(ir, s->lane, address));
    else
        *reg = set_lane(ir, s->lane, *reg, s->index, gp_ir_load(ir, s->lane, address));
}

/* From pieces of memory to a member's register, or from the registers to a piece. */
static gp_value regroup(struct gp_instruction *ir, const struct gp_arm_structures *s,
                        const gp_value *sources, unsigned which)
{
    uint8_t places[QUAD];
    unsigned count = s->size / s->lane;
    if (s->members == 1)
        return sources[0];
    for (unsigned i = 0; i < QUAD; i++) {
        unsigned index = i % s->size / s->lane, in_memory = which * count + index;
        unsigned from = s->load ? index * s->members + which
                                : in_memory % s->members * count + in_memory / s->members;
        places[i] = spread(from * s->lane + i % s->lane, s->size);
    }
    return gather(ir, sources, s->members, places);
}

unsigned gp_arm_move_structures(struct gp_instruction *ir, struct gp_arm_structures *s,
                                unsigned address_size, gp_value address)
{
    unsigned step = s->size ? s->size : s->lane;
    gp_value pieces[4];
    for (unsigned i = 0; i < s->members; i++) {
        gp_value at = i ? displace(ir, address_size, address, i * step) : address;
        if (!s->size)
            move_one(ir, s, i, at);
        else if (s->load)
            pieces[i] = as_vector(ir, step, gp_ir_load(ir, step, at));
        else
            gp_ir_store(ir, step, at, low_part(ir, step, regroup(ir, s, s->registers, i)));
    }
    for (unsigned i = 0; s->size && s->load && i < s->members; i++)
        s->registers[i] = regroup(ir, s, pieces, i);
    return step * s->members;
}
