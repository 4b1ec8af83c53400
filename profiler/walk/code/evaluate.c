/* Runs an instruction's IR on facts instead of numbers. */
#include "base/bytes.h"
#include "profiler/walk/code/facts.h"

/* Smaller constants are taken for counts and offsets, and larger frames for mistakes. */
enum { LOWEST_ADDRESS = 256, LARGEST_FRAME = 1 << 30 };

static const struct gp_fact unknown;

struct run {
    struct gp_evaluator *evaluator;
    const struct gp_arch *arch;
    struct gp_facts *facts;
    uint64_t pc;
};

static struct gp_fact constant(uint64_t number)
{
    return (struct gp_fact){.kind = GP_FACT_CONSTANT, .number = (int64_t)number};
}

static bool is_stack_address(const struct run *run, struct gp_fact fact)
{
    return fact.kind == GP_FACT_RELATIVE &&
           (fact.origin == run->arch->sp || fact.origin == GP_ORIGIN_ANCHOR ||
            run->evaluator->loads_from_frame);
}

static bool looks_like_address(const struct run *run, uint64_t number)
{
    uint64_t negated = -number & gp_low_bits(8 * run->arch->word_size);
    return number >= LOWEST_ADDRESS && negated > UINT16_MAX;
}

/* ---- Arithmetic ----------------------------------------------------------------------------- */

static struct gp_fact add_constant(const struct run *run, struct gp_fact fact, uint64_t number)
{
    int64_t sum = gp_sign_extend(fact.number + number, 8 * run->arch->word_size);
    switch (fact.kind) {
    case GP_FACT_RELATIVE:
    case GP_FACT_LOADED:
        fact.number = sum;
        return sum > -LARGEST_FRAME && sum < LARGEST_FRAME ? fact : unknown;
    case GP_FACT_ELEMENT:
        fact.number = sum;
        return fact.shift || looks_like_address(run, number) ? fact : unknown;
    case GP_FACT_INDEXED:
    case GP_FACT_SCALED:
        return (struct gp_fact){.kind = GP_FACT_INDEXED, .number = sum};
    default:
        return looks_like_address(run, number)
                   ? (struct gp_fact){.kind = GP_FACT_INDEXED, .number = (int64_t)number}
                   : unknown;
    }
}

static struct gp_fact scale(struct gp_fact fact, unsigned shift)
{
    if (fact.kind != GP_FACT_ELEMENT || fact.number || fact.shift)
        return (struct gp_fact){.kind = GP_FACT_SCALED};
    fact.shift = shift;
    return fact;
}

static struct gp_fact extend(const struct run *run, struct gp_fact fact, unsigned from,
                             bool is_signed)
{
    if (fact.kind == GP_FACT_CONSTANT)
        return constant(fact.number & gp_low_bits(8 * from));
    if (from >= run->arch->word_size)
        return fact;
    if (fact.kind != GP_FACT_ELEMENT || fact.number || fact.shift ||
        (unsigned)abs(fact.size) > from)
        return unknown;
    if ((unsigned)abs(fact.size) == from)
        fact.size = (int8_t)(is_signed ? -from : from);
    return fact;
}

static struct gp_fact compute(const struct run *run, const struct gp_ir_op *op, struct gp_fact a,
                              struct gp_fact b)
{
    uint64_t result;
    bool b_is_constant = b.kind == GP_FACT_CONSTANT;
    if (a.kind == GP_FACT_CONSTANT && (b_is_constant || !op->b))
        return gp_ir_evaluate(op, a.number, b.number, 0, &result) ? constant(result) : unknown;
    if (op->code == GP_IR_ZERO_EXTEND || op->code == GP_IR_SIGN_EXTEND)
        return op->code == GP_IR_ZERO_EXTEND ? extend(run, a, op->size, false)
                                             : extend(run, a, op->number, true);
    if (op->code == GP_IR_SHL && b_is_constant)
        return scale(a, b.number);
    if (op->size != run->arch->word_size)
        return unknown;
    if (op->code == GP_IR_ADD && a.kind == GP_FACT_CONSTANT)
        return add_constant(run, b, a.number);
    if (b_is_constant && (op->code == GP_IR_ADD || op->code == GP_IR_SUB))
        return add_constant(run, a,
                            op->code == GP_IR_ADD ? (uint64_t)b.number : -(uint64_t)b.number);
    return unknown;
}

