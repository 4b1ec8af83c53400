#include "emu/aot/plan.h"

#include "base/search.h"

#include <stdlib.h>
#include <sys/param.h>

enum { LONGEST_RUN = 512, LONGEST_INLINED = 12, UNIT_INSTRUCTIONS = 5000 };
/* The compiler's time grows faster than a function does. */
enum { FUNCTION_INSTRUCTIONS = 600 };

struct gp_aot_run *gp_aot_known_run(const struct gp_aot_plan *plan, uint64_t pc)
{
    return gp_table_find(&plan->known, &pc, sizeof pc);
}

static struct gp_aot_run *run_at(struct gp_aot_plan *plan, uint64_t pc)
{
    struct gp_aot_run *run = gp_aot_known_run(plan, pc);
    if (run)
        return run;
    if ((run = calloc(1, sizeof *run))) {
        run->pc = pc;
        if (gp_table_add(&plan->known, run, &run->pc, sizeof pc))
            return run;
    }
    free(run);
    plan->code->out_of_memory = true;
    return nullptr;
}

static bool fits_delay_slot(const struct gp_instruction *slot)
{
    return slot && !slot->opaque && slot->flow == GP_FLOW_NEXT;
}

static void measure(struct gp_aot_code *code, struct gp_aot_run *run)
{
    if (run->end)
        return;
    run->end = run->pc;
    const struct gp_instruction *ir = gp_aot_lift(code, run->pc, 0);
    for (; ir && !run->branch; ir = gp_aot_lift_next(code, ir)) {
        bool is_plain_syscall = ir->flow == GP_FLOW_SYSCALL && !ir->conditional && !ir->state;
        bool too_long = run->count >= LONGEST_RUN && !ir->state;
        if (ir->opaque || too_long || ir->flow >= GP_FLOW_SYSCALL ||
            (ir->flow != GP_FLOW_NEXT && ir->next_state) ||
            (ir->delay_slot && !fits_delay_slot(gp_aot_lift_next(code, ir)))) {
            run->stop = too_long ? nullptr : ir;
            run->count += run->stop && is_plain_syscall;
            run->end += run->stop && is_plain_syscall ? ir->length : 0;
            return;
        }
        run->count += 1 + ir->delay_slot;
        run->end += ir->length + (ir->delay_slot ? gp_aot_lift_next(code, ir)->length : 0);
        if (ir->flow != GP_FLOW_NEXT)
            run->branch = ir;
    }
    if (!run->branch) /* it runs off the module's end */
        run->count = 0;
}

/* A call to the next instruction only wants its own address. */
bool gp_aot_calls(const struct gp_aot_run *run)
{
    const struct gp_instruction *branch = run->branch;
    return branch && branch->flow == GP_FLOW_CALL &&
           !(branch->direct && branch->target == run->end);
}

bool gp_aot_is_stub(const struct gp_aot_run *run)
{
    const struct gp_instruction *branch = run->branch;
    return branch && !branch->direct && !branch->conditional && branch->flow != GP_FLOW_CALL &&
           run->count <= LONGEST_INLINED;
}

struct gp_aot_run *gp_aot_inlined_callee(struct gp_aot_plan *plan, const struct gp_aot_run *run)
{
    struct gp_aot_run *callee =
        gp_aot_calls(run) && run->branch->direct ? run_at(plan, run->branch->target) : nullptr;
    if (!callee)
        return nullptr;
    measure(plan->code, callee);
    return gp_aot_is_stub(callee) ? callee : nullptr;
}

struct edge {
    uint64_t target;
    uint64_t from; /* the end of the block that Unicorn would have come from */
    enum { JUMP, RETURN, CALL, RESUME } kind; /* the last two start a host function */
};
enum { MOST_EDGES = 3 };

static unsigned edges_of(struct gp_aot_plan *plan, const struct gp_aot_run *run, struct edge *edges)
{
    const struct gp_instruction *branch = run->branch;
    const struct gp_aot_run *inlined = gp_aot_inlined_callee(plan, run);
    unsigned count = 0;
    if (branch ? branch->conditional : !run->stop)
        edges[count++] = (struct edge){run->end, run->end, JUMP};
    if (branch && branch->direct && !inlined)
        edges[count++] = (struct edge){branch->target, run->end, gp_aot_calls(run) ? CALL : JUMP};
    if (inlined && inlined->branch->flow == GP_FLOW_RETURN)
        edges[count++] = (struct edge){run->end, inlined->end, JUMP};
    else if (gp_aot_calls(run))
        edges[count++] = (struct edge){run->end, run->end, RETURN};
    else if (run->stop && run->stop->flow == GP_FLOW_SYSCALL)
        edges[count++] = (struct edge){run->end, run->end, RESUME};
    return count;
}

