#include "profiler/walk/code/steps.h"

#include "arch/frame_abi.h"
#include "base/random.h"

#include <sys/param.h>

enum { LARGEST_BOUND = 4096, PAGE = 4096, MOST_ENCODINGS = 1 << 17 };

bool gp_steps_restart(struct gp_steps *steps, const struct gp_arch *arch,
                      const struct gp_code_source *source)
{
    if (steps->arch != arch || steps->encodings.count > MOST_ENCODINGS) {
        gp_set_free(&steps->encodings);
        steps->ops.count = 0;
    }
    if (steps->arch != arch || !steps->decoder) {
        gp_decoder_destroy(steps->decoder);
        steps->decoder = gp_decoder_create(arch, true);
    }
    steps->arch = arch;
    steps->source = *source;
    gp_set_free(&steps->all);
    steps->out_of_memory = !steps->decoder;
    return !steps->out_of_memory;
}

void gp_steps_free(struct gp_steps *steps)
{
    gp_decoder_destroy(steps->decoder);
    gp_set_free(&steps->all);
    gp_set_free(&steps->encodings);
    gp_array_free(&steps->ops);
}

bool gp_steps_get(struct gp_steps *steps, uint64_t address, unsigned size, uint64_t *value)
{
    uint8_t bytes[sizeof *value];
    if (size > sizeof bytes ||
        steps->source.read(steps->source.context, address, bytes, size) < size)
        return false;
    *value = gp_get_integer(bytes, size, steps->arch->big_endian);
    return true;
}

static uint64_t hash_value(const struct gp_instruction *ir, gp_value value)
{
    if (value == GP_IR_NONE)
        return 0;
    const struct gp_ir_op *op = &ir->ops[value];
    uint64_t seed =
        op->code + (op->number << 8) + 3 * hash_value(ir, op->a) + 5 * hash_value(ir, op->b);
    return gp_random(&seed);
}

/* A guard's value, given a bit for each flag. */
static uint64_t value_under(const struct gp_arch *arch, const struct gp_instruction *ir,
                            gp_value value, unsigned flags)
{
    const struct gp_ir_op *op = &ir->ops[value];
    uint64_t flag = op->number - arch->frame_abi->first_flag, result = 0;
    if (value == GP_IR_NONE || op->code == GP_IR_CONSTANT)
        return value ? op->number : 0;
    if (op->code == GP_IR_GET)
        return flag < GP_CONDITION_FLAGS && flags >> flag & 1;
    gp_ir_evaluate(op, value_under(arch, ir, op->a, flags), value_under(arch, ir, op->b, flags),
                   value_under(arch, ir, op->c, flags), &result);
    return result;
}

static void note_guard(const struct gp_arch *arch, const struct gp_instruction *ir, gp_value guard,
                       struct gp_step *step)
{
    step->guarded = true;
    step->condition = hash_value(ir, guard) | 1;
    for (unsigned flags = 0; arch->frame_abi->first_flag && flags < 1 << GP_CONDITION_FLAGS;
         flags++)
        step->runs_when |= (value_under(arch, ir, guard, flags) != 0) << flags;
}

static bool is_constant(const struct gp_instruction *ir, gp_value value)
{
    return ir->ops[value].code == GP_IR_CONSTANT;
}

/* Whether a register is set to itself, as in the many ways to write a long nop. */
static bool changes_nothing(const struct gp_arch *arch, const struct gp_instruction *ir,
                            const struct gp_ir_op *set)
{
    const struct gp_ir_op *op = set;
    while ((op == set || op->code == GP_IR_ZERO_EXTEND) && op->size == arch->word_size)
        op = &ir->ops[op->a];
    return op->code == GP_IR_GET && op->number == set->number;
}

static void note_comparison(const struct gp_instruction *ir, const struct gp_ir_op *op,
                            struct gp_step *step)
{
    gp_value limit = is_constant(ir, op->a) ? op->a : op->b;
    step->compares = true;
    if (is_constant(ir, limit) && ir->ops[limit].number < LARGEST_BOUND)
        step->bound = ir->ops[limit].number + 1;
}

