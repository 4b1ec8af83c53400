/* arm and arm64 against Unicorn. Instruction words are drawn at random, class by class, and sorted
 * into forms by the IR that they give, so that a rare form is tried as often as a common one. */
#include "arch/arm/registers.h"
#include "arch/arm64/registers.h"
#include "arch/lifter.h"
#include "base/array.h"
#include "base/bytes.h"
#include "base/random.h"
#include "tests/unit/differential.h"
#include "tests/unit/unit.h"

enum { DRAWS = 20000, TRIALS = 12, SEQUENCES = 200, FORM_SLOTS = 1 << 20 };

struct class {
    uint32_t mask, match; /* of two halfwords, the first is the upper */
};

struct instruction_set {
    const char *target;
    unsigned mode;
    const struct class *classes; /* the last takes any word */
    uint32_t exclusive_pairs[4][2];
    size_t fewest_forms;
};

static const struct instruction_set a64 = {
    "arm64",
    0,
    (const struct class[]){
        {0x1fc00000, 0x1ac00000}, /* one and two sources */
        {0x7fffe000, 0x5ac00000}, /* rev, clz */
        {0x3f000000, 0x08000000}, /* exclusive and ordered */
        {0xbe1f0000, 0x0c000000}, /* structures */
        {0x5f000000, 0x1e000000}, /* scalar floating point */
        {0x5f20fc00, 0x1e200000}, /* conversions */
        {0xff207c00, 0x1e204000}, /* one float */
        {0x8e000000, 0x0e000000}, /* vectors */
        {0x8f200400, 0x0e200400}, /* two vectors */
        {0x8f2e0c00, 0x0e200800}, /* one vector, and across */
        {0xffe08c00, 0x5e000000}, /* SHA */
        {0xefffcc00, 0x4e280800}, /* AES */
        {0xffd8f100, 0xd5184000}, /* status registers */
        {0xffdfffe0, 0xd51bd040}, /* the thread pointer */
        {0xffffffe0, 0xd53b00e0}, /* dczid_el0 */
        {0xffffffe0, 0xd50b7420}, /* dc zva */
        {0xffffe01f, 0xd503201f}, /* hints and barriers */
        {0xfe9ff000, 0xd61f0000}, /* branches to registers */
        {},
    },
    {{0xc85f7c20, 0xc8027c23},  /* ldxr x0, [x1]; stxr w2, x3, [x1] */
     {0x085ffc20, 0x0802fc23},  /* ldaxrb, stlxrb */
     {0x887f1020, 0x88221423},  /* ldxp, stxp of words */
     {0xc87f1020, 0xc8221423}}, /* and of doublewords */
    1500,
};

static const struct instruction_set a32 = {
    "arm",
    0,
    (const struct class[]){
        {0xfe000090, 0xe0000090}, /* multiplies, halfwords and pairs */
        {0xff900000, 0xe1000000}, /* the rest of that space */
        {0x0fffff00, 0x012fff00}, /* bx, blx */
        {0xfe000010, 0xe6000010}, /* media */
        {0xff000f10, 0xe6000f10}, /* those with no accumulator */
        {0xfc000e00, 0xec000a00}, /* floating point */
        {0xffb00e50, 0xeeb00a40}, /* one float */
        {0xffef0fff, 0xeee10a10}, /* vmrs, vmsr */
        {0xffff0fff, 0xee1d0f70}, /* the thread pointer */
        {0xfe000000, 0xf2000000}, /* vectors */
        {0xffb00010, 0xf3b00000}, /* one vector */
        {0xff100000, 0xf4000000}, /* structures */
        {0xf0000000, 0xe0000000}, /* all that is unconditional */
        {},
    },
    {{0xe1910f9f, 0xe1812f93},  /* ldrex r0, [r1]; strex r2, r3, [r1] */
     {0xe1d10f9f, 0xe1c12f93},  /* bytes */
     {0xe1f10f9f, 0xe1e12f93},  /* halfwords */
     {0xe1b14f9f, 0xe1a12f96}}, /* doublewords */
    1500,
};

/* Its floating-point and vector instructions are A32's, but for the top byte. */
static const struct instruction_set thumb = {
    "arm",
    GP_ARM_THUMB,
    (const struct class[]){
        {0xfe000000, 0xe8000000}, /* several registers */
        {0xfff0ffe0, 0xe8d0f000}, /* tbb, tbh */
        {0xfe008000, 0xea000000}, /* shifted registers */
        {0xf8000000, 0xf0000000}, /* constants and branches */
        {0xfe000000, 0xf8000000}, /* loads and stores */
        {0xff00f000, 0xfa00f000}, /* shifts and media */
        {0xff000000, 0xfb000000}, /* multiplies */
        {0xeff00f10, 0xef200800}, /* vadd, vsub */
        {0xffb00e10, 0xee300a00}, /* the same of floats */
        {},
    },
    {{0xe8510f00, 0xe8413200},
     {0xe8d10f4f, 0xe8c13f42},
     {0xe8d10f5f, 0xe8c13f52},
     {0xe8d1457f, 0xe8c16772}},
    300,
};

