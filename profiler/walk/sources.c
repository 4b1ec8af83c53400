/* Which source of rules is asked when. If the caller that one gives is impossible, the walk comes
 * back for the next. */
#include "arch/call_abi.h"
#include "arch/frame_abi.h"
#include "arch/trap.h"
#include "profiler/walk/code/exit_search.h"
#include "profiler/walk/module.h"
#include "profiler/walk/sites.h"

struct inquiry {
    struct gp_walker *walker;
    const struct gp_arch *arch;
    struct gp_module *module;     /* NULL for generated code */
    struct gp_evidence *evidence; /* and then this is kept */
    uint64_t pc;                  /* as linked */
    uint64_t address;             /* inside the instruction or the call */
    bool after_call, is_one_function, is_conditional;
    enum gp_exit_found exit; /* of the last search */
    struct gp_rule rule;
};

enum source {
    END,
    CFI,
    TRUSTED_CFI,
    UNREFUTED_CFI,
    CFI_BY_SP,
    EXIDX,
    SOUND_CODE,
    DOUBTFUL_CODE,
    CODE_BY_SP,
    LAST_JUMP,
    CERTAIN_EXIT,
    GUESSED_EXIT,
    AS_ON_ENTRY,
    LINK_REGISTER,
    FIRST_RECORD,
    SECOND_RECORD,
    THIRD_RECORD,
};

enum { MOST_SOURCES = 8 };

/* ---- The sources. Each fills in the inquiry's rule, or returns false. ------------------------ */

static bool from_cfi(struct inquiry *inquiry, enum gp_cfi_trust least)
{
    const struct gp_cfi *cfi = &inquiry->module->cfi;
    const struct gp_fde *fde = gp_cfi_find(cfi, inquiry->address);
    return fde && gp_cfi_rule(cfi, fde, inquiry->address, &inquiry->rule) >= least;
}

/* ia32's _start learns its pc from a subroutine that its symbol and its table both take in. */
static bool is_in_named_entry(const struct inquiry *inquiry)
{
    const struct gp_module *module = inquiry->module;
    const struct gp_symbol *symbol = gp_symbols_find(module->symbols, inquiry->address);
    return symbol && !symbol->is_label && symbol->start == module->sections.layout->entry &&
           inquiry->arch->lr == GP_NO_REGISTER;
}

/* Assembly often forgets to say that its frame is gone, as libgcc's __aeabi_uldivmod does. */
static bool returns_with_frame(struct inquiry *inquiry)
{
    const struct gp_rule *rule = &inquiry->rule;
    struct gp_steps *steps = &inquiry->walker->steps;
    if (inquiry->after_call || rule->return_address.kind != GP_AS_VALUE ||
        rule->cfa.base != inquiry->arch->sp || rule->cfa.offset == 0)
        return false;
    uint32_t number = gp_step_at(steps, inquiry->pc, 0);
    const struct gp_step *step = number ? &steps->all.items[number] : nullptr;
    return step && step->flow == GP_FLOW_RETURN && !step->sets_sp && !step->delay_slot;
}

/* Or that it has one, as glibc's strcmp does. Where exceptions use another table, nothing finds
 * such a mistake out. */
static bool overlooks_frame(struct inquiry *inquiry)
{
    const struct gp_rule_place *cfa = &inquiry->rule.cfa;
    struct gp_code_answer code;
    return !inquiry->after_call && inquiry->arch->frame_abi->exception_index &&
           cfa->base == inquiry->arch->sp && cfa->offset == 0 &&
           gp_functions_ask(inquiry->module, inquiry->pc, false, &code) && code.rule &&
           !code.is_doubtful && code.rule->cfa.base == cfa->base && code.rule->cfa.offset > 0;
}

static bool from_trusted_cfi(struct inquiry *inquiry)
{
    bool is_enough_at_calls = inquiry->after_call || is_in_named_entry(inquiry);
    return from_cfi(inquiry, is_enough_at_calls ? GP_CFI_AT_CALLS : GP_CFI_EXACT) &&
           !returns_with_frame(inquiry) && !overlooks_frame(inquiry);
}

static bool from_code(struct inquiry *inquiry, bool is_doubtful)
{
    struct gp_code_answer answer;
    if (!gp_functions_ask(inquiry->module, inquiry->pc, inquiry->after_call, &answer) ||
        !answer.rule || answer.is_doubtful != is_doubtful)
        return false;
    gp_rule_copy(&inquiry->rule, answer.rule);
    inquiry->is_conditional = answer.taken_when != 0;
    return true;
}

/* clang's ARM functions that never return do not save the link register, yet their CFI goes on
 * saying that the return address is in it. */
