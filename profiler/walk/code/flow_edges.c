/* Where a jump or a call leads: on within the function, through a table, or out of it. */
#include "arch/call_abi.h"
#include "arch/frame_abi.h"
#include "profiler/walk/code/flow_state.h"

enum { LONGEST_TABLE = 4096, MOST_OPEN_ENDS = 16, LONGEST_FILLER = 32 };

/* How far sp is above where the function found it; below, if that is not known. */
static int64_t height(const struct gp_analysis *flow, const struct gp_facts *facts)
{
    struct gp_fact sp = facts->registers[flow->arch->sp];
    return gp_is_from(sp, flow->arch->sp) ? sp.number : INT64_MIN;
}

/* ---- Leaving -------------------------------------------------------------------------------- */

static void leave(struct gp_analysis *flow, const struct gp_facts *facts)
{
    for (unsigned reg = 0; flow->settled && reg < flow->arch->general_count; reg++)
        if (flow->arch->frame_abi->preserved >> reg & 1)
            flow->result->is_stray |= !gp_same_fact(facts->registers[reg], gp_relative(reg, 0));
}

static void return_to(struct gp_analysis *flow, const struct gp_step *step, struct gp_fact target,
                      const struct gp_facts *facts)
{
    int64_t found = height(flow, facts), expected = gp_call_push_size(flow->arch);
    bool is_balanced = found == expected || found == INT64_MIN ||
                       (found > expected && flow->arch->frame_abi->callee_may_pop);
    leave(flow, facts);
    if (is_balanced && gp_is_from(target, gp_return_origin(flow->arch))) {
        flow->result->returns |= flow->settled;
        return;
    }
    struct gp_fact sp = facts->registers[flow->arch->sp];
    sp.number -= expected;
    if (flow->settled)
        flow->result->is_unbalanced = true;
    else if (expected && sp.kind == GP_FACT_RELATIVE && !flow->request->alone)
        gp_flow_blame_call_before(flow, step->pc, sp);
    if (!flow->settled && found != INT64_MIN)
        gp_flow_blame_callee(flow, facts, expected - found);
}

static void jump_to_unknown(struct gp_analysis *flow, const struct gp_step *step,
                            const struct gp_facts *facts)
{
    struct gp_flow_result *result = flow->result;
    if (!flow->settled)
        return;
    result->is_unbalanced |= height(flow, facts) > 0;
    if (height(flow, facts) == 0)
        leave(flow, facts);
    /* Without a frame it is a tail call, unless the function is known to go on. */
    if ((height(flow, facts) < 0 || (flow->request->alone && !facts->had_frame)) &&
        result->open_ends.count < MOST_OPEN_ENDS)
        flow->steps->out_of_memory |=
            !gp_array_push(&result->open_ends, (struct gp_open_end){step->pc, *facts});
}

/* ---- Jump tables ---------------------------------------------------------------------------- */

static bool read_element(struct gp_analysis *flow, struct gp_fact table, unsigned index,
                         uint64_t *target)
{
    unsigned size = abs(table.size);
    uint64_t element;
    if (!gp_steps_get(flow->steps, (uint32_t)table.offset + index * size, size, &element))
        return false;
    if (table.size < 0)
        element = gp_sign_extend(element, 8 * size);
    *target = (table.number + (element << table.shift)) & gp_low_bits(8 * flow->arch->word_size);
    return true;
}

/* Reading too far in a table of addresses only finds more of the function's own labels, so such a
 * table may outrun its bound, which an interpreter's dispatch lacks. Offsets would mislead. */
static bool is_of_offsets(const struct gp_analysis *flow, struct gp_fact table)
{
    return abs(table.size) < flow->arch->word_size ||
           (uint32_t)gp_code_location(flow->arch, table.number) == (uint32_t)table.offset;
}

