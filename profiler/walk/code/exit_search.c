#include "profiler/walk/code/exit_search.h"

#include "arch/call_abi.h"
#include "arch/frame_abi.h"
#include "profiler/walk/code/tracer.h"

enum { MOST_STEPS = 4000 };

struct path {
    uint64_t pc;
    struct gp_facts facts;
};
typedef GP_ARRAY(struct path) paths;

struct search {
    struct gp_tracer tracer;
    struct gp_steps *steps;
    const struct gp_arch *arch;
    GP_ARRAY(bool) visited;  /* by step */
    paths sure, after_calls; /* a call may never return, so those paths come last */
    unsigned options, budget;
    enum gp_exit_found found;
    struct gp_rule *rule;
};

static struct gp_rule_place place_of(struct gp_fact fact)
{
    if (fact.kind == GP_FACT_RELATIVE)
        return gp_value_place(fact.origin, fact.number);
    return fact.kind == GP_FACT_LOADED && fact.number == 0
               ? gp_memory_place(fact.origin, fact.offset)
               : (struct gp_rule_place){};
}

static bool find_cfa(const struct gp_arch *arch, struct gp_fact sp, struct gp_rule *rule)
{
    const struct gp_rule_place *saved = &rule->return_address;
    bool is_known = sp.kind == GP_FACT_RELATIVE || sp.kind == GP_FACT_LOADED;
    /* Arguments that a function pops are its caller's. Without a known sp, this is a lower bound.
     */
    if (saved->kind == GP_IN_MEMORY && (gp_call_push_size(arch) || !is_known)) {
        rule->cfa = gp_value_place(saved->base, saved->offset + arch->word_size);
        return true;
    }
    rule->cfa = sp.kind == GP_FACT_LOADED ? gp_memory_place(sp.origin, sp.offset) : place_of(sp);
    rule->cfa_addend = sp.kind == GP_FACT_LOADED ? sp.number : 0;
    return is_known;
}

/* longjmp may have loaded the frame pointer but not yet unscrambled sp. A frame with a record at
 * its bottom has the two equal, and any other goes by its frame pointer. */
static struct gp_fact sp_at_exit(const struct search *search, const struct gp_facts *facts)
{
    const struct gp_arch *arch = search->arch;
    const struct gp_frame_record *record = arch->frame_abi->records;
    struct gp_fact sp = facts->registers[arch->sp];
    bool is_only_record = arch->frame_abi->record_count == 1 && !record->generated_only;
    return sp.kind == GP_FACT_UNKNOWN && is_only_record && !(search->options & GP_POPS_ANY) &&
                   arch->lr != GP_NO_REGISTER && gp_is_from(facts->registers[arch->lr], arch->lr)
               ? facts->registers[record->fp]
               : sp;
}

static void offer(struct search *search, enum gp_exit_found found, struct gp_fact return_address,
                  const struct gp_facts *facts)
{
    const struct gp_arch *arch = search->arch;
    struct gp_rule rule;
    gp_rule_start(&rule, GP_SOURCE_CODE);
    rule.return_address = place_of(return_address);
    if (found <= search->found || return_address.number || rule.return_address.kind == GP_NOWHERE)
        return;
    if (!find_cfa(arch, sp_at_exit(search, facts), &rule)) {
        if (!(search->options & GP_POPS_ANY))
            return;
        rule.cfa = gp_value_place(arch->sp, 0); /* a lower bound */
    }
    for (unsigned reg = 0; reg < arch->general_count; reg++)
        if (arch->frame_abi->preserved >> reg & 1)
            gp_rule_save(&rule, reg, place_of(facts->registers[reg]));
    gp_rule_copy(search->rule, &rule);
    search->found = found;
}

static void add_path(struct search *search, paths *list, uint64_t pc, const struct gp_facts *facts)
{
    if (!gp_array_reserve(list, list->count + 1)) {
        search->steps->out_of_memory = true;
        return;
    }
    list->items[list->count].pc = pc;
    gp_copy_facts(&list->items[list->count++].facts, facts);
}

