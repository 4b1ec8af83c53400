/* Every modelled instruction of the ia32 opcode maps against Unicorn, alone and in sequences. */
#include "arch/ia32/registers.h"
#include "arch/lifter.h"
#include "base/array.h"
#include "base/bytes.h"
#include "base/random.h"
#include "tests/unit/differential.h"
#include "tests/unit/unit.h"

enum { MOST_CASES = 8192, TRIALS = 24, DWORD = 4, TLS_BASE = 0x48 };
enum { MIDDLE = DIFFERENTIAL_DATA + GP_PAGE_SIZE };

struct cases {
    struct gp_decoder *decoder;
    uint64_t random;
    size_t count;
    struct differential_case items[MOST_CASES];
    bool in_sequences[MOST_CASES], ends_sequences[MOST_CASES];
};

/* Often small, or at the edge of a byte. */
static uint32_t any_immediate(uint64_t *random)
{
    uint32_t bits = gp_random(random), choices[] = {bits, bits, bits % 8, bits % 34, 0x80, -1};
    return choices[gp_random(random) % GP_COUNT(choices)];
}

/* Writes ModRM and what follows it, for an address that is often in the data. */
static uint8_t *put_memory_operand(uint8_t *next, unsigned field, uint64_t *random)
{
    enum { SIB = 4, ABSOLUTE = 5, SHORT_DISPLACEMENT = 0x40 };
    unsigned choice = gp_random(random) % 4, bits = gp_random(random);
    if (choice == 0) {
        *next++ = field << 3 | ABSOLUTE;
        gp_put_integer(next, DWORD, false, MIDDLE + (int8_t)bits);
        return next + DWORD;
    }
    unsigned base = choice == 1 ? SIB : bits % 8;
    *next++ = SHORT_DISPLACEMENT | field << 3 | base;
    if (base == SIB)
        *next++ = bits & 8 ? GP_IA32_ESP << 3 | GP_IA32_ESP : bits >> 8;
    *next++ = bits >> 16;
    return next;
}

static bool is_prefix_or_escape(uint8_t byte)
{
    return byte && strchr("\x0f\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", byte);
}

/* On Unicorn these keep the other flags only for code that reads them, so a fault after one, in
 * code that then sets the flags, could show a difference. */
static bool ends_sequences(unsigned id)
{
    return id == X86_INS_BT || id == X86_INS_BTS || id == X86_INS_BTR || id == X86_INS_BTC ||
           id == X86_INS_CMPXCHG8B;
}

/* Adds the instruction if it is modelled and is not the one named `last`. Returns its name. */
static unsigned add(struct cases *cases, struct differential_case which, unsigned last)
{
    static struct gp_instruction ir;
    gp_lift(cases->decoder, RIG_CODE, 0, which.bytes, sizeof which.bytes, &ir);
    const cs_insn *decoded = gp_decode(cases->decoder, RIG_CODE, which.bytes, ir.length);
    if (ir.opaque || !decoded || decoded->id == last)
        return last;
    which.length = ir.length;
    if (ir.direct && ir.target != ir.pc) { /* it lands among the traps that follow */
        unsigned size = ir.length > DWORD ? DWORD : 1;
        gp_put_integer(which.bytes + ir.length - size, size, false, 8);
    }
    assert_true(cases->count < MOST_CASES);
    cases->in_sequences[cases->count] = ir.flow == GP_FLOW_NEXT;
    cases->ends_sequences[cases->count] = ends_sequences(decoded->id);
    cases->items[cases->count++] = which;
    return decoded->id;
}

static struct differential_case encode(struct cases *cases, const char *lead, unsigned opcode,
                                       bool on_memory, unsigned fields)
{
    enum { REGISTER = 0xc0 };
    struct differential_case which = {};
    uint8_t *next = mempcpy(which.bytes, lead, strlen(lead));
    *next++ = opcode;
    if (on_memory)
        next = put_memory_operand(next, fields >> 3, &cases->random);
    else
        *next++ = REGISTER | fields;
    gp_put_integer(next, DWORD, false, any_immediate(&cases->random));
    return which;
}