static unsigned follow_table(struct gp_analysis *flow, const struct gp_step *step,
                             struct gp_fact table, struct gp_facts *facts)
{
    const struct gp_arch *arch = flow->arch;
    uint64_t start = (uint32_t)table.offset, limit = UINT64_MAX, target;
    unsigned size = abs(table.size), bound = facts->bound, index = 0, followed = 0;
    bool is_inline = gp_flow_holds(flow, start);
    unsigned count = bound && is_of_offsets(flow, table) ? bound : LONGEST_TABLE;
    for (; index < count && start + (index + 1) * size <= limit &&
           read_element(flow, table, index, &target);
         index++) {
        uint64_t address = gp_code_location(arch, target), here = start + index * size;
        if (address % arch->frame_abi->alignment || ((target ^ step->pc) & arch->mode_mask) ||
            (is_inline && address >= start && address < here + size))
            break;
        if (!gp_flow_holds(flow, target)) {
            if (index + 1 >= bound)
                break;
            /* A case may lie in a cold part. */
            if (!flow->request->alone ||
                !flow->steps->source.starts_function(flow->steps->source.context, address))
                continue;
        }
        if (is_inline && address > start && address < limit)
            limit = address;
        gp_flow_guess(flow, (struct gp_guess){step->pc, target}, facts);
        followed++;
    }
    if (index && !flow->settled)
        gp_flow_add_data(flow, start, start + index * size);
    return followed;
}

/* A jump into a row of jumps. */
static unsigned follow_row(struct gp_analysis *flow, const struct gp_step *step, uint64_t pc,
                           struct gp_facts *facts)
{
    unsigned count = 0;
    for (; count < facts->bound && gp_flow_holds(flow, pc); count++) {
        uint32_t number = gp_step_at(flow->steps, pc, 0);
        if (!number)
            break;
        struct gp_step entry = flow->steps->all.items[number];
        if (entry.flow != GP_FLOW_JUMP || !entry.direct || entry.condition)
            break;
        gp_flow_guess(flow, (struct gp_guess){step->pc, pc}, facts);
        pc += entry.length * (1 + entry.delay_slot);
    }
    return count;
}

static void jump_indirectly(struct gp_analysis *flow, const struct gp_step *step,
                            struct gp_fact target, const struct gp_facts *facts)
{
    struct gp_facts guessed;
    gp_copy_facts(&guessed, facts);
    unsigned followed = target.kind == GP_FACT_ELEMENT ? follow_table(flow, step, target, &guessed)
                        : target.kind == GP_FACT_INDEXED
                            ? follow_row(flow, step, target.number, &guessed)
                            : 0;
    if (!followed)
        jump_to_unknown(flow, step, facts);
    else if (facts->bound && flow->last_branch > flow->highest_default)
        flow->highest_default = flow->last_branch;
}

/* ---- Jumps and calls ------------------------------------------------------------------------ */

/* Where the next instruction after some padding is; 0 if data comes first and `past_data` is not
 * set. */
static uint64_t skip_filler(struct gp_analysis *flow, uint64_t pc, bool past_data)
{
    for (uint64_t limit = pc + LONGEST_FILLER; pc < limit;) {
        if (gp_flow_is_data(flow, gp_code_location(flow->arch, pc))) {
            if (!past_data)
                return 0;
            pc += flow->arch->frame_abi->alignment;
            continue;
        }
        uint32_t number = gp_step_at(flow->steps, pc, 0);
        if (!number || !flow->steps->all.items[number].is_padding)
            break;
        pc += flow->steps->all.items[number].length;
    }
    return pc;
}

/* Whether a jump without a frame goes to a function that is not yet known. */
static bool is_tail_call(struct gp_analysis *flow, const struct gp_step *step, uint64_t target,
                         const struct gp_facts *facts)
{
    uint64_t next = step->pc + step->length * (1 + step->delay_slot);
    return !step->condition && step->flow != GP_FLOW_CALL &&
           (facts->had_frame || !step->direct ||
            (target - next < LONGEST_FILLER && skip_filler(flow, next, true) == target));
}

/* Where arguments are pushed, a landing pad starts without them, as the code at a branch does. */
static void note_popped_arguments(struct gp_analysis *flow, const struct gp_facts *facts)
{
    struct gp_open_end *body = &flow->result->body;
    if (gp_call_push_size(flow->arch) && body->pc && facts->since_guess <= GP_RECENT_GUESS &&
        height(flow, facts) < 0 && height(flow, facts) > height(flow, &body->facts))
        gp_copy_facts(&body->facts, facts);
}

