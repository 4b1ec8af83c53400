/* Applies rules to a guest's registers and stack. */
#include "arch/frame_abi.h"
#include "profiler/walk/expression.h"
#include "profiler/walk/sites.h"

enum {
    MOST_STALLS = 4,          /* frames in a row that take no stack */
    MOST_STACK_SWITCHES = 64, /* signal frames that lead to a lower sp */
    MOST_INFERENCES = 8,      /* each searches the stack */
    ENTRY_SLACK = 256,        /* start-up code pops its arguments */
    ROOT_ARGUMENTS = 32,      /* and pushes others */
};

/* The usual step is inlined whole into gp_walk_next(), and these are kept out of it. */
#define RARE [[gnu::noinline]]

/* A caller that has yet to be believed. */
struct candidate {
    struct gp_frame frame;
    uint64_t cfa;
    struct gp_answer answer;
};

/* ---- Reading -------------------------------------------------------------------------------- */

RARE static bool read_elsewhere(struct gp_walk *walk, uint64_t address, unsigned size,
                                uint64_t *value)
{
    const struct gp_guest_view *view = &walk->walker->view;
    uint8_t bytes[sizeof *value];
    struct gp_span span;
    if (!view->find_bytes(view->context, address, &span))
        return false;
    walk->stack = span;
    if (size <= span.end - address)
        memcpy(bytes, span.bytes + (address - span.start), size);
    else if (gp_view_read(view, address, bytes, size) < size)
        return false;
    *value = gp_get_integer(bytes, size, walk->request.arch->big_endian);
    return true;
}

static inline bool read_integer(struct gp_walk *walk, uint64_t address, unsigned size,
                                uint64_t *value)
{
    const struct gp_span *stack = &walk->stack;
    if (address < stack->start || address >= stack->end || size > stack->end - address)
        return read_elsewhere(walk, address, size, value);
    *value = gp_get_integer(stack->bytes + (address - stack->start), size,
                            walk->request.arch->big_endian);
    return true;
}

bool gp_walk_read(struct gp_walk *walk, uint64_t address, unsigned size, uint64_t *value)
{
    return read_integer(walk, address, size, value);
}

static inline uint64_t to_word(const struct gp_walk *walk, uint64_t value)
{
    return walk->request.arch->word_size == sizeof(uint32_t) ? (uint32_t)value : value;
}

static inline bool read_word(struct gp_walk *walk, uint64_t address, uint64_t *value)
{
    return walk->request.arch->word_size == sizeof(uint32_t)
               ? read_integer(walk, (uint32_t)address, sizeof(uint32_t), value)
               : read_integer(walk, address, sizeof(uint64_t), value);
}

static inline bool read_register(struct gp_walk *walk, unsigned reg, uint64_t *value)
{
    uint32_t bit = UINT32_C(1) << reg;
    if (reg == walk->request.arch->sp)
        *value = walk->frame.sp;
    else if (walk->in_memory & bit)
        return read_word(walk, walk->registers[reg], value);
    else if (walk->known & bit)
        *value = walk->registers[reg];
    else if (walk->untouched & bit)
        *value = walk->walker->view.read_register(walk->walker->view.context, reg);
    else
        return false;
    return true;
}

bool gp_walk_register(struct gp_walk *walk, unsigned reg, uint64_t *value)
{
    return reg < walk->request.arch->general_count && read_register(walk, reg, value);
}

/* base + offset, whether that is the value or its address. */
static inline bool locate(struct gp_walk *walk, const struct gp_rule_place *place, uint64_t cfa,
                          uint64_t *sum)
{
    if (place->base > GP_BASE_CFA)
        return place->base == GP_BASE_EXPRESSION ? gp_evaluate_expression(walk, place, cfa, sum)
               : place->base == GP_BASE_INFERRED
                   ? gp_infer_link(walk, cfa, sum)
                   : gp_find_recorded_start(walk, cfa, place->offset, sum);
    if (place->base != GP_BASE_CFA && !read_register(walk, place->base, &cfa))
        return false;
    *sum = to_word(walk, cfa + place->offset);
    return true;
}

