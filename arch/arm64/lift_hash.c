/* The steps of SHA-1 and SHA-256, a word at a time. */
#include "arch/arm64/lift.h"

enum { WORDS = QUAD / WORD };

struct words {
    gp_value of[WORDS];
};

static struct words get_words(struct gp_instruction *ir, uint32_t word, unsigned field)
{
    struct words words;
    for (unsigned i = 0; i < WORDS; i++)
        words.of[i] = get_element(ir, WORD, register_at(word, field), i);
    return words;
}

static bool set_words(struct gp_instruction *ir, uint32_t word, struct words words)
{
    gp_value vector = GP_IR_NONE;
    for (unsigned i = 0; i < WORDS; i++)
        vector = set_lane(ir, WORD, vector, i, words.of[i]);
    return set_v(ir, QUAD, register_at(word, RD), vector);
}

static gp_value of_three(struct gp_instruction *ir, enum gp_ir_code code, gp_value a, gp_value b,
                         gp_value c)
{
    return gp_ir_binary(ir, code, WORD, gp_ir_binary(ir, code, WORD, a, b), c);
}

static gp_value rotate_left(struct gp_instruction *ir, gp_value a, unsigned by)
{
    return gp_ir_with(ir, GP_IR_ROR, WORD, a, 32 - by);
}

static gp_value choose(struct gp_instruction *ir, const gp_value *x)
{
    return gp_arm_merge(ir, x[0], x[1], x[2]);
}

static gp_value parity(struct gp_instruction *ir, const gp_value *x)
{
    return of_three(ir, GP_IR_XOR, x[0], x[1], x[2]);
}

static gp_value majority(struct gp_instruction *ir, const gp_value *x)
{
    return gp_arm_merge(ir, gp_ir_binary(ir, GP_IR_XOR, WORD, x[1], x[2]), x[0], x[1]);
}

static bool sha1_rounds(struct gp_instruction *ir, uint32_t word)
{
    static gp_value (*const functions[])(struct gp_instruction *,
                                         const gp_value *) = {choose, parity, majority};
    struct words x = get_words(ir, word, RD), w = get_words(ir, word, RM);
    gp_value y = get_v(ir, WORD, register_at(word, RN));
    for (unsigned i = 0; i < WORDS; i++) {
        gp_value sum =
            of_three(ir, GP_IR_ADD, y, w.of[i], functions[gp_bits(word, 12, 2)](ir, x.of + 1));
        sum = gp_ir_binary(ir, GP_IR_ADD, WORD, sum, rotate_left(ir, x.of[0], 5));
        y = x.of[3];
        x = (struct words){{sum, x.of[0], rotate_left(ir, x.of[1], 30), x.of[2]}};
    }
    return set_words(ir, word, x);
}

static bool sha1_rotate(struct gp_instruction *ir, uint32_t word)
{
    return set_v(ir, WORD, register_at(word, RD),
                 rotate_left(ir, get_v(ir, WORD, register_at(word, RN)), 30));
}

static bool sha1_begin_schedule(struct gp_instruction *ir, uint32_t word)
{
    unsigned d = register_at(word, RD);
    gp_value old = get_v(ir, QUAD, d), m = get_v(ir, QUAD, register_at(word, RM));
    gp_value later =
        gp_arm_extract_bytes(ir, QUAD, old, get_v(ir, QUAD, register_at(word, RN)), DOUBLE);
    return set_v(ir, QUAD, d, bitwise(ir, GP_IR_XOR, bitwise(ir, GP_IR_XOR, old, m), later));
}

static bool sha1_end_schedule(struct gp_instruction *ir, uint32_t word)
{
    struct words d = get_words(ir, word, RD), n = get_words(ir, word, RN);
    for (unsigned i = 0; i < WORDS; i++)
        d.of[i] = rotate_left(
            ir, gp_ir_binary(ir, GP_IR_XOR, WORD, d.of[i], i + 1 < WORDS ? n.of[i + 1] : d.of[0]),
            1);
    return set_words(ir, word, d);
}