static bool has_lost_link(struct inquiry *inquiry)
{
    const struct gp_rule_place *link = &inquiry->rule.return_address;
    struct gp_code_answer answer;
    return link->kind == GP_AS_VALUE && link->base == inquiry->arch->lr &&
           gp_functions_ask(inquiry->module, inquiry->pc, false, &answer) && !answer.rule &&
           !answer.has_other_sp;
}

/* For when a callee has lost the frame pointer. */
static bool from_code_by_sp(struct inquiry *inquiry)
{
    struct gp_rule *rule = &inquiry->rule;
    if ((!from_code(inquiry, false) && !from_code(inquiry, true)) || !rule->frame_size)
        return false;
    rule->cfa = gp_value_place(inquiry->arch->sp, rule->frame_size);
    return true;
}

static enum gp_exit_found search_for_exit(struct inquiry *inquiry, unsigned options)
{
    options |= (inquiry->after_call ? GP_AFTER_CALL : 0) | (inquiry->module ? 0 : GP_POPS_ANY);
    struct gp_code_span span;
    struct gp_module *module = inquiry->module;
    if (module)
        module->span = gp_find_span(module, inquiry->address, &span) ? &span : nullptr;
    enum gp_exit_found found =
        gp_search_for_exit(&inquiry->walker->steps, inquiry->pc, options, &inquiry->rule);
    if (module)
        module->span = nullptr;
    return inquiry->exit = found;
}

/* longjmp and the lazy binder leave by an indirect jump, with a frame that is not the one they
 * began with. Elsewhere such a jump is too likely to go through a table. */
static bool ends_unruly_function(struct inquiry *inquiry)
{
    struct gp_code_answer answer;
    return !inquiry->after_call && gp_functions_ask(inquiry->module, inquiry->pc, false, &answer) &&
           !answer.rule &&
           search_for_exit(inquiry, answer.has_other_sp ? GP_JUMP_RETURNS : 0) != GP_EXIT_NONE;
}

static bool from_link_register(struct inquiry *inquiry)
{
    const struct gp_arch *arch = inquiry->arch;
    gp_rule_start(&inquiry->rule, GP_SOURCE_FP);
    inquiry->rule.cfa = gp_value_place(arch->sp, 0);
    inquiry->rule.return_address = gp_value_place(arch->lr, 0);
    return arch->lr != GP_NO_REGISTER && !inquiry->after_call;
}

/* For a runtime's stubs, which pass a call on without making a frame. */
static bool as_on_entry(struct inquiry *inquiry)
{
    const struct gp_arch *arch = inquiry->arch;
    gp_rule_start(&inquiry->rule, GP_SOURCE_CODE);
    inquiry->rule.cfa = gp_value_place(arch->sp, gp_call_push_size(arch));
    inquiry->rule.return_address =
        arch->lr == GP_NO_REGISTER ? gp_memory_place(arch->sp, 0) : gp_value_place(arch->lr, 0);
    return inquiry->is_one_function;
}

static bool from_record(struct inquiry *inquiry, unsigned skipped)
{
    const struct gp_frame_abi *abi = inquiry->arch->frame_abi;
    for (const struct gp_frame_record *record = abi->records;
         record < abi->records + abi->record_count; record++) {
        if (record->mode != (inquiry->pc & inquiry->arch->mode_mask) ||
            (record->generated_only && inquiry->module) || skipped-- > 0)
            continue;
        struct gp_rule *rule = &inquiry->rule;
        gp_rule_start(rule, GP_SOURCE_FP);
        rule->cfa = record->behind_leaf ? gp_memory_place(record->fp, 0)
                                        : gp_value_place(record->fp, record->cfa);
        rule->cfa_addend = record->behind_leaf ? record->cfa : 0;
        rule->return_address = gp_memory_place(GP_BASE_CFA, record->return_address - record->cfa);
        gp_rule_save(rule, record->fp,
                     gp_memory_place(GP_BASE_CFA, record->saved_fp - record->cfa));
        return inquiry->after_call || !record->behind_leaf;
    }
    return false;
}