static inline bool fetch(struct gp_walk *walk, const struct gp_rule_place *place, uint64_t cfa,
                         uint64_t *value)
{
    return locate(walk, place, cfa, value) &&
           (place->kind == GP_AS_VALUE || read_word(walk, *value, value));
}

bool gp_walk_slot(struct gp_walk *walk, const struct gp_rule *rule,
                  const struct gp_rule_place *place, uint64_t *address)
{
    uint64_t cfa;
    return place->kind == GP_IN_MEMORY && fetch(walk, &rule->cfa, 0, &cfa) &&
           locate(walk, place, to_word(walk, cfa + rule->cfa_addend), address);
}

/* ---- One step ------------------------------------------------------------------------------- */

static inline struct gp_question question_for(const struct gp_walk *walk,
                                              const struct gp_frame *frame)
{
    const struct gp_walk_request *request = &walk->request;
    unsigned choice = request->choice;
    if (request->only_end) {
        uint64_t location = gp_frame_location(request->arch, frame);
        choice = location < request->only_start || location >= request->only_end ? GP_WALKER_AUTO
                 : choice == GP_WALKER_FP ? GP_WALKER_FP_AMONG_OTHERS
                                          : choice;
    }
    return (struct gp_question){frame->pc, frame->kind != GP_FRAME_INTERRUPTED, choice, 0};
}

static struct gp_answer ask_function(const struct gp_walk *walk, uint64_t pc, bool after_call)
{
    return gp_ask(walk->walker, walk->request.arch,
                  (struct gp_question){pc, after_call, GP_ASK_FUNCTION, 0});
}

static inline bool apply(struct gp_walk *walk, const struct gp_rule *rule, struct candidate *caller)
{
    const struct gp_arch *arch = walk->request.arch;
    struct gp_frame *frame = &caller->frame;
    if (!fetch(walk, &rule->cfa, 0, &caller->cfa))
        return false;
    frame->sp = caller->cfa = to_word(walk, caller->cfa + rule->cfa_addend);
    frame->kind = rule->kind == GP_RULE_CALL ? GP_FRAME_CALLER : GP_FRAME_INTERRUPTED;
    if (!fetch(walk, &rule->return_address, caller->cfa, &frame->pc) ||
        (rule->sp.kind && !fetch(walk, &rule->sp, caller->cfa, &frame->sp)))
        return false;
    if (arch->frame_abi->signs_returns)
        frame->pc &= gp_low_bits(arch->address_bits);
    if (rule->status.kind) {
        uint64_t status;
        if (!fetch(walk, &rule->status, caller->cfa, &status))
            return false;
        frame->pc |= status >> rule->mode_shift & arch->mode_mask;
    }
    return true;
}

static inline bool makes_progress(const struct gp_walk *walk, const struct gp_frame *caller)
{
    uint64_t sp = walk->frame.sp, entry_sp = walk->request.entry_sp;
    if (walk->stalls > MOST_STALLS)
        return false;
    if (caller->kind == GP_FRAME_INTERRUPTED)
        return caller->sp > sp || walk->stack_switches < MOST_STACK_SWITCHES;
    if (caller->sp <= sp)
        return caller->sp == sp && walk->stalls < MOST_STALLS;
    /* A stack above the thread's own is an alternate one, or a coroutine's. */
    return sp > entry_sp || caller->sp <= entry_sp + ENTRY_SLACK;
}

/* In the layout of any compiler. */
static bool record_returns_to(struct gp_walk *walk, uint64_t pc)
{
    struct gp_question question = question_for(walk, &walk->frame);
    for (struct gp_answer record = {.next_attempt = walk->next_attempt};;) {
        question.attempt = record.next_attempt;
        record = gp_ask(walk->walker, walk->request.arch, question);
        struct candidate caller;
        if (!record.rule)
            return false;
        if (apply(walk, record.rule, &caller) && caller.frame.pc == pc)
            return true;
    }
}

/* A link register names the caller only in a function that has neither made a call nor saved it. */
RARE static bool is_leaf(struct gp_walk *walk, const struct candidate *caller)
{
    /* An interpreter's frames all return to one place, so there a record that agrees proves
     * nothing. */
    return caller->answer.flags & GP_SITE_FOLLOWS_CALL &&
           !(walk->rule->source == GP_SOURCE_FP && record_returns_to(walk, caller->frame.pc)) &&
           ask_function(walk, caller->frame.pc, true).function !=
               ask_function(walk, walk->frame.pc, false).function;
}