static bool add_to_plan(struct gp_aot_plan *plan, struct gp_aot_run *run)
{
    if (!run || run->planned)
        return true;
    measure(plan->code, run);
    if (!run->count)
        return true;
    run->planned = true;
    run->is_exclusive = gp_aot_live(plan->code, run->pc, 0) & plan->code->arch->lifter->monitor;
    return gp_array_push(&plan->runs, run);
}

/* A block that only ever followed the one before it is wanted if that ends in a branch. Otherwise
 * it is just where Unicorn cut a run. */
static bool add_wanted(struct gp_aot_plan *plan, const struct gp_aot_seed *seed)
{
    struct gp_aot_run *run = gp_aot_known_run(plan, seed->pc);
    struct gp_aot_run *after = gp_aot_known_run(plan, seed->end);
    if (run->wanted && !run->only_follows && !add_to_plan(plan, run))
        return false;
    if (!after->wanted || !after->only_follows)
        return true;
    measure(plan->code, run);
    return !run->branch || run->end != seed->end || add_to_plan(plan, after);
}

static bool add_successors(struct gp_aot_plan *plan, uint64_t least_runs)
{
    uint64_t monitor = plan->code->arch->lifter->monitor;
    for (size_t i = 0; i < plan->runs.count; i++) {
        const struct gp_aot_run *run = plan->runs.items[i];
        struct gp_aot_run *after = run->branch ? gp_aot_known_run(plan, run->end) : nullptr;
        if (after && after->only_follows && after->runs >= least_runs && !add_to_plan(plan, after))
            return false;
        bool was_cut = !run->branch && !run->stop; /* for its length, and not where Unicorn does */
        struct edge edges[MOST_EDGES];
        for (unsigned n = edges_of(plan, run, edges); n--;) {
            struct gp_aot_run *next = run_at(plan, edges[n].target);
            if (next &&
                (was_cut || next->runs >= least_runs ||
                 gp_aot_live(plan->code, next->pc, 0) & monitor) &&
                !add_to_plan(plan, next))
                return false;
        }
    }
    return true;
}

static int by_address(const void *left, const void *right)
{
    return gp_compare_keys(&(*(struct gp_aot_run *const *)left)->pc,
                           &(*(struct gp_aot_run *const *)right)->pc);
}

static struct gp_aot_run *planned_run(const struct gp_aot_plan *plan, uint64_t pc)
{
    struct gp_aot_run *run = gp_aot_known_run(plan, pc);
    return run && run->planned ? run : nullptr;
}

/* Whether an indirect jump close by, such as a switch's, seems to have led to the nth run. */
static bool is_jump_table_target(const struct gp_aot_plan *plan, size_t nth)
{
    enum { NEIGHBOURS = 1000 };
    uint64_t sources = plan->runs.items[nth]->sources;
    for (size_t i = nth - MIN(nth, NEIGHBOURS); i < MIN(nth + NEIGHBOURS, plan->runs.count); i++) {
        const struct gp_aot_run *run = plan->runs.items[i];
        if (run->branch && run->branch->flow == GP_FLOW_JUMP && !run->branch->direct &&
            !(gp_aot_signature(gp_code_location(plan->code->arch, run->end)) & ~sources))
            return true;
    }
    return false;
}

/* Entries are what is called or returned to, and what was reached in a way that the plan lacks or
 * from an earlier unit. */
