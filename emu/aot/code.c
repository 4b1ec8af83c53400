#include "emu/aot/code.h"

#include <stdlib.h>
#include <string.h>

/* Flags seldom live more than a few instructions, so a short search settles nearly all. */
enum { SEARCH_STEPS = 160 };

struct lifted {
    struct gp_table_entry entry;
    struct key {
        uint64_t pc, state;
    } key;
    uint64_t reads, overwrites;
    uint64_t live, live_here;
    bool live_known;
    unsigned search; /* the last to come by, and what it was looking for */
    uint64_t sought;
    struct gp_instruction instruction; /* cut short after its last operation */
};

bool gp_aot_code_open(struct gp_aot_code *code)
{
    code->decoder = gp_decoder_create(code->arch, true);
    return code->decoder;
}

void gp_aot_code_close(struct gp_aot_code *code)
{
    gp_table_clear(&code->instructions, free);
    gp_decoder_destroy(code->decoder);
    code->decoder = nullptr;
}

/* The only operation that uses a value; NULL if there are several, or none. */
static const struct gp_ir_op *sole_user(const struct gp_instruction *ir, const struct gp_ir_op *op)
{
    const struct gp_ir_op *user = nullptr;
    gp_value value = op - ir->ops;
    for (op++; op < ir->ops + ir->op_count; op++) {
        if (op->a != value && op->b != value && op->c != value)
            continue;
        if (user)
            return nullptr;
        user = op;
    }
    return user;
}

/* Whether a register is read only to be kept on some condition, as by a shift that may be by 0. */
static bool is_passed_through(const struct gp_instruction *ir, const struct gp_ir_op *get)
{
    const struct gp_ir_op *choice = sole_user(ir, get);
    if (!choice || choice->code != GP_IR_SELECT || &ir->ops[choice->a] == get)
        return false;
    const struct gp_ir_op *set = sole_user(ir, choice);
    return set && set->code == GP_IR_SET && set->number == get->number;
}

static void summarise(const struct gp_lifter *lifter, const struct gp_instruction *ir,
                      struct lifted *lifted)
{
    bool guarded = false;
    uint64_t passed = 0;
    for (const struct gp_ir_op *op = ir->ops; op < ir->ops + ir->op_count; op++) {
        guarded |= op->code == GP_IR_GUARD;
        if (op->code == GP_IR_GET && lifter->flags >> op->number & 1 && is_passed_through(ir, op))
            passed |= UINT64_C(1) << op->number;
        else if (op->code == GP_IR_GET)
            lifted->reads |= UINT64_C(1) << op->number;
        if (op->code == GP_IR_SET && !guarded)
            lifted->overwrites |= UINT64_C(1) << op->number;
    }
    lifted->overwrites &= ~passed;
    if (ir->opaque)
        lifted->reads |= lifter->flags;
}

static struct lifted *find(struct gp_aot_code *code, uint64_t pc, unsigned state)
{
    uint64_t offset = gp_code_location(code->arch, pc) - code->base;
    struct key key = {pc, state};
    struct lifted *lifted = gp_table_find(&code->instructions, &key, sizeof key);
    if (lifted || offset >= code->size)
        return lifted;
    struct gp_instruction ir;
    gp_lift(code->decoder, pc, state, code->bytes + offset, code->size - offset, &ir);
    size_t size = offsetof(struct gp_instruction, ops) + ir.op_count * sizeof *ir.ops;
    if ((lifted = calloc(1, offsetof(struct lifted, instruction) + size))) {
        lifted->key = key;
        memcpy((char *)lifted + offsetof(struct lifted, instruction), &ir, size);
        summarise(code->arch->lifter, &ir, lifted);
        if (gp_table_add(&code->instructions, lifted, &lifted->key, sizeof key))
            return lifted;
    }
    free(lifted);
    code->out_of_memory = true;
    return nullptr;
}

const struct gp_instruction *gp_aot_lift(struct gp_aot_code *code, uint64_t pc, unsigned state)
{
    struct lifted *lifted = find(code, pc, state);
    return lifted ? &lifted->instruction : nullptr;
}