/* Where calls push, the unwinder ends by storing the handler's address over the return address of
 * the call that threw. Nothing precedes a landing pad: it is simply what runs next. */
RARE static bool take_for_landing_pad(struct gp_walk *walk, struct candidate *caller)
{
    walk->may_land = false;
    caller->frame.kind = GP_FRAME_INTERRUPTED;
    caller->answer = gp_ask(walk->walker, walk->request.arch, question_for(walk, &caller->frame));
    return true;
}

static inline bool is_possible(struct gp_walk *walk, struct candidate *caller)
{
    struct gp_frame *frame = &caller->frame;
    if (frame->pc >> walk->request.arch->address_bits || !makes_progress(walk, frame))
        return false;
    caller->answer = gp_ask(walk->walker, walk->request.arch, question_for(walk, frame));
    unsigned flags = caller->answer.flags;
    if (frame->kind == GP_FRAME_INTERRUPTED) /* a wild jump is a fault like any other */
        return true;
    if (flags & (GP_SITE_SIGNAL | GP_SITE_PLANTED)) {
        frame->kind = GP_FRAME_TRAMPOLINE;
        return true;
    }
    if (!(flags & GP_SITE_FOLLOWS_CALL))
        return walk->may_land && flags && take_for_landing_pad(walk, caller);
    return !(walk->site_flags & GP_SITE_LEAF_GUESS) || is_leaf(walk, caller);
}

/* Registers are not read here: it is enough to know where they are. */
static inline void restore_registers(struct gp_walk *walk, const struct gp_rule *rule, uint64_t cfa)
{
    uint64_t found[GP_WALK_REGISTERS];
    uint32_t in_memory = 0, known = 0, changed = rule->lost;
    unsigned count = rule->saved_count;
    for (unsigned i = 0; i < count; i++) {
        const struct gp_rule_place *place = &rule->saved[i];
        uint32_t bit = UINT32_C(1) << place->reg;
        changed |= bit;
        found[i] = cfa + place->offset;
        if (place->base != GP_BASE_CFA && !locate(walk, place, cfa, &found[i]))
            continue;
        in_memory |= place->kind == GP_IN_MEMORY ? bit : 0;
        known |= place->kind == GP_IN_MEMORY ? 0 : bit;
    }
    for (unsigned i = 0; i < count; i++)
        walk->registers[rule->saved[i].reg] = found[i];
    unsigned lr = walk->request.arch->lr;
    if (lr != GP_NO_REGISTER)
        changed |= UINT32_C(1) << lr;
    walk->untouched &= ~changed;
    walk->in_memory = (walk->in_memory & ~changed) | in_memory;
    walk->known = (walk->known & ~changed) | known;
}

static inline void take_answer(struct gp_walk *walk, struct gp_answer answer)
{
    walk->first_rule = answer.rule;
    walk->site_flags = answer.flags;
    walk->next_attempt = answer.next_attempt;
    if (answer.flags & GP_SITE_THROWS && walk->request.choice == GP_WALKER_AUTO) {
        walk->request.choice = (gp_walker_choice)GP_WALKER_AUTO_BY_SP;
        walk->may_land =
            walk->frame.kind == GP_FRAME_INTERRUPTED && walk->request.arch->lr == GP_NO_REGISTER;
    }
}

/* Whether the frame is in the function where its thread, or a program, began. */
RARE static bool is_in_entry_function(const struct gp_walk *walk)
{
    const struct gp_walk_request *request = &walk->request;
    if (walk->frame.pc >> request->arch->address_bits)
        return false;
    struct gp_answer own = ask_function(walk, walk->frame.pc, walk->frame.kind == GP_FRAME_CALLER);
    return own.flags & GP_SITE_ENTRY ||
           (own.flags && own.function == ask_function(walk, request->entry_pc, false).function);
}

static inline bool reaches_entry_sp(const struct gp_walk *walk, const struct gp_frame *caller)
{
    return caller->kind != GP_FRAME_INTERRUPTED &&
           caller->sp - walk->request.entry_sp <= ENTRY_SLACK;
}