/* One case for each name that the opcode has, on a register and on memory. */
static void add_opcode(struct cases *cases, const char *lead, unsigned opcode)
{
    bool is_x87 = !*lead && opcode >= 0xd8 && opcode <= 0xdf;
    unsigned step = is_x87 ? 1 : 8, first = gp_random(&cases->random) % 64;
    for (unsigned on_memory = 0; on_memory < 2; on_memory++) {
        unsigned last = X86_INS_INVALID;
        for (unsigned i = 0; i < 64; i += on_memory ? 8 : step) {
            unsigned fields = (first + i) % 64;
            if (!is_x87 && gp_random(&cases->random) % 8 == 0)
                fields = fields / 8 * 9; /* the same register twice */
            last = add(cases, encode(cases, lead, opcode, on_memory, fields), last);
        }
    }
}

static void add_map(struct cases *cases, const char *lead, unsigned first, unsigned last)
{
    enum { THREE_BYTE_38 = 0x38, THREE_BYTE_3A = 0x3a };
    size_t length = strlen(lead);
    bool is_one_byte = !strchr(lead, 0x0f), is_two_byte = length && lead[length - 1] == 0x0f;
    for (unsigned opcode = first; opcode <= last; opcode++)
        if (!(is_one_byte && is_prefix_or_escape(opcode)) &&
            !(is_two_byte && (opcode == THREE_BYTE_38 || opcode == THREE_BYTE_3A)))
            add_opcode(cases, lead, opcode);
}

static void add_sequences(struct cases *cases, unsigned count)
{
    size_t singles = cases->count;
    for (unsigned i = 0; singles && i < count; i++) {
        struct differential_case *which = &cases->items[cases->count++];
        *which = (struct differential_case){};
        while (which->length + GP_LONGEST_INSTRUCTION <= sizeof which->bytes) {
            size_t index = gp_random(&cases->random) % singles;
            const struct differential_case *part = &cases->items[index];
            if (!cases->in_sequences[index])
                continue;
            memcpy(which->bytes + which->length, part->bytes, part->length);
            which->length += part->length;
            if (cases->ends_sequences[index])
                break;
        }
    }
}

/* Unicorn works flags out lazily, by the last instruction that set them. So each kind of those
 * comes before each instruction that keeps or reads flags, which often faults. */
static void add_flag_pairs(struct cases *cases)
{
    // clang-format off
    static const char *const setters[] = {
        "\x90", "\x01\xc8", "\x11\xc8", "\x39\xc8", "\x18\xc8", /* nop, add, adc, cmp, sbb */
        "\x85\xc8", "\x31\xc0", "\x40", "\xf7\xe1", "\xf9",     /* test, xor, inc, mul, stc */
        "\xd1\xe0", "\xd1\xc0",                                 /* shl and rol by 1 */
        "\xd3\xf8", "\xd3\xc8", "\x39\xc8\xd3\xe0"};            /* sar, ror, cmp and shl by cl */
    static const char *const users[] = {
        "\x0f\x90\x03", "\x0f\x92\x03", "\x0f\x94\x03", "\x0f\x96\x03",  /* setcc to (ebx) */
        "\x0f\x98\x03", "\x0f\x9a\x03", "\x0f\x9c\x03", "\x0f\x9e\x03",
        "\x0f\x4a\x03", "\x11\x03", "\xff\x03", "\xd1\x03",              /* cmovp, adc, inc, rol */
        "\xf7\xf3", "\x0f\xa3\xd1", "\x0f\xab\x13", "\xf0\x0f\xc7\x0b"}; /* div, bt, bts, cmpxchg8b */
    // clang-format on
    for (size_t i = 0; i < GP_COUNT(setters) * GP_COUNT(users); i++) {
        struct differential_case *which = &cases->items[cases->count++];
        *which = (struct differential_case){};
        which->length = snprintf((char *)which->bytes, sizeof which->bytes, "%s%s",
                                 setters[i / GP_COUNT(users)], users[i % GP_COUNT(users)]);
    }
}

/* A double or an integer from the bank's random bits, perhaps with more digits than a double has.
 */
