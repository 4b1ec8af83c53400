/* The caller of a function that has kept no return address, as on ARM the exception unwinder and
 * clang's functions that never return do not.
 *
 * Its caller's frame is still there, and holds that caller's own return address. The call before
 * that address says which function the caller is, and the function's code says from where it calls
 * the lost one. So each word on the stack is tried as that return address, and fits if the frame
 * at such a call would have it just there. */
#include "arch/frame_abi.h"
#include "profiler/walk/expression.h"
#include "profiler/walk/module.h"
#include "profiler/walk/sites.h"

enum { LARGEST_CALLER_FRAME = 4096, LONGEST_STUB = 24, WITNESSES = 2 };

/* ---- What the code says --------------------------------------------------------------------- */

void gp_find_callee(struct gp_module *module, uint64_t return_address, uint64_t bias,
                    struct gp_answer *answer)
{
    const struct gp_arch *arch = module->arch;
    uint32_t number = gp_call_before(module->steps, return_address);
    if (!number || !module->steps->all.items[number].direct)
        return;
    uint64_t callee = module->steps->all.items[number].destination;
    struct gp_code_bytes code = {.arch = arch, .address = gp_code_location(arch, callee)};
    code.size = gp_contents_at(&module->contents, code.address, LONGEST_STUB, &code.bytes);
    struct gp_plt_stub stub =
        code.size ? arch->frame_abi->plt_stub(&code, 0) : (struct gp_plt_stub){};
    answer->function = (stub.length ? stub.slot : code.address) + bias;
    answer->flags =
        (stub.length ? GP_CALLEE_IN_SLOT : 0) |
        (gp_callee_return(module->steps, callee) == GP_NEVER_RETURNS ? GP_CALLEE_NEVER_RETURNS : 0);
}

/* ---- What the stack says -------------------------------------------------------------------- */

struct search {
    struct gp_walk *walk;
    uint64_t lost_function, cfa;
    uint64_t slot, word; /* that is being tried */
    bool needs_witnesses;
    uint64_t link; /* the answer so far, or 0 */
    bool is_ambiguous;
};

static struct gp_answer ask(const struct search *search, unsigned what, uint64_t pc,
                            bool after_call)
{
    return gp_ask(search->walk->walker, search->walk->request.arch,
                  (struct gp_question){pc, after_call, what, 0});
}

/* Its function is 0 unless a direct call precedes the address. */
static struct gp_answer callee_before(const struct search *search, uint64_t return_address)
{
    const struct gp_arch *arch = search->walk->request.arch;
    if (return_address >> arch->address_bits)
        return (struct gp_answer){};
    struct gp_answer callee = ask(search, GP_ASK_CALLEE, return_address, true);
    if (callee.flags & GP_CALLEE_IN_SLOT &&
        !gp_walk_read(search->walk, callee.function, arch->word_size, &callee.function))
        callee.function = 0;
    callee.function =
        callee.function >> arch->address_bits ? 0 : gp_code_location(arch, callee.function);
    return callee;
}

#define EACH_CALL(link, search, start)                                                             \
    for (uint64_t link = ask(search, GP_ASK_NEXT_CALL, start, false).function; (link);             \
         (link) = ask(search, GP_ASK_NEXT_CALL, link, true).function)

static bool goes_by_sp(const struct search *search, const struct gp_rule *rule)
{
    return rule && rule->cfa.kind == GP_AS_VALUE &&
           rule->cfa.base == search->walk->request.arch->sp;
}

/* Moves sp past the frame that is at a call, and gives where its return address is; or 0. */
static uint64_t leave_frame(const struct search *search, uint64_t call, uint64_t *sp)
{
    const struct gp_rule *rule = ask(search, GP_WALKER_AUTO_BY_SP, call, true).rule;
    if (!goes_by_sp(search, rule) || rule->return_address.kind != GP_IN_MEMORY ||
        rule->return_address.base != GP_BASE_CFA)
        return 0;
    *sp += rule->cfa.offset;
    return *sp + rule->return_address.offset;
}

/* Whether each of the next frames is in the very function that the one above it called. What
 * earlier calls have left in the true caller's frame may fit by chance, but seldom for so long. */
static bool has_witnesses(const struct search *search, uint64_t call, uint64_t sp)
{
    const struct gp_arch *arch = search->walk->request.arch;
    for (unsigned count = 0; count < WITNESSES; count++) {
        struct gp_answer own = ask(search, GP_ASK_FUNCTION, call, true);
        if (own.flags & GP_SITE_MAIN)
            break;
        uint64_t slot = leave_frame(search, call, &sp);
        if (!slot || !gp_walk_read(search->walk, slot, arch->word_size, &call) ||
            callee_before(search, call).function != own.function)
            return false;
    }
    return true;
}

/* Takes `link` if a frame that is at `call` with this sp has its return address in the slot. */
static void offer(struct search *search, uint64_t link, uint64_t call, uint64_t sp)
{
    if (leave_frame(search, call, &sp) != search->slot ||
        (search->needs_witnesses && !has_witnesses(search, search->word, sp)))
        return;
    search->is_ambiguous |= search->link && search->link != link;
    search->link = link;
}

/* The caller may have lost its link too, as __cxa_end_cleanup has when it resumes unwinding. */
static void try_go_between(struct search *search, uint64_t call, uint64_t go_between)
{
    EACH_CALL (link, search, go_between) {
        if (callee_before(search, link).function != search->lost_function)
            continue;
        const struct gp_rule *rule = ask(search, GP_ASK_LOST_LINK, link, true).rule;
        if (goes_by_sp(search, rule))
            offer(search, link, call, search->cfa + rule->cfa.offset);
    }
}

static void try_caller(struct search *search, uint64_t caller)
{
    EACH_CALL (call, search, caller) {
        struct gp_answer callee = callee_before(search, call);
        if (callee.function == search->lost_function)
            offer(search, call, call, search->cfa);
        else if (callee.function && callee.flags & GP_CALLEE_NEVER_RETURNS)
            try_go_between(search, call, callee.function);
    }
}

bool gp_infer_link(struct gp_walk *walk, uint64_t cfa, uint64_t *link)
{
    const struct gp_arch *arch = walk->request.arch;
    struct search search = {.walk = walk, .cfa = cfa};
    search.lost_function =
        ask(&search, GP_ASK_FUNCTION, walk->frame.pc, walk->frame.kind == GP_FRAME_CALLER).function;
    for (search.slot = cfa;
         search.slot - cfa < LARGEST_CALLER_FRAME && search.slot != walk->request.entry_sp &&
         !search.is_ambiguous && gp_walk_read(walk, search.slot, arch->word_size, &search.word);
         search.slot += arch->word_size) {
        struct gp_answer caller = callee_before(&search, search.word);
        /* Little but __cxa_throw calls the unwinder, so there is no other caller to mistake. */
        search.needs_witnesses = !(caller.flags & GP_CALLEE_NEVER_RETURNS);
        if (caller.function)
            try_caller(&search, caller.function);
    }
    *link = search.link;
    return search.link && !search.is_ambiguous;
}