static void find_entries(struct gp_aot_plan *plan)
{
    GP_ARRAY_EACH (run, &plan->runs) {
        struct edge edges[MOST_EDGES];
        for (unsigned n = edges_of(plan, *run, edges); n--;) {
            struct gp_aot_run *next = planned_run(plan, edges[n].target);
            if (!next)
                continue;
            const struct gp_aot_run *after = gp_aot_known_run(plan, edges[n].from);
            next->is_root |= edges[n].kind >= CALL;
            next->is_entry |=
                edges[n].kind == RETURN || (after && after->ends_old && !next->is_old);
            next->ways_in++;
            next->is_jumped_to |= edges[n].from == (*run)->end && edges[n].kind == JUMP;
            next->known_sources |=
                gp_aot_signature(gp_code_location(plan->code->arch, edges[n].from));
        }
    }
    for (size_t i = 0; i < plan->runs.count; i++) {
        struct gp_aot_run *run = plan->runs.items[i];
        bool has_other_sources = !run->is_entry && run->sources & ~run->known_sources;
        bool is_in_table = has_other_sources && is_jump_table_target(plan, i);
        run->is_root |= !run->known_sources || is_in_table;
        run->is_jumped_to |= is_in_table;
        run->is_entry |= has_other_sources;
    }
}

static void cut_units(struct gp_aot_plan *plan)
{
    unsigned instructions = 0;
    GP_ARRAY_EACH (item, &plan->runs) {
        struct gp_aot_run *run = *item;
        if (!plan->unit_count ||
            (instructions > UNIT_INSTRUCTIONS && run->is_root && !run->is_exclusive)) {
            plan->unit_count++;
            instructions = 0;
        }
        instructions += run->count;
        run->unit = plan->unit_count - 1;
    }
}

struct gathering {
    struct gp_aot_plan *plan;
    struct gp_aot_run *root, *last;
    unsigned instructions;
    bool found_root;
};

/* Takes into a function what only it leads to. The head of a loop becomes an entry, so that a
 * guest that is already going round it can come in. */
static void gather(struct gathering *function, struct gp_aot_run *run)
{
    run->root = function->root;
    run->on_path = true;
    function->instructions += run->count;
    if (function->last)
        function->last->next_in_function = run;
    function->last = run;

    struct edge edges[MOST_EDGES];
    unsigned count = edges_of(function->plan, run, edges);
    for (unsigned n = 0; n < count; n++) {
        struct gp_aot_run *next = planned_run(function->plan, edges[n].target);
        if (!next || next->is_root)
            continue;
        next->is_entry |= next->on_path;
        if (next->unit != run->unit ||
            (next->root ? next->root != run->root : function->instructions > FUNCTION_INSTRUCTIONS))
            next->is_root = function->found_root = true;
        else if (!next->root)
            gather(function, next);
    }
    run->on_path = false;
}

static void form_functions(struct gp_aot_plan *plan)
{
    for (bool again = true; again;) {
        again = false;
        GP_ARRAY_EACH (run, &plan->runs)
            (*run)->root = (*run)->next_in_function = nullptr;
        /* The second time round, what is left can only be reached from itself. */
        for (int round = 0; round < 2 && !again; round++) {
            GP_ARRAY_EACH (run, &plan->runs) {
                if ((*run)->root || !((*run)->is_root || round))
                    continue;
                struct gathering function = {.plan = plan, .root = *run};
                (*run)->is_root = true;
                gather(&function, *run);
                again |= function.found_root;
            }
        }
    }
}

bool gp_aot_plan(struct gp_aot_plan *plan, struct gp_aot_code *code,
                 const struct gp_aot_seed *seeds, size_t seed_count, uint64_t least_runs)
{
    *plan = (struct gp_aot_plan){.code = code};
    for (const struct gp_aot_seed *seed = seeds; seed < seeds + seed_count; seed++) {
        struct gp_aot_run *run = run_at(plan, seed->pc), *after = run_at(plan, seed->end);
        if (!run || !after)
            return false;
        run->runs += seed->runs;
        run->sources |= seed->sources;
        run->wanted |= seed->wanted;
        run->is_old |= seed->is_old;
        if (seed->is_old) { /* Unicorn's block may end sooner than the run */
            measure(code, run);
            if (!(after = run_at(plan, run->end)))
                return false;
            after->ends_old = true;
        }
        run->only_follows =
            seed->sources == gp_aot_signature(gp_code_location(code->arch, seed->pc));
    }
    for (const struct gp_aot_seed *seed = seeds; seed < seeds + seed_count; seed++)
        if (!add_wanted(plan, seed))
            return false;
    if (!add_successors(plan, least_runs))
        return false;
    gp_array_sort(&plan->runs, by_address);
    find_entries(plan);
    cut_units(plan);
    form_functions(plan);
    return !code->out_of_memory;
}

void gp_aot_plan_free(struct gp_aot_plan *plan)
{
    gp_table_clear(&plan->known, free);
    gp_array_free(&plan->runs);
}