static void make_extended(uint8_t *bytes, uint64_t *random)
{
    double number;
    memcpy(&number, bytes, sizeof number);
    uint64_t choice = gp_random(random);
    long double extended = number;
    if (choice % 8 == 0)
        extended = (int64_t)gp_random(random) >> choice / 8 % 64;
    else if (choice % 8 == 1)
        extended = (int8_t)(choice >> 8) / 4.0L;
    else if (choice % 8 == 2)
        extended *= 1 + 0x1p-60L;
    memcpy(bytes, &extended, GP_IR_EXTENDED);
}

static void prepare_float(struct gp_cpu *cpu, uint64_t *random)
{
    enum { X87_MODES = 0x0f3f, SSE_MODES = 0xe040 };
    uint64_t bits = gp_random(random), choice = gp_random(random) % 16;
    cpu->reg[GP_IA32_X87_TOP] = bits % 8;
    cpu->reg[GP_IA32_X87_IN_USE] = (uint8_t)(bits >> 16);
    cpu->reg[GP_IA32_X87_STATUS] =
        bits >> 24 & (choice % 4 ? GP_X87_CODES : GP_X87_CODES | GP_IA32_STICKY_FLAGS);
    cpu->reg[GP_IA32_SSE_STICKY] = choice % 4 ? 0 : bits >> 56 & GP_IA32_STICKY_FLAGS;
    if (choice > 8)
        cpu->reg[GP_IA32_X87_CONTROL] ^= bits >> 40 & X87_MODES;
    if (choice == 4)
        cpu->reg[GP_IA32_MXCSR] ^= bits >> 40 & SSE_MODES;
    for (unsigned i = 0; i < 8; i++)
        make_extended(cpu->bank + GP_IA32_BANK_X87 + i * GP_IA32_BANK_STRIDE, random);
}

static void prepare(const struct differential_case *, struct gp_cpu *cpu, uint8_t *data,
                    uint64_t *random)
{
    uint64_t bits = gp_random(random), *reg = cpu->reg;
    prepare_float(cpu, random);
    reg[GP_IA32_DF] = bits & 1;
    reg[GP_IA32_GS] = GP_IA32_FIRST_TLS_ENTRY << 3 | 3;
    reg[GP_IA32_TLS_DESCRIPTOR] = 0x00cff3000000ffff | TLS_BASE << 16;
    switch (bits / 2 % 8) {
    case 0: /* strings, and products that fit */
    case 1:
        reg[GP_IA32_ESI] = MIDDLE - (bits >> 8) % 64;
        reg[GP_IA32_EDI] = bits & 16 ? reg[GP_IA32_ESI] : MIDDLE + (bits >> 16) % 64;
        reg[GP_IA32_ECX] = (bits >> 24) % 5;
        break;
    case 2: /* quotients that fit */
        reg[GP_IA32_EAX] = (uint32_t)(int8_t)(bits >> 8);
        reg[GP_IA32_EDX] = (uint32_t)((int32_t)reg[GP_IA32_EAX] >> 31);
        break;
    case 3: /* comparisons that find equality */
        memset(data + GP_PAGE_SIZE - 384, (uint8_t)(bits >> 8), 768);
        reg[GP_IA32_EAX] = reg[GP_IA32_EDX] = (uint8_t)(bits >> 8) * 0x01010101u;
        memcpy(cpu->bank, cpu->bank + GP_IA32_BANK_X87 / 2, GP_IA32_BANK_X87 / 2);
        break;
    default:
        break;
    }
}

static void clear_padding(struct gp_cpu *cpu)
{
    for (unsigned i = 0; i < 8; i++)
        memset(cpu->bank + GP_IA32_BANK_X87 + i * GP_IA32_BANK_STRIDE + GP_IR_EXTENDED, 0,
               GP_IA32_BANK_STRIDE - GP_IR_EXTENDED);
}

struct map {
    const char *lead;
    unsigned first, last;
};

/* Each test takes a list of parts of the opcode maps, which ends in an empty one. */
static void test_maps(void **state)
{
    enum { SEQUENCES = 60 };
    static struct cases cases;
    cases.decoder = gp_decoder_create(gp_arch_by_name("ia32"), true);
    assert_non_null(cases.decoder);
    for (unsigned round = 0; round < differential_rounds(); round++) {
        cases.random = round;
        cases.count = 0;
        for (const struct map *map = *state; map->lead; map++)
            add_map(&cases, map->lead, map->first, map->last);
        add_sequences(&cases, SEQUENCES);
        differential_check_most_translated(&(struct differential){
            "ia32", cases.items, cases.count, TRIALS, cases.random, prepare, clear_padding});
    }
    gp_decoder_destroy(cases.decoder);
}