/* ---- Memory --------------------------------------------------------------------------------- */

static struct gp_fact load_from_stack(const struct run *run, struct gp_fact address)
{
    for (unsigned i = 0; i < run->facts->slot_count; i++) {
        const struct gp_stack_slot *slot = &run->facts->slots[i];
        if (slot->offset == address.number && slot->origin == address.origin)
            return slot->fact;
    }
    return run->evaluator->loads_from_frame && address.origin < GP_WALK_REGISTERS
               ? (struct gp_fact){GP_FACT_LOADED, address.origin, .offset = address.number}
               : unknown;
}

static struct gp_fact load(const struct run *run, const struct gp_ir_op *op, struct gp_fact address)
{
    struct gp_evaluator *evaluator = run->evaluator;
    unsigned size = op->vector ? GP_IR_VECTOR_SIZE : op->size;
    uint64_t value;
    if (address.kind == GP_FACT_CONSTANT) {
        if (evaluator->literal_end != (uint64_t)address.number)
            evaluator->literal = address.number;
        evaluator->literal_end = address.number + size;
        /* A variable's first value is of no use, but an address in a pool or the GOT is. */
        return size == run->arch->word_size &&
                       gp_steps_get(evaluator->steps, address.number, size, &value) && value
                   ? constant(value)
                   : unknown;
    }
    if (is_stack_address(run, address))
        return size == run->arch->word_size ? load_from_stack(run, address) : unknown;
    if ((address.kind == GP_FACT_INDEXED || (address.kind == GP_FACT_ELEMENT && address.number)) &&
        size <= run->arch->word_size)
        return (struct gp_fact){GP_FACT_ELEMENT, .size = (int8_t)size,
                                .offset = (int32_t)address.number};
    return unknown;
}

static bool is_saved_value(const struct run *run, struct gp_fact fact)
{
    return fact.kind == GP_FACT_RELATIVE && fact.number == 0 && fact.origin != run->arch->sp &&
           fact.origin != GP_ORIGIN_ANCHOR;
}

/* Forgets the slots that overlap [start, end). */
static void forget_slots(const struct run *run, unsigned origin, int64_t start, int64_t end)
{
    struct gp_facts *facts = run->facts;
    unsigned kept = 0;
    for (unsigned i = 0; i < facts->slot_count; i++) {
        const struct gp_stack_slot *slot = &facts->slots[i];
        if (slot->origin != origin || slot->offset >= end ||
            slot->offset + run->arch->word_size <= start)
            facts->slots[kept++] = *slot;
        else
            run->evaluator->moved_frame |= slot->fact.kind == GP_FACT_RELATIVE;
    }
    facts->slot_count = kept;
}

static void store(const struct run *run, const struct gp_ir_op *op, struct gp_fact address,
                  struct gp_fact value)
{
    /* Saved registers must always find room. */
    enum { SLOTS_FOR_ANYTHING = GP_STACK_SLOTS - 6 };
    if (value.kind == GP_FACT_STALE)
        run->evaluator->stale_store = value.number;
    if (!is_stack_address(run, address))
        return;
    struct gp_facts *facts = run->facts;
    unsigned size = op->vector ? GP_IR_VECTOR_SIZE : op->size;
    forget_slots(run, address.origin, address.number, address.number + size);
    if (size != run->arch->word_size)
        return;

    bool is_useful = value.kind == GP_FACT_CONSTANT   ? looks_like_address(run, value.number)
                     : value.kind == GP_FACT_RELATIVE ? is_stack_address(run, value)
                                                      : value.kind == GP_FACT_ELEMENT;
    if (is_saved_value(run, value) ? facts->slot_count < GP_STACK_SLOTS
                                   : (is_useful || run->evaluator->loads_from_frame) &&
                                         facts->slot_count < SLOTS_FOR_ANYTHING) {
        facts->slots[facts->slot_count++] =
            (struct gp_stack_slot){(int32_t)address.number, address.origin, value};
        run->evaluator->moved_frame |= value.kind == GP_FACT_RELATIVE;
    }
}

/* ---- Registers ------------------------------------------------------------------------------ */

