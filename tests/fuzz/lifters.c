/* Machine code, lifted and disassembled. Input: the ISA, the first address, then the code. */
#include "arch/lifter.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

/* What the translator relies on to index its tables and the registers. */
static void check_operation(const struct gp_ir_op *op, gp_value index)
{
    REQUIRE(op->code <= GP_IR_UNKNOWN && op->size <= GP_IR_VECTOR_SIZE);
    REQUIRE(op->a < index && op->b < index && op->c < index);
    switch (op->code) {
    case GP_IR_GET:
    case GP_IR_SET:
        REQUIRE(op->number < GP_REGISTER_COUNT);
        break;
    case GP_IR_GET_BANK:
    case GP_IR_SET_BANK:
        REQUIRE(op->number <=
                sizeof((struct gp_cpu *)0)->bank - (op->vector ? GP_IR_VECTOR_SIZE : op->size));
        break;
    case GP_IR_EXTRACT:
    case GP_IR_INSERT:
        REQUIRE(op->size && op->number < GP_IR_VECTOR_SIZE / op->size);
        break;
    case GP_IR_SHUFFLE:
        for (size_t i = 0; i < GP_IR_VECTOR_SIZE; i++)
            REQUIRE(op->bytes[i] < 2 * GP_IR_VECTOR_SIZE);
        break;
    default:
        break;
    }
}

void fuzz_lifters(struct fuzz_input input)
{
    const struct gp_arch *arch = fuzz_take_arch(&input);
    uint64_t pc = fuzz_take_number(&input, sizeof(uint32_t));
    struct gp_decoder *decoder = gp_decoder_create(arch, true);
    struct gp_instruction ir;
    for (unsigned state = 0; input.size; state = ir.next_state, pc += ir.length) {
        gp_lift(decoder, pc, state, input.bytes, input.size, &ir);
        REQUIRE(ir.length && ir.length <= GP_LONGEST_INSTRUCTION);
        REQUIRE(ir.op_count && ir.op_count <= GP_IR_MAX_OPS);
        for (gp_value i = 1; i < ir.op_count; i++)
            check_operation(&ir.ops[i], i);

        char text[GP_DISASSEMBLY_SIZE];
        REQUIRE(gp_disassemble(decoder, pc, input.bytes, input.size, text));
        REQUIRE(strlen(text) < sizeof text);
        fuzz_take(&input, ir.length);
    }
    gp_decoder_destroy(decoder);
}