static bool consult(struct inquiry *inquiry, enum source source)
{
    if (!inquiry->module && source < CERTAIN_EXIT)
        return false;
    switch (source) {
    case CFI:
        return from_cfi(inquiry, GP_CFI_SUSPECT);
    case TRUSTED_CFI:
        return from_trusted_cfi(inquiry);
    case UNREFUTED_CFI:
        return from_cfi(inquiry, GP_CFI_SUSPECT) && !has_lost_link(inquiry);
    case CFI_BY_SP:
        return from_cfi(inquiry, GP_CFI_AT_CALLS) && inquiry->rule.cfa.base == inquiry->arch->sp;
    case EXIDX:
        return gp_exidx_rule(&inquiry->module->exidx, inquiry->address, &inquiry->rule);
    case SOUND_CODE:
    case DOUBTFUL_CODE:
        return from_code(inquiry, source == DOUBTFUL_CODE);
    case CERTAIN_EXIT:
        return search_for_exit(inquiry, 0) == GP_EXIT_CERTAIN;
    case GUESSED_EXIT:
        return search_for_exit(inquiry, 0) != GP_EXIT_NONE;
    case CODE_BY_SP:
        return from_code_by_sp(inquiry);
    case LAST_JUMP:
        return ends_unruly_function(inquiry);
    case AS_ON_ENTRY:
        return as_on_entry(inquiry);
    case LINK_REGISTER:
        return from_link_register(inquiry);
    default:
        return from_record(inquiry, source - FIRST_RECORD);
    }
}

/* ---- Choosing ------------------------------------------------------------------------------- */

static const uint8_t *sources_for(const struct inquiry *inquiry, unsigned choice)
{
    /* Tables are made for exceptions, so they hold at calls. Between calls, many do not. */
    static const uint8_t at_call[MOST_SOURCES] = {TRUSTED_CFI,  EXIDX, SOUND_CODE,   CODE_BY_SP,
                                                  CERTAIN_EXIT, CFI,   DOUBTFUL_CODE};
    static const uint8_t anywhere[MOST_SOURCES] = {TRUSTED_CFI,   SOUND_CODE,    CERTAIN_EXIT,
                                                   UNREFUTED_CFI, DOUBTFUL_CODE, LAST_JUMP};
    /* Runtimes leave by jumps to shared epilogues, but have a frame record when they call. */
    static const uint8_t generated[][MOST_SOURCES] = {
        [false] = {GUESSED_EXIT, AS_ON_ENTRY, FIRST_RECORD, SECOND_RECORD},
        [true] = {CERTAIN_EXIT, FIRST_RECORD, SECOND_RECORD, GUESSED_EXIT},
    };
    static const uint8_t forced[][MOST_SOURCES] = {
        [GP_WALKER_FP] = {LINK_REGISTER, FIRST_RECORD, SECOND_RECORD, THIRD_RECORD},
        [GP_WALKER_FP_AMONG_OTHERS] = {LINK_REGISTER, FIRST_RECORD, SECOND_RECORD, THIRD_RECORD},
        [GP_WALKER_CFI] = {CFI},
        [GP_WALKER_EXIDX] = {EXIDX},
        [GP_WALKER_CODE] = {SOUND_CODE, CODE_BY_SP, CERTAIN_EXIT, DOUBTFUL_CODE, LAST_JUMP},
    };
    static const uint8_t by_sp[MOST_SOURCES] = {CFI_BY_SP,   CODE_BY_SP, SOUND_CODE,  DOUBTFUL_CODE,
                                                TRUSTED_CFI, EXIDX,      CERTAIN_EXIT};
    if (choice == GP_WALKER_AUTO_BY_SP && inquiry->module && inquiry->after_call)
        return by_sp;
    if (choice != GP_WALKER_AUTO && choice != GP_WALKER_AUTO_BY_SP)
        return forced[choice];
    return !inquiry->module      ? generated[inquiry->after_call]
           : inquiry->after_call ? at_call
                                 : anywhere;
}

/* Returns the source that answered, and moves `attempt` past it. */
static enum source choose(struct inquiry *inquiry, unsigned choice, uint8_t *attempt)
{
    const uint8_t *sources = sources_for(inquiry, choice);
    while (sources[*attempt] != END)
        if (consult(inquiry, sources[(*attempt)++]))
            return sources[*attempt - 1];
    return END;
}

/* A record need not lie at the top of its frame. */
static void borrow_sp(struct inquiry *inquiry)
{
    struct gp_rule own;
    gp_rule_copy(&own, &inquiry->rule);
    if (choose(inquiry, GP_WALKER_AUTO, &(uint8_t){}) != END &&
        inquiry->rule.cfa.kind == GP_AS_VALUE)
        own.sp = inquiry->rule.cfa;
    gp_rule_copy(&inquiry->rule, &own);
}

/* makecontext() has a coroutine return to code that no call precedes. C libraries keep that in or
 * just after the functions on contexts; without names, it shows by not being a proper function. */