static void set(const struct run *run, unsigned reg, struct gp_fact value)
{
    struct gp_fact *old = &run->facts->registers[reg];
    run->evaluator->moved_frame |= old->kind == GP_FACT_RELATIVE || value.kind == GP_FACT_RELATIVE;
    if (reg == run->arch->sp && value.kind == GP_FACT_RELATIVE) {
        run->facts->had_frame |= value.number < 0;
        /* What lies below sp is free for a signal handler to overwrite. */
        if (!gp_is_from(*old, value.origin) || value.number > old->number)
            forget_slots(run, value.origin, INT64_MIN, value.number);
    }
    *old = value;
}

/* Once sp has moved by an unknown amount, what is saved is found from where it has got to. That
 * takes the place of any earlier anchor, unless something was saved by that one. */
static void anchor_sp(const struct run *run)
{
    struct gp_facts *facts = run->facts;
    for (const struct gp_stack_slot *slot = facts->slots; slot < facts->slots + facts->slot_count;
         slot++)
        if (slot->origin == GP_ORIGIN_ANCHOR && slot->fact.kind == GP_FACT_RELATIVE &&
            slot->fact.origin != GP_ORIGIN_ANCHOR)
            return;
    forget_slots(run, GP_ORIGIN_ANCHOR, INT64_MIN, INT64_MAX);
    for (struct gp_stack_slot *slot = facts->slots; slot < facts->slots + facts->slot_count; slot++)
        if (gp_is_from(slot->fact, GP_ORIGIN_ANCHOR))
            slot->fact = unknown;
    for (unsigned reg = 0; reg < run->arch->general_count; reg++)
        if (gp_is_from(facts->registers[reg], GP_ORIGIN_ANCHOR))
            facts->registers[reg] = unknown;
    facts->registers[run->arch->sp] = gp_relative(GP_ORIGIN_ANCHOR, 0);
}

static struct gp_fact run_op(const struct run *run, const struct gp_ir_op *op,
                             const struct gp_fact *values)
{
    switch (op->code) {
    case GP_IR_LOAD:
        return load(run, op, values[op->a]);
    case GP_IR_STORE:
        store(run, op, values[op->a], values[op->b]);
        return unknown;
    case GP_IR_CONSTANT:
        return op->vector ? unknown : constant(op->number);
    case GP_IR_ADDRESS:
        return constant((run->pc + op->number) & gp_low_bits(8 * run->arch->word_size));
    case GP_IR_GET:
        return op->number < run->arch->general_count ? run->facts->registers[op->number] : unknown;
    case GP_IR_SELECT:
        return gp_same_fact(values[op->b], values[op->c]) ? values[op->b] : unknown;
    default:
        return op->vector || op->code < GP_IR_ADD || op->code > GP_IR_BYTE_SWAP
                   ? unknown
                   : compute(run, op, values[op->a], values[op->b]);
    }
}

void gp_evaluate(struct gp_evaluator *evaluator, const struct gp_step *step, struct gp_facts *facts)
{
    const struct run run = {evaluator, evaluator->steps->arch, facts, step->pc};
    const struct gp_ir_op *ops = &evaluator->steps->ops.items[step->first_op];
    struct gp_fact values[GP_STEP_MAX_OPS];
    values[GP_IR_NONE] = unknown;
    if (facts->registers[run.arch->sp].kind != GP_FACT_RELATIVE && !evaluator->loads_from_frame)
        anchor_sp(&run);
    evaluator->stale_store = evaluator->literal = evaluator->literal_end = 0;
    for (unsigned i = 1; i < step->op_count; i++)
        values[i] = run_op(&run, &ops[i], values);
    for (unsigned i = 1; i < step->op_count; i++)
        if (ops[i].code == GP_IR_SET)
            set(&run, ops[i].number, extend(&run, values[ops[i].a], ops[i].size, false));
    evaluator->target = values[step->target];
    if (step->compares)
        facts->bound = step->bound;
    facts->since_guess += !step->is_padding;
}

void gp_raise_sp(struct gp_evaluator *evaluator, struct gp_facts *facts, int bytes)
{
    const struct run run = {evaluator, evaluator->steps->arch, facts, 0};
    set(&run, run.arch->sp, add_constant(&run, facts->registers[run.arch->sp], bytes));
}
