/* Every form of the MIPS lifter against Unicorn, in both byte orders. */
#include "arch/mips/lift.h"
#include "arch/unicorn_port.h"
#include "base/random.h"
#include "tests/unit/differential.h"
#include "tests/unit/unit.h"

enum { MOST_CASES = 2048, TRIALS = 40 };
enum { USES_ADDRESSES = 31 }; /* a byte of a case, past its instructions, that tells prepare() */

struct cases {
    const struct gp_arch *arch;
    struct gp_decoder *decoder;
    uint64_t random;
    size_t count;
    struct differential_case items[MOST_CASES];
};

static const struct gp_instruction *lift(struct cases *cases, uint32_t word)
{
    static struct gp_instruction ir;
    uint8_t bytes[WORD];
    gp_put_integer(bytes, WORD, cases->arch->big_endian, word);
    gp_lift(cases->decoder, RIG_CODE, 0, bytes, WORD, &ir);
    return &ir;
}

/* Few registers, so that they coincide, and mostly even ones and short offsets, which are valid. */
static uint32_t likely_fields(uint64_t *random)
{
    enum { FCSR_AND_TLS = 29, FEW_EVEN_REGISTERS = RS(6) | RT(6) | RD(6) | SA(6) };
    uint32_t bits = gp_random(random);
    switch (gp_random(random) % 6) {
    case 0:
        return bits;
    case 1:
        return bits | RD(FCSR_AND_TLS);
    case 2:
        return (bits & ~0xffff) | (uint16_t)(int8_t)bits;
    case 3:
        return bits & (RS(31) | RT(31) | 0xf8);
    default:
        return bits & (FEW_EVEN_REGISTERS | RS(1) | 0x3f);
    }
}

/* A word of a form: one that is modelled, if the form has any. Jumps land among the traps. */
static uint32_t instance(struct cases *cases, const struct gp_mips_form *form)
{
    enum { ATTEMPTS = 200, PAST_THE_CASE = 9 };
    uint32_t word = 0;
    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
        word = (likely_fields(&cases->random) & ~form->mask) | form->match;
        if (!lift(cases, word)->opaque)
            break;
    }
    const struct gp_instruction *ir = lift(cases, word);
    if (ir->fixed_place)
        return form->match | (RIG_CODE + RIG_AREA / 2) / WORD;
    return ir->direct ? (word & ~0xffff) | PAST_THE_CASE : word;
}

static const struct gp_mips_form *any_form(struct cases *cases, const struct gp_mips_form *table)
{
    size_t count = 1;
    while (table[count].lift)
        count++;
    return &table[gp_random(&cases->random) % count];
}

static bool uses_addresses(const struct gp_instruction *ir)
{
    for (const struct gp_ir_op *op = ir->ops; op < ir->ops + ir->op_count; op++)
        if (op->code == GP_IR_LOAD || op->code == GP_IR_STORE)
            return true;
    return ir->delay_slot && !ir->direct;
}

static void append(struct cases *cases, uint32_t word)
{
    struct differential_case *which = &cases->items[cases->count - 1];
    gp_put_integer(which->bytes + which->length, WORD, cases->arch->big_endian, word);
    which->length += WORD;
    which->bytes[USES_ADDRESSES] |= uses_addresses(lift(cases, word));
}

static void start_case(struct cases *cases, uint32_t word)
{
    assert_true(cases->count < MOST_CASES);
    // NOLINTNEXTLINE(*ArrayBound): a failed assertion does not return
    cases->items[cases->count++] = (struct differential_case){};
    append(cases, word);
}

static void add_forms(struct cases *cases, const struct gp_mips_form *table)
{
    enum { INSTANCES = 4 };
    for (const struct gp_mips_form *form = table; form->lift; form++) {
        for (unsigned i = 0; i < INSTANCES; i++) {
            uint32_t word = instance(cases, form);
            const struct gp_instruction *ir = lift(cases, word);
            bool has_slot = ir->delay_slot;
            if (ir->opaque)
                break;
            start_case(cases, word);
            if (has_slot)
                append(cases, instance(cases, any_form(cases, gp_mips_integer_forms)));
        }
    }
}

