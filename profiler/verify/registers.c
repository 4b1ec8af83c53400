/* Checks the callee-saved registers that unwind directives restore.
 *
 * Only the leaf's rule is checked: each caller's was, while it was the leaf. A function is held
 * only to the registers that it does keep, since one that never returns need not save any, and a
 * private helper may have a convention of its own. */
#include "profiler/verify/verifier.h"

#include "arch/frame_abi.h"

#include <string.h>

/* The registers at the entry of the latest activation at one depth of one stack. */
struct entry_registers {
    struct gp_table_entry entry;
    struct place {
        uint64_t stack, depth;
    } place;
    uint64_t values[GP_WALK_REGISTERS];
};

/* What a function has been seen to do, once it has returned. */
struct habit {
    struct gp_table_entry entry;
    const struct gp_function *function;
    uint32_t changed;
};

#define EACH_REGISTER(reg, set)                                                                    \
    for (uint32_t left_ = (set), reg; left_ && ((reg) = __builtin_ctz(left_), true);               \
         left_ &= left_ - 1)

/* The item that starts with this key, made with zeros after that if it is new. */
static void *find_or_add(struct gp_verifier *verifier, struct gp_table *table, size_t size,
                         const void *key, size_t key_size)
{
    struct gp_table_entry *item = gp_table_find(table, key, key_size);
    if (item)
        return item;
    item = calloc(1, size);
    if (item && gp_table_add(table, item, memcpy(item + 1, key, key_size), key_size))
        return item;
    free(item);
    gp_shadow_out_of_memory(verifier->shadow);
    return nullptr;
}

static struct entry_registers *registers_of_top(struct gp_verifier *verifier)
{
    const struct gp_stack *stack = verifier->shadow->stack;
    struct place place = {stack->number, stack->frames.count};
    return find_or_add(verifier, &verifier->entry_registers, sizeof(struct entry_registers), &place,
                       sizeof place);
}

static struct habit *habit_of(struct gp_verifier *verifier, const struct gp_function *function)
{
    return find_or_add(verifier, &verifier->habits, sizeof(struct habit), &function,
                       sizeof(const void *));
}

static void learn_habit(struct gp_verifier *verifier, const struct gp_function *function)
{
    const gp_machine *machine = verifier->machine;
    const struct entry_registers *saved = registers_of_top(verifier);
    struct habit *habit = habit_of(verifier, function);
    if (!saved || !habit)
        return;
    EACH_REGISTER(reg, machine->arch->frame_abi->preserved)
    if (gp_engine_register(machine->engine, reg) != saved->values[reg])
        habit->changed |= UINT32_C(1) << reg;
}

void gp_note_entry_registers(void *context, struct gp_activation *, gp_entry_kind how,
                             const struct gp_point *replaced)
{
    struct gp_verifier *verifier = context;
    const gp_machine *machine = verifier->machine;
    if (how == GP_ENTERED_BY_TAIL_CALL)
        learn_habit(verifier, replaced->function);
    struct entry_registers *saved = registers_of_top(verifier);
    EACH_REGISTER(reg, saved ? machine->arch->frame_abi->preserved : 0)
    saved->values[reg] = gp_engine_register(machine->engine, reg);
}

void gp_note_exit_registers(void *context, struct gp_activation *top, gp_exit_kind how)
{
    if (how == GP_LEFT_BY_RETURN && !top->is_trampoline)
        learn_habit(context, top->entry->function);
}

uint32_t gp_wrong_registers(struct gp_verifier *verifier, struct gp_walk *walk)
{
    const struct gp_arch *arch = verifier->machine->arch;
    const struct gp_activation *top = gp_stack_top(verifier->shadow->stack);
    const struct entry_registers *saved = registers_of_top(verifier);
    if (!saved || top->is_trampoline)
        return 0;
    uint32_t wrong = (uint32_t)(walk->frame.sp != top->caller.sp) << arch->sp;
    EACH_REGISTER(reg, arch->frame_abi->preserved)
    {
        uint64_t value;
        if (gp_walk_register(walk, reg, &value) && value != saved->values[reg])
            wrong |= UINT32_C(1) << reg;
    }
    return wrong;
}

uint32_t gp_kept_registers(const struct gp_verifier *verifier, const struct gp_function *function)
{
    const struct habit *habit = gp_table_find(&verifier->habits, &function, sizeof(const void *));
    return habit ? ~habit->changed : 0;
}
