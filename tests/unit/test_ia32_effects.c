/* The frame walker trusts the IR of every ia32 instruction, modelled or not, for its length, its
 * flow and what it writes. This steps Unicorn through the opcode maps to see that it may. */
#include "arch/ia32/registers.h"
#include "arch/lifter.h"
#include "base/bytes.h"
#include "base/random.h"
#include "tests/unit/rig.h"
#include "tests/unit/unit.h"

#include <math.h>

enum { WINDOW = 2048, MIDDLE = RIG_DATA + WINDOW / 2, SLOT = 32, INT3 = 0xcc };

struct bench {
    gp_machine *machine;
    struct gp_decoder *decoder;
    uint64_t seed, pc;
    unsigned checked, failures;
};

static int set_up(void **state)
{
    static struct bench bench;
    bench = (struct bench){.machine = rig_create("ia32", GP_ENGINE_UNICORN), .pc = RIG_CODE};
    bench.decoder = gp_decoder_create(bench.machine->arch, true);
    *state = &bench;
    return !bench.decoder;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    gp_decoder_destroy(bench->decoder);
    gp_machine_destroy(bench->machine);
    return 0;
}

/* Runs one instruction; false if it trapped. */
static bool step(struct bench *bench, const uint8_t code[SLOT])
{
    gp_machine *machine = bench->machine;
    struct gp_trap trap;
    bench->pc = RIG_CODE + (bench->pc + SLOT) % GP_PAGE_SIZE;
    assert_true(gp_memory_patch(machine->memory, bench->pc, code, SLOT));
    machine->options.max_instructions = machine->executed + 1;
    return rig_run(machine, bench->pc, UINT64_MAX, &trap) == GP_EXIT_LIMIT;
}

/* Takes what the IR says is written out of `after` and `memory`, by putting back what was there. */
static void undo(const struct gp_instruction *ir, const struct gp_cpu *before, struct gp_cpu *after,
                 const uint8_t *old_memory, uint8_t *memory)
{
    uint64_t values[GP_IR_MAX_OPS] = {};
    for (unsigned i = 1; i < ir->op_count; i++) {
        const struct gp_ir_op *op = &ir->ops[i];
        if (!gp_ir_evaluate(op, values[op->a], values[op->b], values[op->c], &values[i]))
            values[i] = op->code == GP_IR_GET ? before->reg[op->number] : op->number;
        if (op->code == GP_IR_SET)
            after->reg[op->number] = before->reg[op->number];
        unsigned size = op->vector ? GP_IR_VECTOR_SIZE : op->size;
        uint64_t offset = values[op->a] - RIG_DATA;
        for (unsigned byte = 0; op->code == GP_IR_STORE && byte < size; byte++)
            if (offset + byte < WINDOW)
                memory[offset + byte] = old_memory[offset + byte];
    }
}

static const char *fault_in(struct bench *bench, const uint8_t code[SLOT])
{
    static struct gp_instruction ir;
    gp_machine *machine = bench->machine;
    uint8_t *memory = gp_memory_at(machine->memory, RIG_DATA, WINDOW, GP_WRITE), old[WINDOW];
    for (unsigned i = 0; i < WINDOW; i += sizeof(uint64_t))
        gp_put_integer(old + i, sizeof(uint64_t), false, gp_random(&bench->seed) & ~0x100ull);
    memcpy(memory, old, WINDOW);
    struct gp_cpu before = {.reg = {[GP_IA32_X87_CONTROL] = 0x37f, [GP_IA32_MXCSR] = 0x1f80}};
    for (unsigned reg = 0; reg <= GP_IA32_EDI; reg++)
        before.reg[reg] = MIDDLE + gp_random(&bench->seed) % 64;
    memcpy(before.bank, old, GP_IA32_BANK_X87);
    gp_engine_switch(machine->engine, &before);
    if (!step(bench, code))
        return nullptr;

    bench->checked++;
    gp_lift(bench->decoder, bench->pc, 0, code, SLOT, &ir);
    struct gp_cpu after = *gp_engine_cpu(machine->engine, GP_CPU_GENERAL);
    if (ir.undecoded) /* Unicorn runs some encodings that are reserved */
        return nullptr;
    if (ir.flow == GP_FLOW_TRAP)
        return "goes on";
    bool falls_through = after.pc == bench->pc + ir.length;
    if (ir.flow == GP_FLOW_NEXT && !falls_through)
        return "has another length, or jumps";
    if (ir.direct && after.pc != ir.target && !(ir.conditional && falls_through))
        return "goes elsewhere";
    undo(&ir, &before, &after, old, memory);
    if (memcmp(before.reg, after.reg, (GP_IA32_EDI + 1) * sizeof *before.reg) != 0)
        return "writes another register";
    return memcmp(old, memory, WINDOW) != 0 ? "writes other memory" : nullptr;
}