static bool arrive(void *context, uint32_t step, bool in_slot, const struct gp_facts *)
{
    struct search *search = context;
    if (!gp_array_reserve(&search->visited, step + 1)) {
        search->steps->out_of_memory = true;
        return false;
    }
    while (search->visited.count <= step)
        search->visited.items[search->visited.count++] = false;
    if (in_slot || search->visited.items[step] || search->found == GP_EXIT_CERTAIN ||
        !search->budget)
        return false;
    search->budget--;
    return search->visited.items[step] = true;
}

static void evaluated(void *)
{
}

static void jump(void *context, const struct gp_step *step, struct gp_fact target,
                 const struct gp_facts *facts)
{
    struct search *search = context;
    const struct gp_arch *arch = search->arch;
    struct gp_fact sp = facts->registers[arch->sp];
    if (step->direct) {
        add_path(search, &search->sure, target.number, facts);
    } else if (step->flow == GP_FLOW_RETURN ||
               (arch->lr != GP_NO_REGISTER && gp_same_fact(target, facts->registers[arch->lr]))) {
        offer(search, GP_EXIT_CERTAIN, target, facts);
    } else if (search->options & GP_JUMP_RETURNS) {
        offer(search, GP_EXIT_GUESSED, target, facts);
    } else if (arch->lr != GP_NO_REGISTER) {
        /* An epilogue has run if the link register came off a stack that has since risen. */
        struct gp_fact link = facts->registers[arch->lr];
        bool is_restored = !gp_is_from(link, arch->lr) && sp.kind == GP_FACT_RELATIVE &&
                           (link.kind == GP_FACT_RELATIVE ||
                            (link.origin == sp.origin && link.offset < sp.number));
        offer(search, is_restored ? GP_EXIT_CERTAIN : GP_EXIT_GUESSED, link, facts);
    } else if (sp.kind == GP_FACT_RELATIVE && (sp.origin != arch->sp || sp.number >= 0)) {
        offer(search, GP_EXIT_GUESSED,
              (struct gp_fact){GP_FACT_LOADED, sp.origin, .offset = sp.number}, facts);
    }
}

static void call(void *context, const struct gp_step *, uint64_t return_address, int popped,
                 struct gp_facts *facts)
{
    struct search *search = context;
    if (popped > 0)
        gp_raise_sp(&search->tracer.evaluator, facts, popped);
    if (popped != GP_NEVER_RETURNS && !gp_call_ends_function(search->steps, return_address))
        add_path(search, &search->after_calls, return_address, facts);
}

/* In a delay slot the search starts at the branch, which does no harm by running again. */
static uint64_t branch_before(struct gp_steps *steps, uint64_t pc)
{
    uint64_t before = pc - steps->arch->frame_abi->alignment;
    uint32_t number = steps->arch->has_delay_slot ? gp_step_at(steps, before, 0) : 0;
    return number && steps->all.items[number].delay_slot ? before : pc;
}

enum gp_exit_found gp_search_for_exit(struct gp_steps *steps, uint64_t pc, unsigned options,
                                      struct gp_rule *rule)
{
    struct search search = {
        .tracer = {.evaluator = {.steps = steps, .loads_from_frame = true},
                   .context = &search,
                   .arrive = arrive,
                   .evaluated = evaluated,
                   .jump = jump,
                   .call = call},
        .steps = steps,
        .arch = steps->arch,
        .options = options,
        .budget = MOST_STEPS,
        .rule = rule,
    };
    steps->analysis++;
    struct gp_facts facts = {};
    for (unsigned reg = 0; reg < search.arch->general_count; reg++)
        facts.registers[reg] = gp_relative(reg, 0);
    if (options & GP_AFTER_CALL) {
        gp_facts_after_call(&facts, search.arch, pc);
        call(&search, nullptr, pc, 0, &facts);
    } else {
        add_path(&search, &search.sure, branch_before(steps, pc), &facts);
    }

    while ((search.sure.count || search.after_calls.count) && search.found != GP_EXIT_CERTAIN) {
        paths *list = search.sure.count ? &search.sure : &search.after_calls;
        const struct path *path = &list->items[--list->count];
        gp_copy_facts(&facts, &path->facts);
        gp_trace(&search.tracer, path->pc, &facts);
    }
    gp_array_free(&search.visited);
    gp_array_free(&search.sure);
    gp_array_free(&search.after_calls);
    return search.found;
}