/* Results and sticky flags pass from one instruction to the next. */
static void add_sequences(struct cases *cases, const struct gp_mips_form *table)
{
    enum { SEQUENCES = 30, LENGTH = 4, CFC1_V0 = 0x4442f800 };
    for (unsigned i = 0; i < SEQUENCES; i++) {
        start_case(cases, instance(cases, any_form(cases, table)));
        for (unsigned more = 1; more < LENGTH; more++) {
            uint32_t word = instance(cases, any_form(cases, table));
            if (word / RS(1) != CFC1_V0 / RS(1))
                append(cases, word);
        }
        append(cases, CFC1_V0);
    }
}

static void add_atomics(struct cases *cases)
{
    enum { LL_V0 = 0xc3a20000, SW_A0 = 0xafa40000, SC_V1 = 0xe3a30000 }; /* all at 0(sp) */
    start_case(cases, LL_V0);
    append(cases, SC_V1);
    start_case(cases, LL_V0);
    append(cases, SW_A0);
    append(cases, SC_V1);
}

static void prepare(const struct differential_case *which, struct gp_cpu *cpu, uint8_t *,
                    uint64_t *random)
{
    enum { CODES_AND_FLAGS = 0xfe81f07c };
    /* Unicorn 2.0 takes the upper half of memory to be the kernel's segments. */
    if (GP_UNICORN_IS_2_0 && which->bytes[USES_ADDRESSES])
        for (unsigned reg = 0; reg <= GP_MIPS_RA; reg++)
            cpu->reg[reg] &= INT32_MAX / 2;
    cpu->reg[GP_MIPS_HI] = (uint32_t)gp_random(random);
    cpu->reg[GP_MIPS_LO] = (uint32_t)gp_random(random);
    cpu->reg[GP_MIPS_TLS] = (uint32_t)gp_random(random);
    uint32_t fcsr = gp_random(random), choice = gp_random(random) % 8;
    fcsr &=
        choice ? CODES_AND_FLAGS : (CODES_AND_FLAGS & ~GP_MIPS_FCSR_CAUSE) | GP_MIPS_FCSR_CONTROL;
    gp_mips_set_fcsr(cpu, choice % 2 ? fcsr & ~GP_MIPS_FCSR_STATUS : fcsr);
}

/* What translated code keeps for itself. */
static void normalise(struct gp_cpu *cpu)
{
    memset(cpu->bank + GP_MIPS_BANK_OPERANDS, 0, GP_BANK_SIZE - GP_MIPS_BANK_OPERANDS);
    cpu->reg[GP_MIPS_LINKED_ADDRESS] = cpu->reg[GP_MIPS_LINKED_VALUE] = 0;
}

static void test_target(void **state)
{
    static struct cases cases;
    cases.arch = gp_arch_by_name(*state);
    cases.decoder = gp_decoder_create(cases.arch, true);
    assert_non_null(cases.decoder);
    for (unsigned round = 0; round < differential_rounds(); round++) {
        cases.random = 2 * round + cases.arch->big_endian;
        cases.count = 0;
        add_forms(&cases, gp_mips_integer_forms);
        add_forms(&cases, gp_mips_memory_forms);
        add_forms(&cases, gp_mips_control_forms);
        add_forms(&cases, gp_mips_float_forms);
        add_sequences(&cases, gp_mips_integer_forms);
        add_sequences(&cases, gp_mips_float_forms);
        add_atomics(&cases);
        differential_check_most_translated(&(struct differential){
            *state, cases.items, cases.count, TRIALS, cases.random, prepare, normalise});
    }
    gp_decoder_destroy(cases.decoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"mips", test_target, .initial_state = "mips"},
        {"mipsel", test_target, .initial_state = "mipsel"},
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
