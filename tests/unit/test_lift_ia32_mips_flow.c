/* What the frame walker and the shadow stack learn of ia32 and MIPS instructions. */
#include "arch/lifter.h"
#include "arch/mips/registers.h"
#include "base/array.h"
#include "base/bytes.h"
#include "base/random.h"
#include "tests/unit/unit.h"

enum { PC = 0x10001000 };
enum { CONDITIONAL = 1, ANNULS = 2, FIXED = 4, OPAQUE = 8 };

static const struct example {
    const char *target, *name;
    char bytes[GP_LONGEST_INSTRUCTION];
    enum gp_flow flow;
    unsigned traits;
    uint32_t destination; /* 0 if it is not direct */
} examples[] = {
    {"ia32", "call", "\xe8\x10\0\0\0", GP_FLOW_CALL, 0, PC + 0x15},
    {"ia32", "call *%gs:0x10", "\x65\xff\x15\x10\0\0\0", GP_FLOW_CALL, 0, 0},
    {"ia32", "lcall *(%eax)", "\xff\x18", GP_FLOW_CALL, OPAQUE, 0},
    {"ia32", "ret $4", "\xc2\x04\0", GP_FLOW_RETURN, 0, 0},
    {"ia32", "rep ret", "\xf3\xc3", GP_FLOW_RETURN, 0, 0},
    {"ia32", "notrack jmp *%eax", "\x3e\xff\xe0", GP_FLOW_JUMP, 0, 0},
    {"ia32", "jle", "\x7e\xfc", GP_FLOW_JUMP, CONDITIONAL, PC - 2},
    {"ia32", "rep stos", "\xf3\xab", GP_FLOW_JUMP, CONDITIONAL, PC},
    {"ia32", "rdsspd", "\xf3\x0f\x1e\xc8", GP_FLOW_NEXT, 0, 0},
    {"ia32", "int $0x80", "\xcd\x80", GP_FLOW_SYSCALL, OPAQUE, 0},
    {"ia32", "int $0x81", "\xcd\x81", GP_FLOW_TRAP, OPAQUE, 0},
    {"ia32", "ud2", "\x0f\x0b", GP_FLOW_TRAP, OPAQUE, 0},
    {"mips", "jal", "\x0c\0\0\x10", GP_FLOW_CALL, FIXED, 0x10000040},
    {"mips", "bal", "\x04\x11\0\x01", GP_FLOW_CALL, 0, PC + 8},
    {"mips", "jalr t9", "\x03\x20\xf8\x09", GP_FLOW_CALL, 0, 0},
    {"mips", "jr t9", "\x03\x20\0\x08", GP_FLOW_JUMP, 0, 0},
    {"mips", "jr ra", "\x03\xe0\0\x08", GP_FLOW_RETURN, 0, 0},
    {"mipsel", "jr ra", "\x08\0\xe0\x03", GP_FLOW_RETURN, 0, 0},
    {"mips", "b", "\x10\0\xff\xfe", GP_FLOW_JUMP, 0, PC - 4},
    {"mips", "bnel v0, zero", "\x54\x40\0\x02", GP_FLOW_JUMP, CONDITIONAL | ANNULS, PC + 12},
    {"mips", "bc1t $fcc1", "\x45\x05\0\x02", GP_FLOW_JUMP, CONDITIONAL, PC + 12},
    {"mips", "c.lt.d $fcc1", "\x46\x22\x01\x3c", GP_FLOW_NEXT, 0, 0},
    {"mips", "teq v0, zero", "\0\x40\x01\xf4", GP_FLOW_NEXT, 0, 0},
    {"mips", "teq zero, zero", "\0\0\0\x34", GP_FLOW_TRAP, OPAQUE, 0},
    {"mips", "syscall", "\0\0\0\x0c", GP_FLOW_SYSCALL, OPAQUE, 0},
};

static struct gp_instruction ir;

static void lift(const char *target, const void *bytes, unsigned state)
{
    struct gp_decoder *decoder = gp_decoder_create(gp_arch_by_name(target), true);
    assert_non_null(decoder);
    gp_lift(decoder, PC, state, bytes, GP_LONGEST_INSTRUCTION, &ir);
    gp_decoder_destroy(decoder);
}

static void test_flows(void **)
{
    for (const struct example *example = examples; example < examples + GP_COUNT(examples);
         example++) {
        lift(example->target, example->bytes, 0);
        unsigned traits = ir.conditional * CONDITIONAL | ir.annuls_slot * ANNULS |
                          ir.fixed_place * FIXED | ir.opaque * OPAQUE;
        if (ir.undecoded || ir.flow != example->flow || traits != example->traits ||
            ir.target != example->destination)
            fail_msg("%s: flow %d, traits %u, target %#lx", example->name, ir.flow, traits,
                     ir.target);
    }
}

static void test_wide_float_registers_are_left_to_unicorn(void **)
{
    static const char add_d[GP_LONGEST_INSTRUCTION] = "\x46\x22\0\0";
    lift("mips", add_d, 0);
    assert_false(ir.opaque);
    lift("mips", add_d, GP_MIPS_WIDE_FPRS);
    assert_true(ir.opaque);
}

/* The engine finds delay slots by a rule of its own. */
static void test_lifter_and_engine_agree_on_delay_slots(void **)
{
    const struct gp_arch *arch = gp_arch_by_name("mips");
    struct gp_decoder *decoder = gp_decoder_create(arch, true);
    assert_non_null(decoder);
    uint64_t random = 1;
    for (unsigned i = 0; i < 100000; i++) {
        uint8_t bytes[4];
        gp_put_integer(bytes, sizeof bytes, true, gp_random(&random));
        gp_lift(decoder, PC, 0, bytes, sizeof bytes, &ir);
        assert_true(ir.undecoded || ir.delay_slot == arch->has_delay_slot(arch, bytes));
    }
    gp_decoder_destroy(decoder);
}

/* Data in the code must do no harm, however it is cut short. */
static void test_random_bytes_give_well_formed_operations(void **)
{
    struct gp_decoder *decoder = gp_decoder_create(gp_arch_by_name("ia32"), true);
    assert_non_null(decoder);
    uint64_t random = 1;
    for (unsigned i = 0; i < 100000; i++) {
        uint64_t words[] = {gp_random(&random), gp_random(&random)};
        if (i % 2)
            words[0] = words[0] << 16 | (i & 2 ? 0x0f66 : 0x0ff3);
        gp_lift(decoder, PC, 0, (const uint8_t *)words, 1 + i % GP_LONGEST_INSTRUCTION, &ir);
        for (unsigned at = 1; at < ir.op_count; at++) {
            const struct gp_ir_op *op = &ir.ops[at];
            assert_true(op->a < at && op->b < at && op->c < at);
            if (op->code == GP_IR_GET || op->code == GP_IR_SET)
                assert_true(op->number < GP_REGISTER_COUNT);
            if (op->code == GP_IR_GET_BANK || op->code == GP_IR_SET_BANK)
                assert_true(op->number <= GP_BANK_SIZE / 2 - sizeof(uint64_t));
            if (op->code == GP_IR_LOAD || op->code == GP_IR_STORE)
                assert_true(op->size && op->size <= GP_IR_EXTENDED);
        }
    }
    gp_decoder_destroy(decoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_flows),
        cmocka_unit_test(test_wide_float_registers_are_left_to_unicorn),
        cmocka_unit_test(test_lifter_and_engine_agree_on_delay_slots),
        cmocka_unit_test(test_random_bytes_give_well_formed_operations),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
