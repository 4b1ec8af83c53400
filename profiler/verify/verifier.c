/* Compares a walk with the shadow stack, before each instruction. */
#include "profiler/verify/verifier.h"

#include "base/error.h"
#include "base/random.h"
#include "emu/guest_reports.h"
#include "profiler/walk/rule.h"

#include <sys/param.h>

/* How far a walk is followed past the true stack's depth. */
enum { SPARE_FRAMES = 256 };

static uint64_t add_to_hash(uint64_t hash, uint64_t pc)
{
    hash ^= pc;
    return gp_random(&hash);
}

static struct gp_walk_request make_request(const struct gp_verifier *verifier, uint64_t pc,
                                           const struct gp_selected *only)
{
    struct gp_walk_request request = gp_machine_walk_request(verifier->machine, pc);
    request.choice = verifier->options.walker;
    if (only) {
        request.only_start = only->start;
        request.only_end = only->end;
    }
    return request;
}

/* The usual case, which keeps nothing. */
static bool walks_right(struct gp_verifier *verifier, const struct gp_walk_request *request)
{
    const struct gp_stack *stack = verifier->shadow->stack;
    const struct gp_activation *activation = gp_stack_top(stack);
    bool checks_registers = request->choice == GP_WALKER_CFI;
    struct gp_walk walk;
    gp_walk_begin(&walk, verifier->walker, request);
    for (; gp_walk_next(&walk); activation--, checks_registers = false)
        if (activation == stack->frames.items || activation->caller.pc != walk.frame.pc ||
            (checks_registers && gp_wrong_registers(verifier, &walk)))
            return false;
    return activation == stack->frames.items && walk.end == GP_WALK_ROOT;
}

/* Directives that lead nowhere only truncate a profile's stack, but they are wrong all the same. */
static bool blames_directives(const struct gp_walk *walk)
{
    const struct gp_walk_request *request = &walk->request;
    uint64_t location = gp_frame_location(request->arch, &walk->frame);
    return request->choice == GP_WALKER_CFI && walk->rule && walk->rule->source == GP_SOURCE_CFI &&
           (walk->end == GP_WALK_IMPOSSIBLE || walk->end == GP_WALK_UNREADABLE) &&
           (!request->only_end ||
            (request->only_start <= location && location < request->only_end));
}

/* These two fill verifier->walked, which has room for `limit` frames. */
static void walk_ours(struct gp_verifier *verifier, const struct gp_walk_request *request,
                      size_t limit, struct gp_failure *failure)
{
    struct gp_walk walk;
    gp_walk_begin(&walk, verifier->walker, request);
    size_t count = 0;
    do {
        if (count == 1 && request->choice == GP_WALKER_CFI)
            failure->registers = gp_wrong_registers(verifier, &walk);
        verifier->walked.items[count++] = walk.frame;
    } while (count < limit && gp_walk_next(&walk));
    verifier->walked.count = count;
    failure->end = walk.end;
    failure->blames_directives = blames_directives(&walk);
}

static enum gp_walk_end walk_theirs(struct gp_verifier *verifier, uint64_t pc, size_t limit)
{
    const gp_verify_options *options = &verifier->options;
    bool whole = true;
    size_t count = options->walk(options->context, verifier->machine, pc, verifier->addresses.items,
                                 limit - 1, &whole);
    verifier->walked.count = MIN(count + 1, limit);
    verifier->walked.items[0] = (struct gp_frame){.pc = pc, .kind = GP_FRAME_INTERRUPTED};
    for (size_t i = 1; i < verifier->walked.count; i++)
        verifier->walked.items[i] =
            (struct gp_frame){.pc = verifier->addresses.items[i - 1], .kind = GP_FRAME_CALLER};
    return whole ? GP_WALK_ROOT : GP_WALK_NO_RULE;
}

static const struct gp_rule *rule_at(const struct gp_verifier *verifier,
                                     const struct gp_walk_request *request, size_t depth)
{
    struct gp_walk walk;
    gp_walk_begin(&walk, verifier->walker, request);
    while (gp_walk_next(&walk) && depth)
        depth--;
    return walk.rule;
}

/* How many frames, from the leaf, the walk has right. */
static size_t count_agreeing(const struct gp_verifier *verifier)
{
    const struct gp_stack *stack = verifier->shadow->stack;
    size_t depth = 1, most = MIN(verifier->walked.count, stack->frames.count);
    while (depth < most && verifier->walked.items[depth].pc == gp_true_frame(stack, 0, depth).pc)
        depth++;
    return depth;
}

/* A rule can give the right return address with the wrong sp, and so mislead the next. */
static size_t find_culprit(const struct gp_verifier *verifier, size_t agreeing)
{
    size_t depth = agreeing - 1;
    while (depth && verifier->walked.items[depth].kind != GP_FRAME_TRAMPOLINE &&
           verifier->walked.items[depth].sp != gp_true_frame(verifier->shadow->stack, 0, depth).sp)
        depth--;
    return depth;
}