/* The standard's four sigma functions: two rotations, and a third or a shift. */
struct sigma {
    uint8_t first, second, third, code;
};

static gp_value sigma(struct gp_instruction *ir, gp_value a, struct sigma by)
{
    gp_value first = gp_ir_with(ir, GP_IR_ROR, WORD, a, by.first);
    gp_value second = gp_ir_with(ir, GP_IR_ROR, WORD, a, by.second);
    return of_three(ir, GP_IR_XOR, first, second, gp_ir_with(ir, by.code, WORD, a, by.third));
}

static bool sha256_rounds(struct gp_instruction *ir, uint32_t word)
{
    const struct sigma of_x = {2, 13, 22, GP_IR_ROR}, of_y = {6, 11, 25, GP_IR_ROR};
    bool second_part = bit(word, 12);
    struct words x = get_words(ir, word, second_part ? RN : RD),
                 y = get_words(ir, word, second_part ? RD : RN);
    struct words w = get_words(ir, word, RM);
    for (unsigned i = 0; i < WORDS; i++) {
        gp_value sum = of_three(ir, GP_IR_ADD, y.of[3], w.of[i], choose(ir, y.of));
        sum = gp_ir_binary(ir, GP_IR_ADD, WORD, sum, sigma(ir, y.of[0], of_y));
        gp_value most = majority(ir, x.of);
        y = (struct words){
            {gp_ir_binary(ir, GP_IR_ADD, WORD, sum, x.of[3]), y.of[0], y.of[1], y.of[2]}};
        x = (struct words){{of_three(ir, GP_IR_ADD, sum, most, sigma(ir, x.of[0], of_x)), x.of[0],
                            x.of[1], x.of[2]}};
    }
    return set_words(ir, word, second_part ? y : x);
}

static bool sha256_begin_schedule(struct gp_instruction *ir, uint32_t word)
{
    struct words d = get_words(ir, word, RD);
    for (unsigned i = 0; i < WORDS; i++) {
        gp_value next = i + 1 < WORDS ? d.of[i + 1] : get_v(ir, WORD, register_at(word, RN));
        d.of[i] = gp_ir_binary(ir, GP_IR_ADD, WORD, d.of[i],
                               sigma(ir, next, (struct sigma){7, 18, 3, GP_IR_SHR}));
    }
    return set_words(ir, word, d);
}

static bool sha256_end_schedule(struct gp_instruction *ir, uint32_t word)
{
    struct words d = get_words(ir, word, RD), n = get_words(ir, word, RN),
                 m = get_words(ir, word, RM);
    for (unsigned i = 0; i < WORDS; i++) {
        gp_value mixed =
            sigma(ir, i < 2 ? m.of[i + 2] : d.of[i - 2], (struct sigma){17, 19, 10, GP_IR_SHR});
        d.of[i] = of_three(ir, GP_IR_ADD, d.of[i], i + 1 < WORDS ? n.of[i + 1] : m.of[0], mixed);
    }
    return set_words(ir, word, d);
}

const struct gp_arm_encoding gp_arm64_hashes[] = {
    {0xffe0fc00, 0x5e003000, sha1_begin_schedule},   /* sha1su0 */
    {0xffe0cc00, 0x5e000000, sha1_rounds},           /* sha1c, sha1p, sha1m */
    {0xfffffc00, 0x5e280800, sha1_rotate},           /* sha1h */
    {0xfffffc00, 0x5e281800, sha1_end_schedule},     /* sha1su1 */
    {0xffe0ec00, 0x5e004000, sha256_rounds},         /* sha256h, sha256h2 */
    {0xfffffc00, 0x5e282800, sha256_begin_schedule}, /* sha256su0 */
    {0xffe0fc00, 0x5e006000, sha256_end_schedule},   /* sha256su1 */
    {},
};