/* Unicorn 2.0 aborts on some locked instructions, and on far transfers through a register. */
static bool aborts_old_unicorn(unsigned opcode, unsigned modrm)
{
    enum { LOCK = 0xf0, GROUP_5 = 0xff, FAR_CALL = 0xd8, FAR_JUMP = 0xe8 };
    unsigned form = gp_align_down(modrm, 8);
    return opcode == LOCK || modrm == LOCK ||
           (opcode == GROUP_5 && (form == FAR_CALL || form == FAR_JUMP));
}

/* Tries an opcode with each middle field of ModRM, on a register and on memory. */
static void check_opcode(struct bench *bench, const char *lead, unsigned opcode)
{
    enum { DISPLACED = 0x40, REGISTER = 0xc0, NEEDS_SIB = 4, FIELD_COUNT = 8 };
    for (unsigned form = 0; form < 2 * FIELD_COUNT; form++) {
        uint8_t code[SLOT];
        memset(code, INT3, sizeof code);
        uint8_t *next = mempcpy(code, lead, strlen(lead));
        unsigned base = gp_random(&bench->seed) % FIELD_COUNT;
        *next++ = opcode;
        *next++ =
            (form & 1 ? REGISTER : DISPLACED) | form / 2 << 3 | (base == NEEDS_SIB ? 0 : base);
        if (aborts_old_unicorn(opcode, next[-1]))
            continue;
        gp_put_integer(next, sizeof(uint32_t), false, gp_random(&bench->seed) % 64);
        const char *fault = fault_in(bench, code);
        if (fault) {
            char text[GP_DISASSEMBLY_SIZE];
            gp_disassemble(bench->decoder, bench->pc, code, SLOT, text);
            print_error("%08x: %s %s\n", (unsigned)gp_get_integer(code, 4, true), text, fault);
            bench->failures++;
        }
    }
}

static void test_every_instruction_tells_what_it_does(void **state)
{
    static const char *const leads[] = {"",         "\x66",     "\x0f",         "\x66\x0f",
                                        "\xf2\x0f", "\xf3\x0f", "\x66\x0f\x38", "\x66\x0f\x3a"};
    struct bench *bench = *state;
    for (size_t i = 0; i < sizeof leads / sizeof *leads; i++)
        for (unsigned opcode = 0; opcode <= UINT8_MAX; opcode++)
            check_opcode(bench, leads[i], opcode);
    assert_int_equal(bench->failures, 0);
    assert_true(bench->checked > 10000);
}

static long double run_x87(struct bench *bench, uint8_t modrm, long double top, long double next)
{
    enum { BOTH_IN_USE = 3 };
    struct gp_cpu cpu = {
        .reg = {[GP_IA32_X87_CONTROL] = 0x37f, [GP_IA32_X87_IN_USE] = BOTH_IN_USE}};
    memcpy(cpu.bank + GP_IA32_BANK_X87, &top, GP_IR_EXTENDED);
    memcpy(cpu.bank + GP_IA32_BANK_X87 + GP_IA32_BANK_STRIDE, &next, GP_IR_EXTENDED);
    gp_engine_switch(bench->machine->engine, &cpu);
    assert_true(step(bench, (uint8_t[SLOT]){0xd9, modrm, INT3}));
    cpu = *gp_engine_cpu(bench->machine->engine, GP_CPU_ALL);
    assert_int_equal(cpu.pc, bench->pc + 2);
    memcpy(&top, cpu.bank + GP_IA32_BANK_X87 + cpu.reg[GP_IA32_X87_TOP] * GP_IA32_BANK_STRIDE,
           GP_IR_EXTENDED);
    return top;
}

/* Unicorn by itself gets each of these wrong. */
static void test_x87_functions_have_full_precision(void **state)
{
    enum { F2XM1 = 0xf0, FYL2X = 0xf1, FPREM = 0xf8 };
    assert_true(run_x87(*state, FPREM, 1e18L + 1, 10) == 1);
    assert_true(run_x87(*state, FYL2X, 0x1p5000L, 3) == 15000);
    assert_true(fabsl(run_x87(*state, F2XM1, 1e-30L, 0) / 1e-30L - M_LN2l) < 1e-18L);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_instruction_tells_what_it_does),
        cmocka_unit_test(test_x87_functions_have_full_precision),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