/* GP_PROBLEM_REGISTERS if the return addresses are right. */
static enum gp_problem classify(const struct gp_verifier *verifier, size_t agreeing,
                                const struct gp_failure *failure)
{
    bool has_caller = agreeing < verifier->shadow->stack->frames.count;
    if (agreeing < verifier->walked.count)
        return has_caller ? GP_PROBLEM_WRONG_CALLER : GP_PROBLEM_EXTRA_FRAME;
    if (failure->end != GP_WALK_ROOT)
        return has_caller && failure->blames_directives ? GP_PROBLEM_IMPOSSIBLE
                                                        : GP_PROBLEM_TRUNCATED;
    return has_caller ? GP_PROBLEM_FALSE_ROOT : GP_PROBLEM_REGISTERS;
}

/* Returns how many frames a walk may have; 0 if memory is short. */
static size_t make_room(struct gp_verifier *verifier)
{
    size_t limit = verifier->shadow->stack->frames.count + SPARE_FRAMES;
    if (gp_array_reserve(&verifier->walked, limit) && gp_array_reserve(&verifier->addresses, limit))
        return limit;
    gp_shadow_out_of_memory(verifier->shadow);
    return 0;
}

static void doubt(struct gp_verifier *verifier, struct gp_finding *finding, size_t agreeing,
                  bool is_whole)
{
    struct gp_doubt *doubt = &verifier->doubts[verifier->doubt_count++ % GP_DOUBT_COUNT];
    *doubt = (struct gp_doubt){finding, 0, verifier->walked.count - agreeing, is_whole};
    for (size_t i = agreeing; i < verifier->walked.count; i++)
        doubt->hash = add_to_hash(doubt->hash, verifier->walked.items[i].pc);
}

/* While longjmp and its like are under way, the stack that they go to is as true as the old one. */
static void landed(void *context, uint64_t pc)
{
    struct gp_verifier *verifier = context;
    const struct gp_stack *stack = verifier->shadow->stack;
    if (!verifier->doubt_count || !make_room(verifier))
        return;
    uint64_t *hashes = verifier->addresses.items; /* of each number of frames */
    hashes[0] = 0;
    for (size_t i = 0; i < stack->frames.count; i++)
        hashes[i + 1] = add_to_hash(hashes[i], gp_true_frame(stack, pc, i).pc);

    for (size_t i = 0; i < MIN(verifier->doubt_count, (size_t)GP_DOUBT_COUNT); i++) {
        const struct gp_doubt *doubt = &verifier->doubts[i];
        if (doubt->length > stack->frames.count || doubt->hash != hashes[doubt->length])
            continue;
        if (doubt->is_whole)
            doubt->finding->count -= doubt->length == stack->frames.count;
        else if (!gp_downgrade_finding(verifier, doubt->finding))
            gp_shadow_out_of_memory(verifier->shadow);
    }
    verifier->doubt_count = 0;
}

/* The request is NULL unless the walk is ours. */
static struct gp_finding *record(struct gp_verifier *verifier,
                                 const struct gp_walk_request *request,
                                 const struct gp_failure *failure)
{
    struct gp_finding *finding = gp_add_finding(verifier, failure);
    if (!finding)
        gp_shadow_out_of_memory(verifier->shadow);
    else if (request && !finding->rule)
        finding->rule = rule_at(verifier, request, failure->depth);
    return finding;
}

/* Judges the walk in verifier->walked. */
static void judge(struct gp_verifier *verifier, const struct gp_walk_request *request,
                  struct gp_failure failure)
{
    size_t agreeing = count_agreeing(verifier);
    enum gp_problem problem = classify(verifier, agreeing, &failure);
    struct gp_finding *finding;
    if (failure.registers && problem >= GP_PROBLEM_REGISTERS) {
        failure.problem = GP_PROBLEM_REGISTERS;
        if ((finding = record(verifier, request, &failure)))
            finding->also_truncated += problem == GP_PROBLEM_TRUNCATED;
    }
    if (problem == GP_PROBLEM_REGISTERS)
        return;

    /* Registers restored wrongly for the leaf's caller are the cause of whatever follows. */
    const struct gp_function *leaf = gp_stack_top(verifier->shadow->stack)->entry->function;
    if (problem == GP_PROBLEM_TRUNCATED || !(failure.registers & gp_kept_registers(verifier, leaf)))
        failure.depth = request ? find_culprit(verifier, agreeing) : agreeing - 1;
    failure.problem = problem;
    failure.registers = 0;
    if ((finding = record(verifier, request, &failure)) && agreeing < verifier->walked.count)
        doubt(verifier, finding, agreeing, failure.end == GP_WALK_ROOT);
}

static void examine(struct gp_verifier *verifier, const struct gp_walk_request *request)
{
    size_t limit = make_room(verifier);
    struct gp_failure failure = {.author = verifier->options.walk ? GP_BY_EMBEDDER : GP_BY_US};
    if (limit && failure.author == GP_BY_US) {
        walk_ours(verifier, request, limit, &failure);
        judge(verifier, request, failure);
    } else if (limit) {
        failure.end = walk_theirs(verifier, request->pc, limit);
        judge(verifier, nullptr, failure);
    }
}