struct sweep {
    const struct instruction_set *set;
    struct gp_decoder *decoder;
    uint64_t random;
    struct gp_instruction ir; /* of the last instruction appended */
    GP_ARRAY(struct differential_case) cases;
};

static void append(struct sweep *sweep, struct differential_case *to, uint32_t word)
{
    uint8_t *bytes = to->bytes + to->length;
    unsigned state = to->length ? sweep->ir.next_state : 0;
    to->mode = sweep->set->mode;
    gp_put_integer(bytes, sizeof word, false, to->mode ? word << 16 | word >> 16 : word);
    gp_lift(sweep->decoder, RIG_CODE + to->mode, state, bytes, sizeof word, &sweep->ir);
    to->length += sweep->ir.length;
}

/* Fields of all ones name sp, pc or zero, and fields of zeros are often a form of their own. */
static uint32_t draw(struct sweep *sweep, const struct class *class)
{
    uint64_t choice = gp_random(&sweep->random);
    uint32_t word = choice >> 32, field = 0x1fU << choice / 4 % 21;
    word = choice % 4 == 0 ? word | field : choice % 4 == 1 ? word & ~field : word;
    return (word & ~class->mask) | class->match;
}

/* What it computes, whichever its registers, constants and conditions are. */
static uint64_t form_of(const struct gp_instruction *ir)
{
    uint64_t form = ir->length;
    for (const struct gp_ir_op *op = ir->ops; op < ir->ops + ir->op_count; op++) {
        bool is_logic =
            op->size == 1 && !op->vector && op->code >= GP_IR_AND && op->code <= GP_IR_XOR;
        if (op->code > GP_IR_GET && op->code != GP_IR_GET_BANK && !is_logic) {
            form += op->code << 8 | op->size << 1 | op->vector;
            form += op->code == GP_IR_HOST ? gp_get_integer(op->text, 8, false) : 0;
            form += op->code == GP_IR_FROUND ? op->number << 16 : 0;
            form = gp_random(&form);
        }
    }
    return form % FORM_SLOTS;
}

static void add_each_form(struct sweep *sweep)
{
    bool *seen = test_calloc(FORM_SLOTS, sizeof *seen);
    const struct class *class = sweep->set->classes;
    do {
        for (unsigned i = 0; i < DRAWS; i++) {
            struct differential_case one = {};
            append(sweep, &one, draw(sweep, class));
            if (sweep->ir.opaque || sweep->ir.next_state || seen[form_of(&sweep->ir)])
                continue;
            seen[form_of(&sweep->ir)] = true;
            assert_true(gp_array_push(&sweep->cases, one));
        }
    } while (class++->mask);
    test_free(seen);
    assert_true(sweep->cases.count >= sweep->set->fewest_forms);
}

/* Flags pass from one instruction to the next, and in Thumb an IT block makes them conditional. */
static void add_sequence(struct sweep *sweep)
{
    enum { IT = 0xbf00, LENGTH = 6, CONDITIONS = 15, MASKS = 15 };
    struct differential_case sequence = {};
    for (unsigned count = 0; count < LENGTH;) {
        struct differential_case longer = sequence;
        uint8_t state = sweep->ir.next_state;
        uint64_t choice = gp_random(&sweep->random);
        bool opens_block = sweep->set->mode && count == 1;
        append(sweep, &longer,
               opens_block
                   ? (IT | choice % (CONDITIONS - 1) << 4 | (1 + choice / CONDITIONS % MASKS)) << 16
                   : draw(sweep, &(struct class){}));
        bool fits = !sweep->ir.opaque && sweep->ir.flow == GP_FLOW_NEXT;
        for (unsigned i = 1; i < sweep->ir.op_count; i++)
            fits &= sweep->ir.ops[i].code != GP_IR_LOAD && sweep->ir.ops[i].code != GP_IR_STORE;
        fits &= opens_block || !sweep->set->mode || longer.bytes[sequence.length + 1] != IT >> 8;
        if (fits) {
            sequence = longer;
            count++;
        } else {
            sweep->ir.next_state = state;
        }
    }
    assert_true(gp_array_push(&sweep->cases, sequence));
}

static void add_exclusive_pairs(struct sweep *sweep)
{
    for (size_t i = 0; i < GP_COUNT(sweep->set->exclusive_pairs); i++) {
        struct differential_case pair = {};
        append(sweep, &pair, sweep->set->exclusive_pairs[i][0]);
        append(sweep, &pair, sweep->set->exclusive_pairs[i][1]);
        assert_false(sweep->ir.opaque);
        assert_true(gp_array_push(&sweep->cases, pair));
    }
}

/* Now and then, another rounding mode or flushing to zero. */
static uint32_t random_float_control(uint64_t *random)
{
    return gp_random(random) % 16 ? 0 : gp_random(random) & 0x03c00000;
}

