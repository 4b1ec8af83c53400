#include "emu/interpreter.h"

#include "base/bytes.h"

#include <string.h>

/* A scalar, or a vector that is only moved. */
struct value {
    uint64_t halves[2];
};

struct evaluation {
    const struct gp_bus *bus;
    const struct gp_cpu *before;
    struct gp_cpu *after;
    bool jumps;
    uint64_t target;
    struct value values[GP_IR_MAX_OPS];
};

static unsigned size_of(const struct gp_ir_op *op)
{
    return op->vector ? GP_IR_VECTOR_SIZE : op->size;
}

static bool transfer(const struct gp_bus *bus, const struct gp_ir_op *op, uint64_t address,
                     struct value *value)
{
    enum { HALF = sizeof(uint64_t) };
    for (unsigned done = 0; done < size_of(op); done += HALF) {
        unsigned size = size_of(op) - done < HALF ? size_of(op) - done : HALF;
        uint64_t *half = &value->halves[done / HALF];
        if (!(op->code == GP_IR_LOAD
                  ? bus->read(bus->context, address + done, size, half)
                  : bus->write(bus->context, address + done, size, *half & gp_low_bits(8 * size))))
            return false;
    }
    return true;
}

static bool evaluate(struct evaluation *evaluation, const struct gp_ir_op *op, struct value *result)
{
    struct value *values = evaluation->values;
    uint64_t a = values[op->a].halves[0], b = values[op->b].halves[0];
    *result = (struct value){};
    switch (op->code) {
    case GP_IR_CONSTANT:
    case GP_IR_ADDRESS:
        memcpy(result, op->bytes, op->vector ? sizeof op->bytes : sizeof op->number);
        return true;
    case GP_IR_GET:
        result->halves[0] = evaluation->before->reg[op->number];
        return true;
    case GP_IR_SET:
        evaluation->after->reg[op->number] = a & gp_low_bits(8 * op->size);
        return true;
    case GP_IR_GET_BANK:
        memcpy(result, evaluation->before->bank + op->number + b, size_of(op));
        return true;
    case GP_IR_SET_BANK:
        memcpy(evaluation->after->bank + op->number + b, &values[op->a], size_of(op));
        return true;
    case GP_IR_LOAD:
    case GP_IR_STORE:
        return transfer(evaluation->bus, op, a, op->code == GP_IR_LOAD ? result : &values[op->b]);
    case GP_IR_GUARD:
        return true;
    case GP_IR_DEFER:
        return !a;
    case GP_IR_JUMP:
        evaluation->jumps = !op->b || b;
        evaluation->target = a;
        return true;
    default:
        return gp_ir_evaluate(op, a, b, values[op->c].halves[0], &result->halves[0]);
    }
}

bool gp_interpret(const struct gp_instruction *ir, const struct gp_bus *bus, struct gp_cpu *cpu)
{
    struct gp_cpu before = *cpu;
    struct evaluation evaluation;
    evaluation.bus = bus;
    evaluation.before = &before;
    evaluation.after = cpu;
    evaluation.jumps = false;
    evaluation.values[GP_IR_NONE] = (struct value){};
    if (ir->opaque)
        return false;
    for (gp_value i = 1; i < ir->op_count; i++) {
        const struct gp_ir_op *op = &ir->ops[i];
        if (op->code == GP_IR_GUARD && !evaluation.values[op->a].halves[0])
            break;
        if (!evaluate(&evaluation, op, &evaluation.values[i]))
            return false;
    }
    if (evaluation.jumps)
        cpu->pc = evaluation.target;
    return true;
}