/* A guest's backtrace starts at the function that reports it, and may have lost its mode bits. */
static void guest_reported(void *context, const struct gp_guest_report *report)
{
    struct gp_verifier *verifier = context;
    const gp_machine *machine = verifier->machine;
    const struct gp_arch *arch = machine->arch;
    const struct gp_stack *stack = verifier->shadow->stack;
    size_t limit = stack && report->verb == GP_GUEST_BACKTRACE ? make_room(verifier) : 0;
    if (!limit)
        return;
    size_t first = gp_stack_depth_of(stack, report->frame) + 1, count = 0;
    for (; count < first; count++)
        verifier->walked.items[count] = gp_true_frame(stack, gp_engine_pc(machine->engine), count);
    for (uint64_t pc;
         count < limit && count - first < report->backtrace_count &&
         gp_memory_get(machine->memory, report->backtrace + (count - first) * arch->word_size,
                       arch->word_size, &pc);
         count++) {
        uint64_t truth = count < stack->frames.count ? gp_true_frame(stack, 0, count).pc : pc;
        verifier->walked.items[count] = (struct gp_frame){
            .pc = pc == gp_code_location(arch, truth) ? truth : pc, .kind = GP_FRAME_CALLER};
    }
    verifier->walked.count = count;
    verifier->checked++;
    verifier->backtraces++;
    enum gp_walk_end end = count < stack->frames.count ? GP_WALK_NO_RULE : GP_WALK_ROOT;
    judge(verifier, nullptr, (struct gp_failure){.author = GP_BY_GUEST, .end = end});
}

static void step(void *context, uint64_t pc)
{
    struct gp_verifier *verifier = context;
    const struct gp_selected *only = nullptr;
    if (!verifier->shadow->stack ||
        (verifier->only.name && !(only = gp_selection_holding(&verifier->only, pc))) ||
        --verifier->until_next)
        return;
    verifier->until_next = verifier->options.every;
    verifier->checked++;
    struct gp_walk_request request = make_request(verifier, pc, only);
    if (verifier->options.walk || !walks_right(verifier, &request))
        examine(verifier, &request);
}

/* What came before a fork is the parent's to report. */
static void forked(void *context, bool in_child)
{
    struct gp_verifier *verifier = context;
    if (in_child) {
        gp_clear_findings(verifier);
        verifier->checked = verifier->backtraces = verifier->doubt_count = 0;
    }
}

static bool start(struct gp_verifier *verifier, gp_error *error)
{
    const gp_verify_options *options = &verifier->options;
    gp_machine *machine = verifier->machine;
    if (!(verifier->shadow = gp_machine_shadow(machine, error)))
        return false;
    if (options->accepted && !gp_read_accepted(verifier, options->accepted, error))
        return false;
    if (options->only &&
        !gp_selection_open(&verifier->only, verifier->shadow, options->only, error))
        return false;
    if (!(verifier->walker = gp_machine_walker(machine)))
        return gp_out_of_memory(error);

    verifier->listener = (struct gp_shadow_listener){.context = verifier, .landed = landed};
    if (options->walker == GP_WALKER_CFI && !options->walk) {
        verifier->listener.entered = gp_note_entry_registers;
        verifier->listener.leaving = gp_note_exit_registers;
    }
    gp_shadow_listen(verifier->shadow, &verifier->listener);
    verifier->observer = (struct gp_observer){
        .context = verifier, .step = step, .guest_reported = guest_reported, .forked = forked};
    gp_machine_observe(machine, &verifier->observer);
    return true;
}

gp_verifier *gp_verifier_create(gp_machine *machine, const gp_verify_options *options,
                                gp_error *error)
{
    gp_verifier *verifier = calloc(1, sizeof *verifier);
    if (!verifier) {
        gp_out_of_memory(error);
        return nullptr;
    }
    verifier->machine = machine;
    if (options)
        verifier->options = *options;
    verifier->until_next = verifier->options.every = MAX(verifier->options.every, 1U);
    verifier->only.takes_modules = true;
    if (start(verifier, error))
        return verifier;
    gp_verifier_destroy(verifier);
    return nullptr;
}

void gp_verifier_destroy(gp_verifier *verifier)
{
    if (!verifier)
        return;
    gp_machine_unobserve(verifier->machine, &verifier->observer);
    if (verifier->shadow)
        gp_shadow_unlisten(verifier->shadow, &verifier->listener);
    gp_selection_close(&verifier->only);
    gp_clear_findings(verifier);
    gp_table_clear(&verifier->accepted, free);
    gp_table_clear(&verifier->entry_registers, free);
    gp_table_clear(&verifier->habits, free);
    gp_array_free(&verifier->walked);
    gp_array_free(&verifier->addresses);
    free(verifier);
}
