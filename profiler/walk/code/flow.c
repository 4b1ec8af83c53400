#include "arch/call_abi.h"
#include "base/search.h"
#include "profiler/walk/code/flow_state.h"

enum { MOST_RESTARTS = 100, MOST_HEADS = 1 << 16 };

// NOLINTBEGIN(bugprone-macro-parentheses)
#define push(flow, array, ...) ((flow)->steps->out_of_memory |= !gp_array_push(array, __VA_ARGS__))

/* Adds to an array that is sorted by its items' first member. */
#define insert(flow, array, key, ...)                                                              \
    do {                                                                                           \
        size_t place_ = gp_array_count_up_to(array, key);                                          \
        if (push(flow, array, __VA_ARGS__))                                                        \
            break;                                                                                 \
        memmove(&(array)->items[place_ + 1], &(array)->items[place_],                              \
                ((array)->count - 1 - place_) * sizeof *(array)->items);                           \
        (array)->items[place_] = (__VA_ARGS__);                                                    \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

static struct gp_flow_node *node_of(struct gp_analysis *flow, uint32_t step)
{
    if (!step || !gp_array_reserve(&flow->nodes, (size_t)step + 1) || !flow->nodes.items) {
        flow->steps->out_of_memory = true;
        return nullptr;
    }
    while (flow->nodes.count <= step)
        flow->nodes.items[flow->nodes.count++] = (struct gp_flow_node){};
    return &flow->nodes.items[step];
}

/* Lower addresses go first, so that most heads have heard from every path before they run. */
static void enqueue(struct gp_analysis *flow, uint32_t number)
{
    struct gp_flow_head *head = &flow->heads.items[number - 1];
    uint64_t order = ~flow->steps->all.items[head->step].pc;
    if (!head->is_queued)
        insert(flow, &flow->queue, order, (struct gp_flow_wait){order, number});
    head->is_queued = true;
}

/* ---- Guesses -------------------------------------------------------------------------------- */

static bool is_withdrawn(const struct gp_analysis *flow, struct gp_guess guess)
{
    GP_ARRAY_EACH (other, &flow->withdrawn)
        if (other->from == guess.from && other->to == guess.to)
            return true;
    return false;
}

void gp_flow_withdraw(struct gp_analysis *flow, struct gp_guess guess)
{
    if (flow->must_restart)
        return;
    if (!guess.to || is_withdrawn(flow, guess) || flow->withdrawn.count == MOST_RESTARTS) {
        flow->result->is_unbalanced = true;
        return;
    }
    push(flow, &flow->withdrawn, guess);
    flow->must_restart = true;
}

void gp_flow_guess(struct gp_analysis *flow, struct gp_guess guess, struct gp_facts *facts)
{
    facts->guess_from = guess.from;
    facts->guess_to = guess.to;
    facts->since_guess = 0;
    if (!is_withdrawn(flow, guess))
        gp_flow_to(flow, guess.to, facts);
}

bool gp_flow_pops(const struct gp_analysis *flow, uint64_t return_address)
{
    GP_ARRAY_EACH (other, &flow->popping)
        if (*other == return_address)
            return true;
    return false;
}

bool gp_flow_blame_callee(struct gp_analysis *flow, const struct gp_facts *facts, int64_t missing)
{
    if (flow->must_restart || !facts->unsure_call || missing <= 0 ||
        missing >= flow->arch->call_abi->stack_alignment || flow->popping.count == MOST_RESTARTS)
        return false;
    push(flow, &flow->popping, facts->unsure_call);
    return flow->must_restart = true;
}

void gp_flow_blame_call_before(struct gp_analysis *flow, uint64_t pc, struct gp_fact sp)
{
    uint64_t nearest = 0;
    GP_ARRAY_EACH (head, &flow->heads) {
        uint64_t start = flow->steps->all.items[head->step].pc;
        if (head->facts.guess_from == start && head->facts.guess_to == start &&
            gp_same_fact(head->facts.registers[flow->arch->sp], sp) && pc - start < pc - nearest)
            nearest = start;
    }
    if (nearest)
        gp_flow_withdraw(flow, (struct gp_guess){nearest, nearest});
}

/* ---- Heads ---------------------------------------------------------------------------------- */

static bool frames_differ(const struct gp_analysis *flow, const struct gp_facts *left,
                          const struct gp_facts *right)
{
    struct gp_fact sp = left->registers[flow->arch->sp], other = right->registers[flow->arch->sp];
    return gp_is_from(sp, flow->arch->sp) && gp_is_from(other, flow->arch->sp) &&
           sp.number != other.number;
}

/* Two paths disagree on sp. That is in order after an alloca, where a frame pointer remains. */
static bool settle_conflict(struct gp_analysis *flow, const struct gp_facts *old,
                            const struct gp_facts *facts)
{
    int64_t gap = old->registers[flow->arch->sp].number - facts->registers[flow->arch->sp].number;
    const struct gp_facts *lower = gap > 0 ? facts : old;
    /* Straight after a call its arguments are still there, so that gap says nothing. */
    if ((facts->since_guess == 0 && old->since_guess > 0) ||
        (old->since_guess > 0 && gp_flow_blame_callee(flow, lower, labs(gap))))
        return false;
    const struct gp_facts *suspect = facts->since_guess < old->since_guess ? facts : old;
    struct gp_facts both;
    struct gp_rule rule;
    gp_copy_facts(&both, old);
    gp_meet_facts(&both, facts);
    if (suspect->since_guess > 0 && gp_rule_from_facts(&both, flow->arch, &rule) &&
        gp_has_link(&rule))
        return true;
    /* If no guess is to blame, the path that came first is likelier to be the one that runs. */
    gp_flow_withdraw(flow, suspect->since_guess <= GP_RECENT_GUESS ? gp_last_guess(suspect)
                                                                   : (struct gp_guess){});
    return false;
}

static void join(struct gp_analysis *flow, uint32_t number, const struct gp_facts *facts)
{
    struct gp_facts *old = &flow->heads.items[number - 1].facts;
    if (flow->settled || (frames_differ(flow, old, facts) && !settle_conflict(flow, old, facts)))
        return;
    if (facts->since_guess > old->since_guess) {
        old->guess_from = facts->guess_from;
        old->guess_to = facts->guess_to;
        old->since_guess = facts->since_guess;
    }
    if (gp_meet_facts(old, facts))
        enqueue(flow, number);
}

void gp_flow_to(struct gp_analysis *flow, uint64_t pc, const struct gp_facts *facts)
{
    if (flow->settled || (flow->unreachable && pc == flow->unreachable))
        return;
    uint32_t step = gp_step_at(flow->steps, pc, 0);
    struct gp_flow_node *node = node_of(flow, step);
    if (!node || (!node->head && flow->heads.count == MOST_HEADS))
        return;
    if (node->head) {
        join(flow, node->head, facts);
    } else if (gp_array_reserve(&flow->heads, flow->heads.count + 1)) {
        struct gp_flow_head *head = &flow->heads.items[flow->heads.count++];
        head->step = step;
        head->is_queued = false;
        gp_copy_facts(&head->facts, facts);
        enqueue(flow, node->head = flow->heads.count);
        if (node->owner) /* its facts have yet to be met with these */
            enqueue(flow, node->owner);
    } else {
        flow->steps->out_of_memory = true;
    }
}

/* ---- Data among the code -------------------------------------------------------------------- */

bool gp_flow_is_data(const struct gp_analysis *flow, uint64_t address)
{
    size_t count = gp_array_count_up_to(&flow->data, address);
    return count && address < flow->data.items[count - 1].end;
}

void gp_flow_add_data(struct gp_analysis *flow, uint64_t start, uint64_t end)
{
    size_t count = gp_array_count_up_to(&flow->data, start);
    if (!gp_flow_holds(flow, start))
        return;
    if (!count || flow->data.items[count - 1].end < start)
        insert(flow, &flow->data, start, (struct gp_stretch){start, end, .cover = GP_COVER_DATA});
    else if (flow->data.items[count - 1].end < end)
        flow->data.items[count - 1].end = end;
}

/* A pool may be run into before the load that shows it up has been reached. */
static void look_for_data_run_as_code(struct gp_analysis *flow)
{
    for (uint32_t step = 1; flow->data.count && step < flow->nodes.count; step++) {
        const struct gp_flow_node *node = &flow->nodes.items[step];
        uint64_t address = gp_code_location(flow->arch, flow->steps->all.items[step].pc);
        if (node->owner && node->guess.to && gp_flow_is_data(flow, address))
            gp_flow_withdraw(flow, node->guess);
    }
}

/* ---- Tracing -------------------------------------------------------------------------------- */

const struct gp_rule *gp_flow_rule(struct gp_analysis *flow, const struct gp_facts *facts)
{
    struct gp_rule rule;
    if (!gp_rule_from_facts(facts, flow->arch, &rule))
        return nullptr;
    if (!flow->rule || !gp_rule_equals(flow->rule, &rule)) {
        flow->rule = gp_rule_keep(flow->rules, &rule);
        flow->steps->out_of_memory |= !flow->rule;
    }
    return flow->rule;
}

static bool is_frameless(const struct gp_analysis *flow, const struct gp_facts *facts)
{
    return gp_same_fact(facts->registers[flow->arch->sp], gp_relative(flow->arch->sp, 0));
}

static void write_down(struct gp_analysis *flow, const struct gp_step *step,
                       const struct gp_facts *facts)
{
    struct gp_flow_result *result = flow->result;
    size_t count = result->stretches.count;
    struct gp_stretch none = {}, *last = count ? &result->stretches.items[count - 1] : &none;
    uint64_t start = gp_code_location(flow->arch, step->pc);
    struct gp_stretch stretch = {
        .start = start,
        .end = start + step->length,
        .rule =
            count && !flow->tracer.evaluator.moved_frame ? last->rule : gp_flow_rule(flow, facts),
        .cover = is_frameless(flow, facts) ? GP_COVER_FRAMELESS : GP_COVER_FRAMED,
        .mode = step->pc - start,
        .has_other_sp = !gp_is_from(facts->registers[flow->arch->sp], flow->arch->sp),
    };
    if (flow->tracer.if_taken) {
        stretch.if_taken = gp_flow_rule(flow, flow->tracer.if_taken);
        stretch.taken_when = flow->tracer.taken_when;
    }
    flow->tracer.evaluator.moved_frame = false;
    result->is_garbled |= step->undecoded;
    if (count && last->end == start && last->rule == stretch.rule && last->cover == stretch.cover &&
        last->mode == stretch.mode && last->has_other_sp == stretch.has_other_sp &&
        !last->taken_when && !stretch.taken_when)
        last->end = stretch.end;
    else
        push(flow, &result->stretches, stretch);
}

static bool is_covered(struct gp_analysis *flow, uint64_t pc, const struct gp_facts *facts)
{
    if (!gp_flow_holds(flow, pc))
        return false;
    uint8_t cover = flow->request->cover[gp_code_location(flow->arch, pc) - flow->request->start];
    if (cover == (is_frameless(flow, facts) ? GP_COVER_FRAMED : GP_COVER_FRAMELESS)) {
        if (flow->settled)
            flow->result->is_stray = true;
        else if (facts->since_guess <= GP_RECENT_GUESS)
            gp_flow_withdraw(flow, gp_last_guess(facts));
    }
    return cover != GP_COVER_NOTHING;
}

static bool arrive(void *context, uint32_t number, bool in_slot, const struct gp_facts *facts)
{
    struct gp_analysis *flow = context;
    const struct gp_step *step = &flow->steps->all.items[number];
    struct gp_flow_node *node = node_of(flow, number);
    bool at_head = flow->at_head;
    flow->at_head = false;
    if (!node || flow->must_restart || !*flow->request->budget || is_covered(flow, step->pc, facts))
        return false;
    --*flow->request->budget;
    /* Code may end without a jump: after a system call that exits, or a call linked away. */
    uint64_t address = gp_code_location(flow->arch, step->pc);
    if (!at_head && ((flow->request->alone && address == flow->request->end) ||
                     (flow->after_padding && gp_flow_is_data(flow, address))))
        return false;
    flow->after_padding = step->is_padding;
    if (node->head && !at_head) {
        if (!in_slot)
            join(flow, node->head, facts);
        return false;
    }
    if (flow->settled) {
        write_down(flow, step, facts);
    } else if (!in_slot) {
        node->owner = flow->current;
        node->guess =
            facts->since_guess <= GP_RECENT_GUESS ? gp_last_guess(facts) : (struct gp_guess){};
        if (step->undecoded && node->guess.to)
            gp_flow_withdraw(flow, node->guess);
    }
    return true;
}

static void evaluated(void *context)
{
    struct gp_analysis *flow = context;
    const struct gp_evaluator *evaluator = &flow->tracer.evaluator;
    if (flow->settled)
        return;
    /* Only a prologue saves the link register. */
    if (evaluator->stale_store)
        gp_flow_withdraw(flow, (struct gp_guess){evaluator->stale_store, evaluator->stale_store});
    if (evaluator->literal_end)
        gp_flow_add_data(flow, evaluator->literal, evaluator->literal_end);
}

static void trace_head(struct gp_analysis *flow, uint32_t number)
{
    struct gp_flow_head *head = &flow->heads.items[number - 1];
    struct gp_facts facts;
    gp_copy_facts(&facts, &head->facts);
    head->is_queued = false;
    flow->current = number;
    flow->at_head = true;
    gp_trace(&flow->tracer, flow->steps->all.items[head->step].pc, &facts);
}

static void settle(struct gp_analysis *flow)
{
    do {
        flow->nodes.count = flow->heads.count = flow->queue.count = flow->data.count = 0;
        flow->must_restart = flow->result->is_unbalanced = false;
        struct gp_facts facts;
        gp_copy_facts(&facts, flow->request->facts);
        facts.guess_from = facts.guess_to = facts.unsure_call = 0;
        facts.since_guess = GP_NO_GUESS;
        gp_flow_to(flow, flow->request->pc, &facts);
        while (flow->queue.count && !flow->must_restart && !flow->steps->out_of_memory)
            trace_head(flow, flow->queue.items[--flow->queue.count].head);
        look_for_data_run_as_code(flow);
    } while (flow->must_restart && !flow->steps->out_of_memory);
}

static void analyse(struct gp_analysis *flow)
{
    struct gp_flow_result *result = flow->result;
    gp_flow_result_free(result);
    memset(result, 0, sizeof *result);
    flow->withdrawn.count = flow->popping.count = 0;
    flow->settled = false;
    settle(flow);
    flow->settled = true;
    for (uint32_t head = 1; head <= flow->heads.count; head++)
        trace_head(flow, head);
    result->is_unbalanced |= !*flow->request->budget;
}

bool gp_follow_flow(struct gp_steps *steps, struct gp_table *rules,
                    const struct gp_flow_request *request, struct gp_flow_result *result)
{
    struct gp_analysis flow = {
        .tracer = {.evaluator.steps = steps,
                   .context = &flow,
                   .arrive = arrive,
                   .evaluated = evaluated,
                   .jump = gp_flow_jump,
                   .call = gp_flow_call},
        .steps = steps,
        .arch = steps->arch,
        .rules = rules,
        .request = request,
        .result = result,

    };
    steps->analysis++;
    analyse(&flow);
    if (result->is_unbalanced && flow.highest_default && *request->budget) {
        flow.unreachable = flow.highest_default;
        analyse(&flow);
    }
    GP_ARRAY_EACH (data, &flow.data)
        push(&flow, &result->stretches, *data);
    gp_array_sort(&result->stretches, gp_compare_keys);
    gp_array_sort(&result->calls, gp_compare_keys);

    gp_array_free(&flow.withdrawn);
    gp_array_free(&flow.popping);
    gp_array_free(&flow.nodes);
    gp_array_free(&flow.heads);
    gp_array_free(&flow.queue);
    gp_array_free(&flow.data);
    return !steps->out_of_memory;
}

void gp_flow_result_free(struct gp_flow_result *result)
{
    gp_array_free(&result->stretches);
    gp_array_free(&result->calls);
    gp_array_free(&result->open_ends);
}