static void jump_to(struct gp_analysis *flow, const struct gp_step *step, uint64_t target,
                    const struct gp_facts *facts)
{
    const struct gp_arch *arch = flow->arch;
    const struct gp_code_source *source = &flow->steps->source;
    bool is_outside = !gp_flow_holds(flow, target);
    if (step->condition)
        flow->last_branch = target;
    if (step->condition && flow->settled)
        note_popped_arguments(flow, facts);
    if (height(flow, facts) == 0 &&
        (is_outside || (!flow->request->alone && is_tail_call(flow, step, target, facts)))) {
        leave(flow, facts);
        /* A linker's patch for a processor's erratum runs in the frame that it jumps back to. */
        if (flow->settled && is_outside && step->direct && !facts->had_frame &&
            source->is_inside_function(source->context, gp_code_location(arch, target)))
            flow->result->is_unbalanced = true;
    } else if (is_outside && !step->direct) {
        jump_to_unknown(flow, step, facts);
    } else {
        /* It may be the tail call of a function that lies after a call that never returns. */
        if (is_outside && !step->condition && !flow->request->alone && !flow->settled &&
            source->starts_function(source->context, gp_code_location(arch, target)))
            gp_flow_blame_call_before(flow, step->pc, facts->registers[arch->sp]);
        gp_flow_to(flow, target, facts);
    }
}

void gp_flow_jump(void *context, const struct gp_step *step, struct gp_fact target,
                  const struct gp_facts *facts)
{
    struct gp_analysis *flow = context;
    if (target.kind == GP_FACT_STALE && !flow->settled)
        gp_flow_withdraw(flow, (struct gp_guess){target.number, target.number});
    else if (target.kind == GP_FACT_CONSTANT)
        jump_to(flow, step, target.number, facts);
    else if (gp_is_from(target, gp_return_origin(flow->arch)) || step->flow == GP_FLOW_RETURN)
        return_to(flow, step, target, facts);
    else
        jump_indirectly(flow, step, target, facts);
}

/* The stack is aligned at calls, so once it seems not to be, the last aligned one is the suspect.
 */
static int guess_popped(const struct gp_analysis *flow, uint64_t return_address,
                        struct gp_facts *facts)
{
    const struct gp_arch *arch = flow->arch;
    struct gp_fact sp = facts->registers[arch->sp];
    int64_t from_aligned = sp.number - (sp.origin == arch->sp ? gp_call_push_size(arch) : 0);
    if (gp_flow_pops(flow, return_address))
        return arch->word_size;
    if (!facts->unsure_call || from_aligned % arch->call_abi->stack_alignment == 0)
        facts->unsure_call = return_address;
    return 0;
}

void gp_flow_call(void *context, const struct gp_step *step, uint64_t return_address, int popped,
                  struct gp_facts *facts)
{
    struct gp_analysis *flow = context;
    struct gp_flow_result *result = flow->result;
    if (flow->settled) {
        struct gp_call_site site = {return_address, gp_flow_rule(flow, facts)};
        flow->steps->out_of_memory |= !gp_array_push(&result->calls, site);
        result->is_unbalanced |= !gp_has_link(site.rule);
        if (popped != GP_HAS_RETURNED && (!result->body.pc || !gp_call_push_size(flow->arch))) {
            result->body.pc = step->pc;
            gp_copy_facts(&result->body.facts, facts);
        }
    } else if (popped == GP_HAS_RETURNED) {
        gp_flow_to(flow, return_address, facts);
    } else if (popped != GP_NEVER_RETURNS && skip_filler(flow, return_address, false) &&
               !gp_call_ends_function(flow->steps, return_address)) {
        if (popped == GP_POPPED_UNKNOWN)
            popped = guess_popped(flow, return_address, facts);
        if (popped > 0)
            gp_raise_sp(&flow->tracer.evaluator, facts, popped);
        gp_flow_guess(flow, (struct gp_guess){return_address, return_address}, facts);
    }
}