static void prepare_arm(const struct differential_case *, struct gp_cpu *cpu, uint8_t *,
                        uint64_t *random)
{
    cpu->reg[GP_ARM_GE] = (gp_random(random) & 0x01010101) * UINT8_MAX;
    cpu->reg[GP_ARM_TLS] = (uint32_t)gp_random(random);
    gp_arm_set_fpscr(cpu, (gp_random(random) & GP_NZCV_MASK) | random_float_control(random));
}

static void prepare_arm64(const struct differential_case *, struct gp_cpu *cpu, uint8_t *,
                          uint64_t *random)
{
    cpu->reg[GP_ARM64_TLS] = gp_random(random);
    cpu->reg[GP_ARM64_FPCR] = random_float_control(random);
}

static void test_translation_equals_unicorn(void **state)
{
    const struct instruction_set *set = *state;
    struct sweep sweep = {set, .decoder = gp_decoder_create(gp_arch_by_name(set->target), true)};
    for (unsigned round = 0; round < differential_rounds(); round++) {
        sweep.cases.count = 0;
        add_each_form(&sweep);
        add_exclusive_pairs(&sweep);
        for (unsigned i = 0; i < SEQUENCES; i++)
            add_sequence(&sweep);
        struct differential_result result = differential_check(
            &(struct differential){set->target, sweep.cases.items, sweep.cases.count, TRIALS, round,
                                   .prepare = set == &a64 ? prepare_arm64 : prepare_arm});
        print_message("%zu cases, %zu translated; %zu trials, %zu translated\n", sweep.cases.count,
                      result.translated_cases, result.trials, result.translated_trials);
        assert_true(result.translated_cases > sweep.cases.count * 9 / 10);
    }
    gp_array_free(&sweep.cases);
    gp_decoder_destroy(sweep.decoder);
}

/* Runs an instruction on Unicorn from pointers to the data; false if it traps. */
static bool step(gp_machine *machine, const struct differential_case *one, uint64_t pc,
                 struct gp_cpu *before)
{
    struct gp_trap trap;
    *before = *gp_engine_cpu(machine->engine, GP_CPU_ALL);
    for (unsigned reg = 0; reg < machine->arch->general_count; reg++)
        before->reg[reg] = RIG_DATA + GP_PAGE_SIZE + 16 * reg;
    gp_engine_switch(machine->engine, before);
    assert_true(gp_memory_patch(machine->memory, pc - one->mode, one->bytes, sizeof one->bytes));
    machine->options.max_instructions = gp_machine_instructions(machine) + 1;
    return rig_run(machine, pc, UINT64_MAX, &trap) == GP_EXIT_LIMIT;
}

static void check_effects(gp_machine *machine, const struct gp_instruction *ir,
                          const struct gp_cpu *before, uint32_t word)
{
    struct gp_cpu after = *gp_engine_cpu(machine->engine, GP_CPU_GENERAL);
    for (const struct gp_ir_op *op = ir->ops; op < ir->ops + ir->op_count; op++)
        if (op->code == GP_IR_SET)
            after.reg[op->number] = before->reg[op->number];
    if (memcmp(before->reg, after.reg, machine->arch->general_count * sizeof *after.reg) != 0)
        fail_msg("%08x writes another register", word);
    if (ir->flow == GP_FLOW_NEXT && after.pc != ir->pc + ir->length)
        fail_msg("%08x jumps", word);
    if (ir->flow == GP_FLOW_TRAP && !ir->conditional)
        fail_msg("%08x goes on", word);
}

/* The frame walker relies on this. */
static void test_unmodelled_instructions_tell_what_they_write(void **state)
{
    const struct instruction_set *set = *state;
    gp_machine *machine = rig_create(set->target, GP_ENGINE_UNICORN);
    struct sweep sweep = {set, .decoder = gp_decoder_create(machine->arch, true)};
    const struct class *class = set->classes;
    unsigned checked = 0;
    do {
        for (unsigned i = 0; i < DRAWS / 10; i++) {
            struct differential_case one = {};
            struct gp_cpu before;
            uint32_t word = draw(&sweep, class);
            append(&sweep, &one, word);
            if (sweep.ir.opaque && !sweep.ir.undecoded &&
                step(machine, &one, sweep.ir.pc, &before)) {
                check_effects(machine, &sweep.ir, &before, word);
                checked++;
            }
        }
    } while (class++->mask);
    assert_true(checked > 100);
    gp_decoder_destroy(sweep.decoder);
    gp_machine_destroy(machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"arm64", test_translation_equals_unicorn, .initial_state = (void *)&a64},
        {"a32", test_translation_equals_unicorn, .initial_state = (void *)&a32},
        {"thumb", test_translation_equals_unicorn, .initial_state = (void *)&thumb},
        {"unmodelled arm64", test_unmodelled_instructions_tell_what_they_write,
         .initial_state = (void *)&a64},
        {"unmodelled a32", test_unmodelled_instructions_tell_what_they_write,
         .initial_state = (void *)&a32},
        {"unmodelled thumb", test_unmodelled_instructions_tell_what_they_write,
         .initial_state = (void *)&thumb},
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
