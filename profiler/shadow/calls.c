/* Calls, returns and tail calls. An opcode proves none of them: addresses and sp do. */
#include "profiler/shadow/stacks.h"

void gp_shadow_push(struct gp_shadow *shadow, const struct gp_activation *activation,
                    gp_entry_kind how)
{
    struct gp_stack *stack = shadow->stack;
    if (!gp_array_push(&stack->frames, *activation)) {
        gp_shadow_out_of_memory(shadow);
        return;
    }
    GP_SHADOW_NOTIFY(shadow, entered, gp_stack_top(stack), how, NULL);
}

/* Listeners nest as calls do: the last to hear of an entry is the first to hear of its exit. */
static inline void notify_leaving(struct gp_shadow *shadow, gp_exit_kind how)
{
    for (struct gp_shadow_listener *each = shadow->last_listener; each; each = each->previous)
        if (each->leaving)
            each->leaving(each->context, gp_stack_top(shadow->stack), how);
}

void gp_shadow_unwind(struct gp_shadow *shadow, size_t kept, gp_exit_kind how)
{
    for (struct gp_stack *stack = shadow->stack; stack->frames.count > kept; stack->frames.count--)
        notify_leaving(shadow, how);
}

size_t gp_stack_depth_of(const struct gp_stack *stack, uint64_t address)
{
    size_t depth = 0;
    while (depth + 1 < stack->frames.count && gp_true_frame(stack, 0, depth + 1).sp <= address)
        depth++;
    return depth;
}

bool gp_shadow_tail_call(struct gp_shadow *shadow, struct gp_point *target, uint64_t sp)
{
    struct gp_activation *top = gp_stack_top(shadow->stack);
    bool outermost = shadow->stack->frames.count == 1 && !shadow->thread->sp_replaced;
    if (!target->is_entry || (sp + shadow->push_size != top->caller.sp && !outermost))
        return false;
    const struct gp_point *replaced = top->entry;
    top->entry = target;
    top->is_trampoline = false;
    GP_SHADOW_NOTIFY(shadow, entered, top, GP_ENTERED_BY_TAIL_CALL, replaced);
    return true;
}

/* sp is where the current stack expects it. */
static void trust_sp(struct gp_shadow *shadow)
{
    shadow->thread->sp_replaced = false;
    if (shadow->thread->low_sp)
        gp_shadow_confirm_low(shadow);
}

/* Some calls only learn the pc, and some reach a far label or a local subroutine. */
static bool stays_in_function(const struct gp_transfer *transfer, const struct gp_point *target)
{
    if (!transfer->direct || gp_is_named_entry(target))
        return false;
    const struct gp_symbol *symbol = target->function->symbol;
    return target->pc == transfer->next ||
           (symbol && !symbol->is_label && target->function == transfer->function);
}

/* A call whose return address is never used leaves an activation behind. It is found out when
 * another takes its place on the stack, or when the same call comes with the same sp. */
static void drop_stale(struct gp_shadow *shadow, const struct gp_frame *caller)
{
    const struct gp_activation *frames = shadow->stack->frames.items;
    for (size_t i = shadow->stack->frames.count - 1; i && frames[i].caller.sp == caller->sp; i--) {
        if (frames[i].caller.kind == GP_FRAME_CALLER &&
            (shadow->push_size || frames[i].caller.pc == caller->pc)) {
            gp_shadow_unwind(shadow, i, GP_LEFT_BY_UNWINDING);
            return;
        }
    }
}

void gp_shadow_call(struct gp_shadow *shadow, const struct gp_transfer *transfer,
                    struct gp_point *target, uint64_t sp)
{
    if (stays_in_function(transfer, target))
        return;
    trust_sp(shadow);
    struct gp_activation activation = {
        .caller = {transfer->next, sp + shadow->push_size, GP_FRAME_CALLER},
        .call = transfer->source,
        .call_function = transfer->function,
        .entry = target};
    drop_stale(shadow, &activation.caller);
    target->is_entry = true;
    gp_shadow_push(shadow, &activation, GP_ENTERED_BY_CALL);
}

void gp_shadow_return(struct gp_shadow *shadow, const struct gp_transfer *transfer,
                      struct gp_point *target, uint64_t sp)
{
    struct gp_stack *stack = shadow->stack;
    struct gp_activation *top = gp_stack_top(stack);
    if (top->caller.pc == target->pc && top->caller.sp + transfer->popped == sp &&
        stack->frames.count > 1) {
        trust_sp(shadow);
        target->frame_size = top[-1].caller.sp - sp;
        gp_shadow_unwind(shadow, stack->frames.count - 1, GP_LEFT_BY_RETURN);
    } else if (transfer->kind == GP_TRANSFER_RETURN || shadow->thread->sp_replaced ||
               sp + shadow->push_size > top->caller.sp) {
        gp_shadow_land(shadow, transfer, target, sp);
        trust_sp(shadow);
    } else {
        gp_shadow_tail_call(shadow, target, sp);
    }
}

void gp_shadow_jump(struct gp_shadow *shadow, const struct gp_transfer *transfer,
                    struct gp_point *target, uint64_t sp)
{
    /* A jump to the start of the function that is running closes a loop. */
    if (gp_stack_top(shadow->stack)->entry == target)
        return;
    if (shadow->stack->frames.count == 1 && transfer->function != target->function)
        trust_sp(shadow);
    gp_shadow_tail_call(shadow, target, sp);
}

void gp_shadow_confirm_low(struct gp_shadow *shadow)
{
    struct gp_shadow_thread *thread = shadow->thread;
    struct gp_stack *stack = shadow->stack;
    uint64_t sp = thread->low_sp;
    thread->low_sp = 0;
    const struct gp_memory *memory = shadow->machine->memory;
    const struct gp_region *region = gp_memory_region(memory, stack->base - 1);
    if (region && sp >= region->range.start) {
        stack->lowest = sp;
        GP_SHADOW_NOTIFY(shadow, sp_lowered, thread->low_at, stack->base - sp);
    }
}

void gp_shadow_lower(struct gp_shadow *shadow, uint64_t pc, uint64_t sp)
{
    struct gp_shadow_thread *thread = shadow->thread;
    if (thread->low_sp && thread->low_sp <= sp)
        return;
    thread->low_sp = sp;
    thread->low_at = pc;
    if (!thread->sp_replaced)
        gp_shadow_confirm_low(shadow);
}