static void note_jump(const struct gp_arch *arch, const struct gp_instruction *ir,
                      const struct gp_ir_op *op, struct gp_step *step, gp_value *target)
{
    if (op->b && is_constant(ir, op->b) && ir->ops[op->b].number == 0) {
        step->flow = GP_FLOW_NEXT;
        return;
    }
    if (op->b && !is_constant(ir, op->b))
        step->condition = hash_value(ir, op->b) | 1;
    const struct gp_ir_op *value = &ir->ops[op->a];
    bool forces_mode = value->code == GP_IR_OR && is_constant(ir, value->b) &&
                       ir->ops[value->b].number == arch->mode_mask;
    step->forced_mode = forces_mode ? arch->mode_mask : 0;
    *target = forces_mode ? value->a : op->a;
}

/* Marks the operations that matter, and returns the jump's target. */
static gp_value survey(const struct gp_arch *arch, const struct gp_instruction *ir,
                       struct gp_step *step, bool *kept)
{
    gp_value target = GP_IR_NONE;
    step->is_padding = ir->flow == GP_FLOW_NEXT && !ir->opaque && !ir->next_state;
    for (gp_value i = ir->op_count - 1; i > 0; i--) {
        const struct gp_ir_op *op = &ir->ops[i];
        bool writes = op->code == GP_IR_SET && !changes_nothing(arch, ir, op);
        if (writes || op->code == GP_IR_STORE || op->code == GP_IR_SET_BANK)
            step->is_padding = false;
        if (op->code == GP_IR_JUMP) {
            note_jump(arch, ir, op, step, &target);
            kept[target] = true;
        } else if (op->code == GP_IR_GUARD) {
            note_guard(arch, ir, op->a, step);
        } else if ((op->code == GP_IR_LTU || op->code == GP_IR_LEU) && !op->vector) {
            note_comparison(ir, op, step);
        }
        step->sets_sp |= writes && op->number == arch->sp;
        /* Even a load of something else shows where data lies among the code. */
        kept[i] |= (writes && op->number < arch->general_count) || op->code == GP_IR_STORE ||
                   op->code == GP_IR_LOAD;
        bool is_followed = op->code <= GP_IR_BYTE_SWAP && op->code != GP_IR_GET_BANK;
        if (kept[i] &&
            (op->code == GP_IR_LOAD || op->code == GP_IR_STORE || (is_followed && !op->vector)))
            kept[op->a] = kept[op->b] = kept[op->c] = true;
    }
    return target;
}

static bool reduce(struct gp_steps *steps, const struct gp_instruction *ir, struct gp_step *step)
{
    bool kept[GP_IR_MAX_OPS];
    uint8_t renamed[GP_IR_MAX_OPS];
    memset(kept, 0, ir->op_count);
    memset(renamed, 0, ir->op_count);
    if (!gp_array_reserve(&steps->ops, steps->ops.count + ir->op_count))
        return false;
    gp_value target = survey(steps->arch, ir, step, kept);
    struct gp_ir_op *ops = &steps->ops.items[steps->ops.count];
    step->first_op = steps->ops.count;
    step->op_count = 1;
    for (gp_value i = 1; i < ir->op_count && step->op_count < GP_STEP_MAX_OPS; i++) {
        if (!kept[i])
            continue;
        struct gp_ir_op *op = &ops[renamed[i] = step->op_count++];
        *op = ir->ops[i];
        op->a = renamed[op->a];
        op->b = renamed[op->b];
        op->c = renamed[op->c];
    }
    step->target = renamed[target];
    steps->ops.count += step->op_count;
    return true;
}

/* Returns whether the step holds only at this address. */
static bool lift(struct gp_steps *steps, uint64_t pc, unsigned state, const uint8_t *bytes,
                 size_t available, struct gp_step *step)
{
    struct gp_instruction ir;
    gp_lift(steps->decoder, pc, state, bytes, available, &ir);
    *step = (struct gp_step){.destination = ir.target - pc,
                             .length = ir.length,
                             .state = state,
                             .next_state = ir.next_state,
                             .flow = ir.flow,
                             .direct = ir.direct,
                             .delay_slot = ir.delay_slot,
                             .annuls_slot = ir.annuls_slot,
                             .undecoded = ir.undecoded};
    for (struct gp_ir_op *op = ir.ops + 1; op < ir.ops + ir.op_count; op++) {
        if (op->code == GP_IR_ADDRESS) {
            ir.fixed_place |= op->number % PAGE == 0; /* it may be the page that is meant */
            op->number -= pc;
        }
    }
    if (!reduce(steps, &ir, step)) {
        steps->out_of_memory = true;
        step->length = 0;
    }
    return ir.fixed_place;
}