const struct gp_instruction *gp_aot_lift_next(struct gp_aot_code *code,
                                              const struct gp_instruction *instruction)
{
    return gp_aot_lift(code, instruction->pc + instruction->length, instruction->next_state);
}

/* Whether a call only loads its own return address, and so is sure to come straight back. */
static bool only_gets_pc(struct gp_aot_code *code, const struct gp_instruction *call)
{
    if (call->flow != GP_FLOW_CALL || !call->direct || call->delay_slot)
        return false;
    const struct gp_arch *arch = code->arch;
    const struct lifted *get = find(code, call->target, 0);
    const struct gp_instruction *back = get ? gp_aot_lift_next(code, &get->instruction) : nullptr;
    if (!back || back->flow != GP_FLOW_RETURN || back->conditional || arch->lr != GP_NO_REGISTER ||
        get->instruction.flow != GP_FLOW_NEXT || get->instruction.opaque ||
        get->reads != UINT64_C(1) << arch->sp)
        return false;
    const struct gp_instruction *ir = &get->instruction;
    for (const struct gp_ir_op *op = ir->ops; op < ir->ops + ir->op_count; op++)
        if (op->code == GP_IR_STORE || (op->code == GP_IR_SET && op->number == arch->sp))
            return false;
    return true;
}

struct search {
    unsigned steps;
    uint64_t escaping; /* flags that reach an indirect branch */
};

/* Which of the sought registers some path from here reads first. */
static uint64_t search(struct gp_aot_code *code, uint64_t pc, unsigned state, uint64_t sought,
                       struct search *progress)
{
    uint64_t live = 0, flags = code->arch->lifter->flags;
    while (sought) {
        struct lifted *here = find(code, pc, state);
        if (!here || ++progress->steps > SEARCH_STEPS)
            return live | (sought & flags);
        if (here->search != code->search)
            here->sought = 0;
        if (!(sought &= ~here->sought))
            break;
        here->search = code->search;
        here->sought |= sought;

        const struct gp_instruction *ir = &here->instruction;
        live |= sought & here->reads;
        sought &= ~(here->reads | here->overwrites);
        pc += ir->length;
        state = ir->next_state;
        if (ir->delay_slot) {
            const struct lifted *slot = find(code, pc, state);
            if (!slot)
                return live | (sought & flags);
            live |= sought & slot->reads;
            pc += slot->instruction.length;
        }
        if (ir->flow == GP_FLOW_NEXT || only_gets_pc(code, ir))
            continue;
        uint64_t at_target = ir->direct ? search(code, ir->target, 0, sought, progress) : 0;
        progress->escaping |= ir->direct ? 0 : sought & flags;
        live |= at_target;
        sought &= ir->conditional ? ~at_target : 0;
    }
    return live;
}

static const struct lifted *find_live(struct gp_aot_code *code, uint64_t pc, unsigned state)
{
    const struct gp_lifter *lifter = code->arch->lifter;
    struct lifted *start = find(code, pc, state);
    if (start && !start->live_known) {
        struct search for_flags = {}, for_monitor = {.steps = SEARCH_STEPS * 3 / 4};
        code->search++;
        start->live_here = code->variant & GP_AOT_PRECISE
                               ? lifter->flags
                               : search(code, pc, state, lifter->flags, &for_flags);
        start->live = start->live_here | for_flags.escaping |
                      search(code, pc, state, lifter->monitor, &for_monitor);
        start->live_known = true;
    }
    return start;
}

uint64_t gp_aot_live(struct gp_aot_code *code, uint64_t pc, unsigned state)
{
    const struct lifted *start = find_live(code, pc, state);
    return start ? start->live : code->arch->lifter->flags;
}

uint64_t gp_aot_live_here(struct gp_aot_code *code, uint64_t pc, unsigned state)
{
    const struct lifted *start = find_live(code, pc, state);
    return start ? start->live_here : code->arch->lifter->flags;
}
