#include "profiler/walk/code/tracer.h"

#include "arch/frame_abi.h"

enum { LONGEST_PC_FETCH = 8 };

struct trace {
    struct gp_tracer *tracer;
    struct gp_steps *steps;
    const struct gp_arch *arch;
    struct gp_facts *facts;
    /* Conditional instructions may take a frame down between them and then return. While a run of
     * them lasts, `taken` has the facts for when their condition holds. */
    uint32_t condition;
    struct gp_facts taken;
};

static void evaluate(struct trace *trace, const struct gp_step *step, struct gp_facts *facts)
{
    gp_evaluate(&trace->tracer->evaluator, step, facts);
    trace->tracer->evaluated(trace->tracer->context);
}

static void end_conditional_run(struct trace *trace)
{
    if (trace->condition) {
        gp_meet_facts(trace->facts, &trace->taken);
        trace->tracer->evaluator.moved_frame = true;
    }
    trace->condition = 0;
}

/* Runs a callee of one instruction and a return in place: that is how ia32 code learns its pc. */
static bool run_thunk(struct trace *trace, uint64_t callee, struct gp_facts *facts)
{
    struct gp_steps *steps = trace->steps;
    uint32_t first = gp_step_at(steps, callee, 0);
    uint32_t second = first ? gp_step_at(steps, callee + steps->all.items[first].length, 0) : 0;
    if (!second || steps->all.items[first].flow != GP_FLOW_NEXT ||
        steps->all.items[first].sets_sp || steps->all.items[second].flow != GP_FLOW_RETURN)
        return false;
    gp_evaluate(&trace->tracer->evaluator, &steps->all.items[first], facts);
    gp_evaluate(&trace->tracer->evaluator, &steps->all.items[second], facts);
    return true;
}

/* ---- Transfers ------------------------------------------------------------------------------ */

static bool is_call(const struct trace *trace, const struct gp_step *step, struct gp_fact target,
                    uint64_t next, const struct gp_facts *facts)
{
    if (step->flow == GP_FLOW_CALL) {
        uint64_t skipped = target.number - next;
        return !step->direct || skipped > (step->delay_slot ? LONGEST_PC_FETCH : 0) ||
               trace->steps->source.starts_function(trace->steps->source.context,
                                                    gp_code_location(trace->arch, target.number));
    }
    /* Older code sets the link register by hand. */
    const struct gp_fact *link =
        trace->arch->lr == GP_NO_REGISTER ? nullptr : &facts->registers[trace->arch->lr];
    return link && !step->direct && link->kind == GP_FACT_CONSTANT &&
           gp_code_location(trace->arch, link->number) == gp_code_location(trace->arch, next);
}

static void call(struct trace *trace, const struct gp_step *step, struct gp_fact callee,
                 uint64_t next, struct gp_facts *facts)
{
    struct gp_tracer *tracer = trace->tracer;
    const struct gp_arch *arch = trace->arch;
    if (arch->lr != GP_NO_REGISTER || !step->direct || !run_thunk(trace, callee.number, facts)) {
        if (arch->lr == GP_NO_REGISTER)
            gp_raise_sp(&tracer->evaluator, facts, arch->word_size);
        gp_facts_after_call(facts, arch, next);
        tracer->call(tracer->context, step, next,
                     callee.kind == GP_FACT_CONSTANT ? gp_callee_return(trace->steps, callee.number)
                                                     : gp_unknown_callee(arch),
                     facts);
    } else {
        tracer->call(tracer->context, step, next, GP_HAS_RETURNED, facts);
    }
}

static bool run_slot(struct trace *trace, uint64_t pc, struct gp_facts *facts)
{
    uint32_t number = gp_step_at(trace->steps, pc, 0);
    if (!number)
        return false;
    trace->tracer->arrive(trace->tracer->context, number, true, facts);
    struct gp_step slot = trace->steps->all.items[number];
    evaluate(trace, &slot, facts);
    return true;
}

/* Runs an instruction that may jump. Returns whether the one at `next` may also follow. */
static bool transfer(struct trace *trace, const struct gp_step *step, uint64_t next)
{
    struct gp_facts *facts = trace->facts, *taken = facts;
    uint64_t slot = step->pc + step->length;
    if (trace->condition || step->guarded) {
        if (!trace->condition)
            gp_copy_facts(&trace->taken, facts);
        taken = &trace->taken;
    }
    trace->condition = 0;
    evaluate(trace, step, taken);
    struct gp_fact target = trace->tracer->evaluator.target;
    if (target.kind == GP_FACT_CONSTANT || target.kind == GP_FACT_ELEMENT ||
        target.kind == GP_FACT_INDEXED)
        target.number |= step->forced_mode;
    if (step->delay_slot && !step->annuls_slot && !run_slot(trace, slot, taken))
        return false;

    bool calls = is_call(trace, step, target, next, taken);
    if (taken == facts && step->condition && (calls || step->annuls_slot))
        gp_copy_facts(taken = &trace->taken, facts);
    if (step->annuls_slot && !run_slot(trace, slot, taken))
        return false;
    if (calls)
        call(trace, step, target, next, taken);
    else
        trace->tracer->jump(trace->tracer->context, step, target, taken);
    trace->tracer->evaluator.moved_frame |= taken != facts;
    return step->condition != 0;
}

static void run_plain(struct trace *trace, const struct gp_step *step)
{
    if (step->guarded) {
        if (!trace->condition)
            gp_copy_facts(&trace->taken, trace->facts);
        bool starts_run = trace->condition || step->sets_sp;
        trace->condition = step->condition;
        trace->tracer->taken_when = step->runs_when;
        evaluate(trace, step, &trace->taken);
        if (!starts_run)
            end_conditional_run(trace);
        return;
    }
    if (trace->condition)
        gp_evaluate(&trace->tracer->evaluator, step, &trace->taken);
    evaluate(trace, step, trace->facts);
}

void gp_trace(struct gp_tracer *tracer, uint64_t pc, struct gp_facts *facts)
{
    struct trace trace;
    trace.tracer = tracer;
    trace.steps = tracer->evaluator.steps;
    trace.arch = trace.steps->arch;
    trace.facts = facts;
    trace.condition = 0;
    tracer->evaluator.moved_frame = true;
    for (uint32_t number = gp_step_at(trace.steps, pc, 0); number;) {
        struct gp_step step = trace.steps->all.items[number];
        bool jumps = step.target != GP_IR_NONE, has_slot = jumps && step.delay_slot;
        if (step.condition ? step.condition != trace.condition : jumps || step.compares)
            end_conditional_run(&trace);
        tracer->if_taken = trace.condition ? &trace.taken : nullptr;
        if (!tracer->arrive(tracer->context, number, false, facts) ||
            (step.flow == GP_FLOW_TRAP && !step.guarded))
            return;
        pc = step.pc + step.length * (1 + has_slot);
        if (!jumps)
            run_plain(&trace, &step);
        else if (!transfer(&trace, &step, pc))
            return;
        number = has_slot ? gp_step_at(trace.steps, pc, 0) : gp_step_after(trace.steps, number);
    }
}