static void test_flag_pairs(void **)
{
    static struct cases cases;
    add_flag_pairs(&cases);
    differential_check_most_translated(&(struct differential){"ia32", cases.items, cases.count,
                                                              TRIALS * differential_rounds(), 0,
                                                              prepare, clear_padding});
}

int main(void)
{
    // clang-format off
    static struct map integer[] = {
        {"", 0x00, 0xd7}, {"", 0xe0, 0xff}, {"\x66", 0x00, 0xd7}, {"\x66", 0xe0, 0xff},
        {"\x0f", 0x0d, 0x0d}, {"\x0f", 0x18, 0x1f}, {"\x0f", 0x40, 0x4f}, {"\x0f", 0x80, 0xc1},
        {"\x0f", 0xc3, 0xc3}, {"\x0f", 0xc7, 0xcf}, {"\x66\x0f", 0x40, 0x43}, {"\x66\x0f", 0xa0, 0xc1},
        {"\xf3\x0f", 0xb8, 0xbd}, {"\xf3", 0x90, 0x90}, {"\xf3", 0xc3, 0xc3}, {"\x3e", 0xff, 0xff},
        {}};
    static struct map prefixed[] = {
        {"\xf3", 0xa4, 0xaf}, {"\xf2", 0xa4, 0xaf}, {"\x66\xf3", 0xa4, 0xaf}, {"\xf3\x66", 0xa4, 0xaf},
        {"\x65", 0x00, 0x03}, {"\x65", 0x86, 0xaf}, {"\x65", 0xc6, 0xc7}, {"\x65", 0xff, 0xff},
        {"\xf0", 0x00, 0x37}, {"\xf0", 0x80, 0x87}, {"\xf0", 0xf6, 0xff}, {"\xf0\x0f", 0xab, 0xc7},
        {"\x66\xf0\x0f", 0xb0, 0xc1}, {}};
    static struct map x87[] = {{"", 0xd8, 0xdf}, {"", 0xd8, 0xdf}, {}};
    static struct map sse[] = {
        {"\x0f", 0x10, 0x17}, {"\x0f", 0x28, 0x2f}, {"\x0f", 0x50, 0x5f}, {"\x0f", 0xc2, 0xc6},
        {"\x0f", 0xae, 0xae},
        {"\x66\x0f", 0x10, 0x2f}, {"\x66\x0f", 0x50, 0x7f}, {"\x66\x0f", 0xc2, 0xff},
        {"\xf2\x0f", 0x10, 0x2f}, {"\xf2\x0f", 0x50, 0x7f}, {"\xf2\x0f", 0xc2, 0xff},
        {"\xf3\x0f", 0x10, 0x2f}, {"\xf3\x0f", 0x50, 0x7f}, {"\xf3\x0f", 0xc2, 0xff},
        {"\xf2\x0f\x38", 0xf0, 0xf1}, {"\x66\x0f\x38", 0x00, 0xff}, {"\x66\x0f\x3a", 0x00, 0xff},
        {"\x66\x0f\x3a", 0x62, 0x63}, {"\x66\x0f\x3a", 0x62, 0x63}, {}};
    static struct map mmx[] = {
        {"\x0f", 0x60, 0x7f}, {"\x0f", 0xc4, 0xc5}, {"\x0f", 0xd0, 0xff}, {"\x0f\x38", 0x00, 0x1f},
        {"\x0f\x3a", 0x0f, 0x0f}, {"\xf2\x0f", 0xd6, 0xd6}, {"\xf3\x0f", 0xd6, 0xd6},
        {"", 0xd9, 0xd9}, {}};
    // clang-format on
    const struct CMUnitTest tests[] = {
        {"integer", test_maps, .initial_state = integer},
        {"prefixed", test_maps, .initial_state = prefixed},
        cmocka_unit_test(test_flag_pairs),
        {"x87", test_maps, .initial_state = x87},
        {"sse", test_maps, .initial_state = sse},
        {"mmx", test_maps, .initial_state = mmx},
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
