#include "profiler/walk/code/callee.h"

#include "arch/frame_abi.h"
#include "profiler/walk/code/facts.h"

enum { LONGEST_PADDING = 16, LONGEST_SEARCH = 300, MOST_BRANCHES = 32 };

static bool is_known_not_to_return(const struct gp_steps *steps, uint64_t pc)
{
    static const char *const names[] = {
        "abort",          "exit",        "_exit",         "__stack_chk_fail",  "__assert_fail",
        "longjmp",        "siglongjmp",  "_longjmp",      "__longjmp_chk",     "pthread_exit",
        "_Unwind_Resume", "__cxa_throw", "__cxa_rethrow", "__cxa_end_cleanup", "_ZSt9terminatev",
    };
    const char *name =
        steps->source.name_at(steps->source.context, gp_code_location(steps->arch, pc));
    size_t length = name ? strcspn(name, "@") : 0;
    for (size_t i = 0; length && i < GP_COUNT(names); i++)
        if (name[0] == names[i][0] && strncmp(name, names[i], length) == 0 && !names[i][length])
            return true;
    return name && strncmp(name, "_ZSt", strlen("_ZSt")) == 0 && strstr(name, "__throw_");
}

bool gp_call_ends_function(struct gp_steps *steps, uint64_t return_address)
{
    uint64_t pc = return_address;
    for (unsigned count = 0; count < LONGEST_PADDING; count++) {
        if (steps->source.starts_function(steps->source.context, gp_code_location(steps->arch, pc)))
            return true;
        uint32_t number = gp_step_at(steps, pc, 0);
        if (!number || !steps->all.items[number].is_padding)
            return false;
        pc += steps->all.items[number].length;
    }
    return false;
}

static int count_popped(struct gp_steps *steps, const struct gp_step *step)
{
    struct gp_evaluator evaluator = {.steps = steps};
    struct gp_facts facts;
    gp_facts_at_entry(&facts, steps->arch, 0);
    gp_evaluate(&evaluator, step, &facts);
    int64_t popped = facts.registers[steps->arch->sp].number - steps->arch->word_size;
    return popped < 0 ? GP_POPPED_UNKNOWN : (int)popped;
}

/* Looks for any return, taking each branch that has not been taken before. */
static int search_for_return(struct gp_steps *steps, uint64_t pc)
{
    uint64_t starts[MOST_BRANCHES] = {pc};
    unsigned count = 1, next = 1;
    int otherwise = GP_NEVER_RETURNS;
    for (unsigned budget = LONGEST_SEARCH; budget > 0; budget--) {
        uint32_t number = gp_step_at(steps, pc, 0);
        if (!number)
            break;
        struct gp_step step = steps->all.items[number];
        uint64_t target = step.destination;
        if (step.flow == GP_FLOW_RETURN && step.target)
            return count_popped(steps, &step);
        pc += step.length;
        if (step.flow == GP_FLOW_JUMP) {
            unsigned known = 0;
            while (known < count && starts[known] != target)
                known++;
            if (!step.direct || known == MOST_BRANCHES)
                otherwise = GP_POPPED_UNKNOWN;
            else if (known == count)
                starts[count++] = target;
        }
        if (step.undecoded)
            otherwise = GP_POPPED_UNKNOWN;
        if (step.flow == GP_FLOW_TRAP || (step.flow == GP_FLOW_JUMP && !step.condition) ||
            (step.flow == GP_FLOW_CALL && ((step.direct && is_known_not_to_return(steps, target)) ||
                                           gp_call_ends_function(steps, pc)))) {
            if (next == count)
                return otherwise;
            pc = starts[next++];
        }
    }
    return GP_POPPED_UNKNOWN;
}

int gp_unknown_callee(const struct gp_arch *arch)
{
    return arch->frame_abi->callee_may_pop ? GP_POPPED_UNKNOWN : 0;
}

/* With a link register, a call that never returns soon shows by itself, at less cost. */
int gp_callee_return(struct gp_steps *steps, uint64_t pc)
{
    if (is_known_not_to_return(steps, pc))
        return GP_NEVER_RETURNS;
    uint32_t entry = steps->arch->frame_abi->callee_may_pop ? gp_step_at(steps, pc, 0) : 0;
    if (!entry)
        return 0;
    if (steps->all.items[entry].analysis != steps->analysis) {
        int found = search_for_return(steps, pc);
        steps->all.items[entry].callee_return = found;
        steps->all.items[entry].analysis = steps->analysis;
    }
    return steps->all.items[entry].callee_return;
}