/* A rule that reads nothing from the stack could otherwise climb through all the address space. */
static inline bool takes_stack(struct gp_walk *walk, const struct gp_rule *rule, uint64_t caller_sp)
{
    uint64_t word;
    bool has_read_stack = rule->return_address.kind == GP_IN_MEMORY &&
                          rule->return_address.base == GP_BASE_CFA && !rule->sp.kind;
    return caller_sp != walk->frame.sp && (has_read_stack || read_word(walk, caller_sp, &word));
}

static inline enum gp_walk_end try_rule(struct gp_walk *walk, const struct gp_rule *rule)
{
    struct candidate caller;
    walk->rule = rule;
    if (rule->kind == GP_RULE_ROOT)
        return GP_WALK_ROOT;
    if (!apply(walk, rule, &caller))
        return GP_WALK_UNREADABLE;
    if (caller.frame.pc == walk->request.beginning.link && caller.frame.pc)
        return GP_WALK_ROOT;
    /* A new thread's link register is its parent's, and a program's is the loader's. */
    if (reaches_entry_sp(walk, &caller.frame) && is_in_entry_function(walk) &&
        walk->frame.sp + ENTRY_SLACK >= walk->request.entry_sp)
        return GP_WALK_ROOT;
    if (!is_possible(walk, &caller)) {
        walk->rejected = caller.frame;
        return GP_WALK_IMPOSSIBLE;
    }
    restore_registers(walk, rule, caller.cfa);
    walk->stalls = takes_stack(walk, rule, caller.frame.sp) ? 0 : walk->stalls + 1;
    walk->stack_switches +=
        caller.frame.kind == GP_FRAME_INTERRUPTED && caller.frame.sp <= walk->frame.sp;
    walk->frame = caller.frame;
    take_answer(walk, caller.answer);
    return GP_WALK_GOING;
}

/* Only the root makes a call with nothing on the thread's stack, or with no more than arguments
 * and without having kept a return address. Start-up code that makes a tail call leaves 0 for one.
 */
static bool is_at_bottom(const struct gp_walk *walk, enum gp_walk_end end)
{
    if (end == GP_WALK_IMPOSSIBLE && walk->rejected.pc == 0 &&
        reaches_entry_sp(walk, &walk->rejected))
        return true;
    unsigned choice = question_for(walk, &walk->frame).choice;
    bool has_no_return =
        end == GP_WALK_NO_RULE &&
        (choice == GP_WALKER_AUTO || choice == GP_WALKER_AUTO_BY_SP || choice == GP_WALKER_CODE);
    uint64_t lowest = walk->request.entry_sp - (has_no_return ? ROOT_ARGUMENTS : 0);
    return walk->frame.kind == GP_FRAME_CALLER && walk->frame.sp - lowest <= ENTRY_SLACK;
}

static bool try_inferring(struct gp_walk *walk)
{
    struct gp_question question = question_for(walk, &walk->frame);
    if ((question.choice != GP_WALKER_AUTO && question.choice != GP_WALKER_AUTO_BY_SP) ||
        walk->inferences == MOST_INFERENCES || walk->frame.pc >> walk->request.arch->address_bits)
        return false;
    question.choice = GP_ASK_LOST_LINK;
    const struct gp_rule *rule = gp_ask(walk->walker, walk->request.arch, question).rule;
    const struct gp_rule *last_tried = walk->rule;
    walk->inferences += rule != nullptr;
    if (rule && try_rule(walk, rule) == GP_WALK_GOING)
        return true;
    walk->rule = last_tried;
    return false;
}

RARE static enum gp_walk_end try_other_rules(struct gp_walk *walk, enum gp_walk_end end)
{
    if (is_in_entry_function(walk))
        return GP_WALK_ROOT;
    for (struct gp_question question = question_for(walk, &walk->frame); walk->first_rule;) {
        question.attempt = walk->next_attempt;
        take_answer(walk, gp_ask(walk->walker, walk->request.arch, question));
        if (walk->first_rule)
            end = try_rule(walk, walk->first_rule);
        if (end == GP_WALK_GOING || end == GP_WALK_ROOT)
            return end;
    }
    return is_at_bottom(walk, end) ? GP_WALK_ROOT : try_inferring(walk) ? GP_WALK_GOING : end;
}