/* NULL if memory is short. */
static const struct gp_step *find_encoding(struct gp_steps *steps, uint64_t pc, unsigned state)
{
    const struct gp_arch *arch = steps->arch;
    unsigned alignment = arch->frame_abi->alignment;
    /* Thumb rounds the pc down to a word. */
    struct gp_encoding key = {.place = arch->mode_mask ? pc % arch->word_size : 0};
    size_t size =
        pc % alignment > arch->mode_mask
            ? 0
            : steps->source.read(steps->source.context, gp_code_location(arch, pc), key.bytes,
                                 alignment == 1 ? GP_LONGEST_INSTRUCTION : sizeof(uint32_t));
    size = MIN(size, arch->length(steps->decoder, pc, key.bytes, size));
    memset(key.bytes + size, 0, sizeof key.bytes - size);
    key.length_and_state = size << 8 | state;

    uint32_t number = gp_set_add(&steps->encodings, &key, length_and_state);
    if (number && steps->encodings.items[number].needs_whole_place) {
        key.place = ~pc;
        number = gp_set_add(&steps->encodings, &key, length_and_state);
    }
    if (!number)
        return nullptr;
    struct gp_encoding *encoding = &steps->encodings.items[number];
    if (!encoding->step.length)
        encoding->needs_whole_place = lift(steps, pc, state, key.bytes, size, &encoding->step);
    return encoding->step.length ? &encoding->step : nullptr;
}

uint32_t gp_step_at(struct gp_steps *steps, uint64_t pc, unsigned state)
{
    struct gp_step key = {.pc = pc};
    uint32_t number = gp_set_add(&steps->all, &key, pc);
    struct gp_step *step = number ? &steps->all.items[number] : nullptr;
    if (step && step->length && step->state == state)
        return number;
    const struct gp_step *pattern = step ? find_encoding(steps, pc, state) : nullptr;
    if (!pattern) {
        steps->out_of_memory = true;
        return 0;
    }
    *step = *pattern;
    step->pc = pc;
    step->destination = (step->destination + pc) & gp_low_bits(8 * steps->arch->word_size);
    return number;
}

uint32_t gp_step_after(struct gp_steps *steps, uint32_t number)
{
    const struct gp_step *step = &steps->all.items[number];
    if (step->next && steps->all.items[step->next].state == step->next_state)
        return step->next;
    uint32_t next = gp_step_at(steps, step->pc + step->length, step->next_state);
    return steps->all.items[number].next = next;
}

static bool writes_link_register(const struct gp_steps *steps, uint32_t number)
{
    const struct gp_step *step = &steps->all.items[number];
    for (unsigned i = 1; i < step->op_count; i++) {
        const struct gp_ir_op *op = &steps->ops.items[step->first_op + i];
        if (op->code == GP_IR_SET && op->number == steps->arch->lr)
            return true;
    }
    return false;
}

uint32_t gp_call_before(struct gp_steps *steps, uint64_t pc)
{
    for (const uint8_t *length = steps->arch->frame_abi->call_lengths; *length; length++) {
        uint32_t number = gp_step_at(steps, pc - *length, 0);
        if (!number)
            return 0;
        struct gp_step step = steps->all.items[number];
        if (step.length * (1 + step.delay_slot) != *length || !step.target)
            continue;
        /* Older code sets the link register by hand and then jumps. */
        uint32_t before;
        if (step.flow == GP_FLOW_CALL ||
            ((before = gp_step_at(steps, step.pc - step.length, 0)) && step.flow == GP_FLOW_JUMP &&
             !step.direct && writes_link_register(steps, before)))
            return number;
    }
    return 0;
}
