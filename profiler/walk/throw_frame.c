/* The frame of libgcc's _Unwind_RaiseException and its kin, which no table describes truly.
 *
 * To reach a handler they overwrite their own saved registers, the return address too, with the
 * handler's. But they first record their CFA and their return address side by side, as the state to
 * start unwinding from, and for as long as that pair is there it can be found. */
#include "arch/frame_abi.h"
#include "profiler/walk/expression.h"
#include "profiler/walk/module.h"
#include "profiler/walk/sites.h"

enum { LONGEST_PROLOGUE = 64, LARGEST_FRAME = 8192 };

const struct gp_symbol *gp_find_thrower(const struct gp_module *module, uint64_t address)
{
    static const char *const names[] = {"_Unwind_RaiseException", "_Unwind_Resume",
                                        "_Unwind_Resume_or_Rethrow", "_Unwind_ForcedUnwind"};
    const struct gp_symbol *symbol = gp_symbols_find(module->symbols, address);
    for (size_t i = 0; symbol && i < GP_COUNT(names); i++)
        if (strcmp(symbol->linkage_name, names[i]) == 0)
            return symbol;
    return nullptr;
}

static bool only_fetches_pc(struct gp_steps *steps, uint64_t callee)
{
    uint32_t first = gp_step_at(steps, callee, 0), second = first ? gp_step_after(steps, first) : 0;
    return second && steps->all.items[second].flow == GP_FLOW_RETURN;
}

/* The first call makes the record; with EXIDX, the instructions before it do. */
bool gp_has_recorded_start(struct gp_steps *steps, const struct gp_symbol *thrower, uint64_t pc,
                           bool after_call)
{
    uint32_t number = gp_step_at(steps, thrower->start | thrower->mode, 0);
    for (unsigned count = 0; number && count < LONGEST_PROLOGUE; count++) {
        struct gp_step step = steps->all.items[number];
        if (step.flow == GP_FLOW_CALL && !(step.direct && only_fetches_pc(steps, step.destination)))
            return steps->arch->frame_abi->exception_index
                       ? after_call
                       : pc > step.pc + step.length * (1 + step.delay_slot);
        number = gp_step_after(steps, number);
    }
    return false;
}

/* A working copy of the record may be half made, so one that agrees with the usual slot wins. Else
 * the lowest does: the lazy binder may have left a frame record that looks the same near the top.
 */
bool gp_find_recorded_start(struct gp_walk *walk, uint64_t cfa, int64_t slot, uint64_t *address)
{
    const struct gp_guest_view *view = &walk->walker->view;
    const struct gp_arch *arch = walk->request.arch;
    unsigned size = arch->word_size;
    uint64_t saved, word;
    struct gp_code_mapping mapping;
    bool found = false;
    if (cfa - walk->frame.sp > LARGEST_FRAME || !gp_walk_read(walk, cfa + slot, size, &saved))
        return false;
    for (uint64_t at = walk->frame.sp; at + 2 * size <= cfa; at += size) {
        if (!gp_walk_read(walk, at, size, &word) || word != cfa ||
            !gp_walk_read(walk, at + size, size, &word) ||
            !view->find_code(view->context, word & gp_low_bits(arch->address_bits), &mapping))
            continue;
        /* EXIDX's unwinder works on the record itself, and changes that word first. */
        if (word != saved && arch->frame_abi->exception_index)
            continue;
        if (!found || word == saved)
            *address = at + size;
        found = true;
        if (word == saved)
            break;
    }
    return found;
}