static bool is_planted(struct inquiry *inquiry)
{
    enum { NEARBY = 64 };
    struct gp_module *module = inquiry->module;
    if (!module)
        return false;
    uint64_t address = inquiry->address + 1, start;
    const struct gp_symbol *symbol = nullptr;
    for (unsigned back = 0; !symbol && back < NEARBY; back++)
        symbol = gp_symbols_find(module->symbols, address - back);
    if (symbol && strstr(symbol->linkage_name, "makecontext"))
        return true;
    struct gp_code_answer answer;
    return gp_functions_start(module, address, &start) && start == address &&
           ((symbol && strstr(symbol->linkage_name, "context")) ||
            (gp_functions_ask(module, inquiry->pc, false, &answer) && answer.is_stray));
}

/* False in a thrower's last instructions, when its frame is gone and sp is yet to be moved. */
static bool allow_for_throwing(struct inquiry *inquiry, struct gp_answer *answer)
{
    const struct gp_symbol *thrower = gp_find_thrower(inquiry->module, inquiry->address);
    if (!thrower)
        return true;
    answer->flags |= GP_SITE_THROWS;
    if (!gp_has_recorded_start(&inquiry->walker->steps, thrower, inquiry->pc, inquiry->after_call))
        return true;
    answer->next_attempt = MOST_SOURCES - 1; /* the others would only be misled */
    bool has_frame = inquiry->rule.return_address.base == GP_BASE_CFA;
    inquiry->rule.return_address.base = GP_BASE_RECORDED;
    return has_frame;
}

static void keep_rule(struct inquiry *inquiry, struct gp_answer *answer)
{
    answer->rule = gp_rule_keep(&inquiry->walker->rules, &inquiry->rule);
    inquiry->walker->steps.out_of_memory |= !answer->rule;
}

static void find_rule(struct inquiry *inquiry, struct gp_question question,
                      struct gp_answer *answer)
{
    struct gp_walker *walker = inquiry->walker;
    answer->next_attempt = question.attempt;
    if (inquiry->after_call && !question.attempt && gp_call_before(&walker->steps, inquiry->pc))
        answer->flags |= GP_SITE_FOLLOWS_CALL;
    if (gp_signal_rule(&walker->steps, inquiry->pc, inquiry->after_call, &inquiry->rule)) {
        answer->flags |= GP_SITE_SIGNAL;
        answer->next_attempt++;
        if (question.attempt)
            return;
    } else {
        if (inquiry->after_call && !question.attempt && !(answer->flags & GP_SITE_FOLLOWS_CALL) &&
            is_planted(inquiry))
            answer->flags |= GP_SITE_PLANTED;
        enum source source = choose(inquiry, question.choice, &answer->next_attempt);
        if (source == END)
            return;
        if (inquiry->is_conditional)
            answer->flags |= GP_SITE_CONDITIONAL;
        if (source == LINK_REGISTER || source == AS_ON_ENTRY ||
            (inquiry->is_one_function && inquiry->exit == GP_EXIT_GUESSED &&
             source == GUESSED_EXIT && inquiry->rule.return_address.kind == GP_AS_VALUE))
            answer->flags |= GP_SITE_LEAF_GUESS;
        else if (question.choice == GP_WALKER_FP_AMONG_OTHERS)
            borrow_sp(inquiry);
        else if (inquiry->module &&
                 (question.choice == GP_WALKER_AUTO || question.choice == GP_WALKER_AUTO_BY_SP) &&
                 !allow_for_throwing(inquiry, answer))
            return;
    }
    keep_rule(inquiry, answer);
}

static void find_function(struct inquiry *inquiry, const struct gp_code_mapping *mapping,
                          struct gp_answer *answer)
{
    struct gp_module *module = inquiry->module;
    uint64_t start;
    answer->function = mapping->start;
    if (!module || !gp_functions_start(module, inquiry->address, &start))
        return;
    answer->function = start + mapping->bias;
    const struct gp_symbol *symbol = gp_symbols_find(module->symbols, start);
    if (gp_is_start_up(symbol))
        answer->flags |= GP_SITE_START_UP;
    if (symbol && strcmp(symbol->linkage_name, "main") == 0)
        answer->flags |= GP_SITE_MAIN;
    /* glibc's loader runs on from its entry point into this. */
    if (gp_functions_at_entry(module, inquiry->address) ||
        (symbol && strcmp(symbol->linkage_name, "_dl_start_user") == 0))
        answer->flags |= GP_SITE_ENTRY;
}