/* With no operating system, the first function is often assembly that no rule fits. */
static inline bool has_no_caller(const struct gp_walk *walk)
{
    const struct gp_beginning *beginning = &walk->request.beginning;
    if (beginning->entered_once && is_in_entry_function(walk))
        return true;
    return beginning->link && !(walk->frame.pc >> walk->request.arch->address_bits) &&
           ask_function(walk, walk->frame.pc, walk->frame.kind == GP_FRAME_CALLER).flags &
               GP_SITE_START_UP;
}

/* From a handler's first function to the CPU's way back, and then to what it interrupted. */
RARE static void leave_handler(struct gp_walk *walk)
{
    struct gp_walk_request request = walk->request;
    const struct gp_interruption *interruption = request.beginning.interruption;
    if (!walk->leaves_handler) {
        walk->frame =
            (struct gp_frame){request.beginning.link, request.entry_sp, GP_FRAME_TRAMPOLINE};
        walk->leaves_handler = true;
        walk->rule = nullptr;
        walk->end = GP_WALK_GOING;
        return;
    }
    request.saved = &interruption->cpu;
    request.after_call = false;
    request.pc = interruption->cpu.pc;
    request.sp = interruption->cpu.reg[request.arch->sp];
    request.entry_pc = interruption->entry_pc;
    request.entry_sp = interruption->entry_sp;
    request.beginning = interruption->beginning;
    gp_walk_begin(walk, walk->walker, &request);
}

[[gnu::flatten]] bool gp_walk_next(struct gp_walk *walk)
{
    if (walk->end != GP_WALK_GOING)
        return false;
    walk->rule = nullptr;
    if (walk->site_flags & GP_SITE_PLANTED || walk->leaves_handler || has_no_caller(walk))
        walk->end = GP_WALK_ROOT;
    else
        walk->end = walk->first_rule ? try_rule(walk, walk->first_rule) : GP_WALK_NO_RULE;
    if (walk->end != GP_WALK_GOING && walk->end != GP_WALK_ROOT)
        walk->end = try_other_rules(walk, walk->end);
    if (walk->end == GP_WALK_ROOT && walk->request.beginning.interruption)
        leave_handler(walk);
    return walk->end == GP_WALK_GOING;
}

/* Between conditional instructions that take a frame down, the flags say whether it is there. */
RARE static void heed_flags(struct gp_walk *walk)
{
    const struct gp_guest_view *view = &walk->walker->view;
    const struct gp_arch *arch = walk->request.arch;
    const struct gp_cpu *cpu = walk->request.saved;
    if (!cpu && !(view->read_status && (cpu = view->read_status(view->context)))) {
        walk->first_rule = nullptr;
        return;
    }
    unsigned flags = 0;
    for (unsigned i = 0; i < GP_CONDITION_FLAGS; i++)
        flags |= (cpu->reg[arch->frame_abi->first_flag + i] & 1) << i;
    struct gp_question question = {walk->frame.pc, false, GP_ASK_TAKEN_WHEN, 0};
    if (gp_ask(walk->walker, arch, question).taken_when >> flags & 1) {
        question.choice = GP_ASK_IF_TAKEN;
        walk->first_rule = gp_ask(walk->walker, arch, question).rule;
    }
}

void gp_walk_begin(struct gp_walk *walk, struct gp_walker *walker,
                   const struct gp_walk_request *request)
{
    memset(walk, 0, offsetof(struct gp_walk, registers));
    walk->frame = (struct gp_frame){request->pc, request->sp,
                                    request->after_call ? GP_FRAME_CALLER : GP_FRAME_INTERRUPTED};
    walk->walker = walker;
    walk->request = *request;
    *(request->saved ? &walk->known : &walk->untouched) = UINT32_MAX;
    if (request->saved)
        memcpy(walk->registers, request->saved->reg, sizeof walk->registers);
    if (!(request->pc >> request->arch->address_bits))
        take_answer(walk, gp_ask(walker, request->arch, question_for(walk, &walk->frame)));
    if (walk->site_flags & GP_SITE_CONDITIONAL)
        heed_flags(walk);
}
