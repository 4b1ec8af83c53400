/* What the shadow stack and the frame walker read from the IR of arm and arm64 instructions. */
#include "arch/lifter.h"
#include "base/bytes.h"
#include "tests/unit/unit.h"

enum { PC = 0x10000, THUMB_PC = PC + 1, SP = 0x8000, INDIRECT = 0, IF_EQUAL = 0x08 };

struct example {
    const char *text;
    uint32_t word; /* of two halfwords, the first is the upper */
    enum gp_flow flow;
    uint64_t target;
    int sp_change;
    bool conditional;
    uint8_t state, next_state;
};

static int sp_change(const struct gp_arch *arch, const struct gp_instruction *ir)
{
    uint64_t values[GP_IR_MAX_OPS] = {}, sp = SP;
    for (unsigned i = 1; i < ir->op_count; i++) {
        const struct gp_ir_op *op = &ir->ops[i];
        if (!gp_ir_evaluate(op, values[op->a], values[op->b], values[op->c], &values[i]))
            values[i] = op->code == GP_IR_GET ? SP : op->number;
        if (op->code == GP_IR_SET && op->number == arch->sp)
            sp = values[op->a];
    }
    return (int)(sp - SP);
}

static void check(const char *target, uint64_t pc, const struct example *examples)
{
    static struct gp_instruction ir;
    const struct gp_arch *arch = gp_arch_by_name(target);
    struct gp_decoder *decoder = gp_decoder_create(arch, true);
    for (const struct example *e = examples; e->text; e++) {
        uint8_t bytes[sizeof e->word];
        bool two_halves = pc == THUMB_PC && e->word > UINT16_MAX;
        gp_put_integer(bytes, sizeof bytes, false,
                       two_halves ? e->word << 16 | e->word >> 16 : e->word);
        gp_lift(decoder, pc, e->state, bytes, sizeof bytes, &ir);
        bool leaves = e->flow == GP_FLOW_SYSCALL || e->flow == GP_FLOW_TRAP;
        if (ir.flow != e->flow || ir.target != e->target || ir.direct != (e->target != INDIRECT) ||
            ir.conditional != e->conditional || ir.next_state != e->next_state ||
            ir.opaque != leaves || sp_change(arch, &ir) != e->sp_change)
            fail_msg("%s: %s", target, e->text);
    }
    gp_decoder_destroy(decoder);
}

static void test_arm64(void **)
{
    static const struct example examples[] = {
        {"nop", 0xd503201f, .flow = GP_FLOW_NEXT},
        {"paciasp", 0xd503233f, .flow = GP_FLOW_NEXT},
        {"bti c", 0xd503245f, .flow = GP_FLOW_NEXT},
        {"mrs x0, tpidr_el0", 0xd53bd040, .flow = GP_FLOW_NEXT},
        {"stp x29, x30, [sp, #-32]!", 0xa9be7bfd, .sp_change = -32},
        {"ldp d8, d9, [sp], #16", 0x6cc127e8, .sp_change = 16},
        {"sub sp, sp, #1, lsl #12", 0xd14007ff, .sp_change = -4096},
        {"bl .+8", 0x94000002, GP_FLOW_CALL, .target = PC + 8},
        {"b .-4", 0x17ffffff, GP_FLOW_JUMP, .target = PC - 4},
        {"cbz x0, .+8", 0xb4000040, GP_FLOW_JUMP, PC + 8, .conditional = true},
        {"blr x1", 0xd63f0020, .flow = GP_FLOW_CALL},
        {"br x17", 0xd61f0220, .flow = GP_FLOW_JUMP},
        {"ret", 0xd65f03c0, .flow = GP_FLOW_RETURN},
        {"retaa", 0xd65f0bff, .flow = GP_FLOW_RETURN},
        {"svc #0", 0xd4000001, .flow = GP_FLOW_SYSCALL},
        {"brk #1000", 0xd4207d00, .flow = GP_FLOW_TRAP},
        {},
    };
    check("arm64", PC, examples);
}

static void test_a32(void **)
{
    static const struct example examples[] = {
        {"push {r4, lr}", 0xe92d4010, .sp_change = -8},
        {"push {lr}", 0xe52de004, .sp_change = -4},
        {"vpush {d8, d9}", 0xed2d8b04, .sp_change = -16},
        {"addne sp, sp, #8", 0x128dd008, .sp_change = 8, .conditional = true},
        {"movne r0, #1", 0x13a00001, .conditional = false},
        {"pop {pc}", 0xe49df004, GP_FLOW_RETURN, .sp_change = 4},
        {"popeq {r4, pc}", 0x08bd8010, GP_FLOW_RETURN, .sp_change = 8, .conditional = true},
        {"bxeq lr", 0x012fff1e, GP_FLOW_RETURN, .conditional = true},
        {"mov pc, lr", 0xe1a0f00e, .flow = GP_FLOW_RETURN},
        {"bl .+8", 0xeb000000, GP_FLOW_CALL, .target = PC + 8},
        {"blx .+10", 0xfb000000, GP_FLOW_CALL, .target = THUMB_PC + 10},
        {"ldr pc, [ip, #4]!", 0xe5bcf004, .flow = GP_FLOW_JUMP},
        {"addls pc, pc, r0, lsl #2", 0x908ff100, GP_FLOW_JUMP, .conditional = true},
        {"svc #0", 0xef000000, .flow = GP_FLOW_SYSCALL},
        {"udf #0", 0xe7f000f0, .flow = GP_FLOW_TRAP},
        {},
    };
    check("arm", PC, examples);
}

static void test_thumb(void **)
{
    static const struct example examples[] = {
        {"push {r7, lr}", 0xb580, .sp_change = -8},
        {"sub sp, #16", 0xb084, .sp_change = -16},
        {"subw sp, sp, #1028", 0xf2ad4d04, .sp_change = -1028},
        {"strd r4, r5, [sp, #-8]!", 0xe96d4502, .sp_change = -8},
        {"ite eq", 0xbf0c, .next_state = 0x0c},
        {"nop, with one more in its block", 0xbf00, .state = 0xe4, .next_state = 0xe8},
        {"pop {r7, pc}", 0xbd80, GP_FLOW_RETURN, .sp_change = 8},
        {"ldr pc, [sp], #4", 0xf85dfb04, GP_FLOW_RETURN, .sp_change = 4},
        {"bxeq lr", 0x4770, GP_FLOW_RETURN, .conditional = true, .state = IF_EQUAL},
        {"beq .+4", 0xd000, GP_FLOW_JUMP, THUMB_PC + 4, .conditional = true},
        {"cbz r0, .+6", 0xb108, GP_FLOW_JUMP, THUMB_PC + 6, .conditional = true},
        {"bl .+4", 0xf000f800, GP_FLOW_CALL, .target = THUMB_PC + 4},
        {"blx .+8", 0xf000e802, GP_FLOW_CALL, .target = PC + 8},
        {"bx pc", 0x4778, GP_FLOW_JUMP, .target = PC + 4},
        {"tbb [pc, r0]", 0xe8dff000, .flow = GP_FLOW_JUMP},
        {"svc #0", 0xdf00, .flow = GP_FLOW_SYSCALL},
        {"udf #255", 0xdeff, .flow = GP_FLOW_TRAP},
        {},
    };
    check("arm", THUMB_PC, examples);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arm64),
        cmocka_unit_test(test_a32),
        cmocka_unit_test(test_thumb),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