/* A thrower has a place for its return address, but has overwritten that and its other saves. */
static void find_lost_link(struct inquiry *inquiry, struct gp_answer *answer)
{
    struct gp_code_answer code;
    if (!gp_functions_ask(inquiry->module, inquiry->pc, inquiry->after_call, &code) ||
        !code.frame || (code.rule && !gp_find_thrower(inquiry->module, inquiry->address)))
        return;
    gp_rule_copy(&inquiry->rule, code.frame);
    inquiry->rule.return_address = gp_value_place(GP_BASE_INFERRED, 0);
    if (code.rule) {
        inquiry->rule.saved_count = 0;
        inquiry->rule.lost = inquiry->arch->frame_abi->preserved;
    }
    keep_rule(inquiry, answer);
}

static void find_in_module(struct inquiry *inquiry, unsigned what, uint64_t bias,
                           struct gp_answer *answer)
{
    struct gp_module *module = inquiry->module;
    struct gp_code_answer code;
    if (what == GP_ASK_LOST_LINK) {
        find_lost_link(inquiry, answer);
    } else if (what == GP_ASK_CALLEE) {
        gp_find_callee(module, inquiry->pc, bias, answer);
    } else if (what == GP_ASK_NEXT_CALL) {
        uint64_t next = gp_functions_next_call(module, inquiry->address, inquiry->pc);
        answer->function = next ? next + bias : 0;
    } else if (gp_functions_ask(module, inquiry->pc, false, &code)) {
        if (what == GP_ASK_IF_TAKEN)
            answer->rule = code.if_taken;
        else
            answer->taken_when = code.taken_when;
    }
}

/* ---- Generated code ------------------------------------------------------------------------- */

static size_t read_generated(void *context, uint64_t address, uint8_t *bytes, size_t size)
{
    struct inquiry *inquiry = context;
    struct gp_evidence *evidence = inquiry->evidence;
    const struct gp_guest_view *view = &inquiry->walker->view;
    struct gp_code_mapping mapping;
    /* Data changes all the time, and no frame's shape depends on it. */
    if (!view->find_code(view->context, address, &mapping))
        return 0;
    size = gp_view_read(view, address, bytes, size);

    size_t count = evidence->ranges.count;
    struct gp_interval none = {}, *last = count ? &evidence->ranges.items[count - 1] : &none;
    if (!count || address < last->start || address > last->end) {
        if (!gp_array_push(&evidence->ranges, (struct gp_interval){address, address})) {
            inquiry->walker->steps.out_of_memory = true;
            return 0;
        }
        last = &evidence->ranges.items[evidence->ranges.count - 1];
    }
    for (; last->end < address + size; last->end++)
        inquiry->walker->steps.out_of_memory |=
            !gp_array_push(&evidence->bytes, bytes[last->end - address]);
    return size;
}

static bool knows_no_function(void *, uint64_t)
{
    return false;
}

static const char *names_nothing(void *, uint64_t)
{
    return nullptr;
}

static struct gp_module *find_module(struct gp_walker *walker, const struct gp_arch *arch,
                                     const struct gp_code_mapping *mapping, uint64_t address)
{
    struct gp_module *module =
        mapping->file ? gp_module_find(&walker->modules, mapping->file, walker->cache) : nullptr;
    const struct gp_segment *segment =
        module ? gp_layout_segment(module->sections.layout, address - mapping->bias) : nullptr;
    return segment && segment->access & GP_EXECUTE && gp_same_isa(module->arch, arch) ? module
                                                                                      : nullptr;
}

bool gp_consult_sources(struct gp_walker *walker, const struct gp_arch *arch,
                        struct gp_question question, const struct gp_code_mapping *mapping,
                        struct gp_answer *answer, struct gp_evidence *evidence)
{
    uint64_t address = gp_code_location(arch, question.pc) - question.after_call;
    struct inquiry inquiry = {.walker = walker,
                              .arch = arch,
                              .module = find_module(walker, arch, mapping, address),
                              .evidence = evidence,
                              .is_one_function = mapping->is_one_function,
                              .after_call = question.after_call};
    uint64_t bias = inquiry.module ? mapping->bias : 0;
    inquiry.pc = question.pc - bias;
    inquiry.address = address - bias;
    struct gp_code_source generated = {&inquiry, read_generated, knows_no_function,
                                       knows_no_function, names_nothing};
    if (inquiry.module ? gp_module_ready(inquiry.module, &walker->steps, &walker->rules)
                       : gp_steps_restart(&walker->steps, arch, &generated)) {
        answer->flags = GP_SITE_CODE;
        if (question.choice < GP_ASK_FUNCTION)
            find_rule(&inquiry, question, answer);
        else if (question.choice == GP_ASK_FUNCTION)
            find_function(&inquiry, mapping, answer);
        else if (inquiry.module)
            find_in_module(&inquiry, question.choice, bias, answer);
    }
    return !inquiry.module;
}
