/* Calls, returns and tail calls. An opcode proves none of them: addresses and sp do. */
#include "profiler/shadow/routine.h"
#include "profiler/shadow/stacks.h"

const struct gp_transfer gp_no_transfer = {.is_plain = true};

static bool make_room(struct gp_shadow *shadow)
{
    if (gp_array_reserve(&shadow->stack->frames, shadow->stack->frames.count + 1))
        return true;
    gp_shadow_out_of_memory(shadow);
    return false;
}

void gp_shadow_push(struct gp_shadow *shadow, const struct gp_activation *activation,
                    gp_entry_kind how)
{
    if (make_room(shadow)) {
        struct gp_activation *top = &shadow->stack->frames.items[shadow->stack->frames.count++];
        *top = *activation;
        GP_SHADOW_NOTIFY(shadow, entered, top, how, nullptr);
    }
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
static void drop_stale(struct gp_shadow *shadow, uint64_t return_address, uint64_t sp)
{
    const struct gp_activation *frames = shadow->stack->frames.items;
    for (size_t i = shadow->stack->frames.count - 1; i && frames[i].caller.sp == sp; i--) {
        if (frames[i].caller.kind == GP_FRAME_CALLER &&
            (shadow->push_size || frames[i].caller.pc == return_address)) {
            gp_shadow_unwind(shadow, i, GP_LEFT_BY_UNWINDING);
            return;
        }
    }
}

void gp_shadow_call(struct gp_shadow *shadow, const struct gp_transfer *transfer,
                    struct gp_point *target, uint64_t sp)
{
    if (shadow->push_size && sp < shadow->stack->lowest && shadow->watches_sp)
        gp_shadow_lower(shadow, transfer->source, sp);
    if (stays_in_function(transfer, target))
        return;
    trust_sp(shadow);
    drop_stale(shadow, transfer->next, sp + shadow->push_size);
    target->is_entry = true;
    if (!make_room(shadow))
        return;
    struct gp_activation *top = gp_shadow_take_call(shadow, transfer, target, sp);
    GP_SHADOW_NOTIFY(shadow, entered, top, GP_ENTERED_BY_CALL, nullptr);
}

void gp_shadow_return(struct gp_shadow *shadow, const struct gp_transfer *transfer,
                      struct gp_point *target, uint64_t sp)
{
    struct gp_stack *stack = shadow->stack;
    struct gp_activation *top = gp_stack_top(stack);
    if (gp_returns_to_caller(stack, transfer, target->pc, sp) && stack->frames.count > 1) {
        trust_sp(shadow);
        gp_learn_frame_size(stack, target, sp);
        gp_shadow_unwind(shadow, stack->frames.count - 1, GP_LEFT_BY_RETURN);
    } else if (transfer->kind == GP_TRANSFER_RETURN || shadow->thread->sp_replaced ||
               top->is_rewritten || sp + shadow->push_size > top->caller.sp) {
        gp_shadow_land(shadow, transfer, target, sp);
        trust_sp(shadow);
    } else if (!gp_shadow_tail_call(shadow, target, sp) && transfer->is_plain && transfer->block &&
               transfer->function == target->function) {
        /* A jump table or a computed goto: within the function, it needs no looking at. */
        transfer->block->next_base =
            gp_shortcut_base(((const struct gp_note *)transfer->block->note)->unit);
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

[[gnu::noinline]] void gp_shadow_confirm_low(struct gp_shadow *shadow)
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

/* ---- Blocks --------------------------------------------------------------------------------- */

/* Start-up code may choose its own stack. */
[[gnu::noinline]] static void follow_replaced_sp(struct gp_shadow *shadow, uint64_t pc, uint64_t sp)
{
    struct gp_stack *stack = shadow->stack;
    shadow->thread->sp_replaced = true;
    if (stack->frames.count == 1) {
        const struct gp_memory *memory = shadow->machine->memory;
        if (sp > stack->base ||
            gp_memory_region(memory, sp - 1) != gp_memory_region(memory, stack->base - 1))
            stack->base = stack->lowest = sp;
    }
    if (shadow->watches_sp && sp < stack->lowest)
        gp_shadow_lower(shadow, pc, sp);
}

static void make_root(struct gp_shadow *shadow, struct gp_point *point, uint64_t sp)
{
    gp_shadow_unwind(shadow, 1, GP_LEFT_BY_UNWINDING);
    shadow->thread->sp_replaced = false;
    point->is_entry = true;
    gp_shadow_tail_call(shadow, point, sp);
}

/* With no operating system, start-up code that has been called takes the whole stack again. That is
 * known by its name or, later, by its sp. True if the transfer needs no more looking at. */
[[gnu::noinline]] static bool starts_afresh(struct gp_shadow *shadow,
                                            const struct gp_transfer *transfer,
                                            struct gp_point *point, uint64_t sp)
{
    const struct gp_beginning *beginning = &shadow->machine->thread->beginning;
    if (beginning->interruption)
        return false;
    if (point->is_entry && point->function != transfer->function &&
        gp_is_start_up(point->function->symbol) && transfer->kind != GP_TRANSFER_RETURN) {
        make_root(shadow, point, sp);
        return true;
    }
    if (beginning->entered_once && transfer->kind == GP_TRANSFER_CALL &&
        shadow->thread->sp_replaced && sp == shadow->stack->base && shadow->stack->frames.count > 1)
        make_root(shadow, gp_stack_top(shadow->stack)->entry, sp);
    return false;
}

void gp_shadow_arrive(struct gp_shadow *shadow, struct gp_point *point, uint64_t sp)
{
    const struct gp_transfer *transfer = gp_shadow_transfer(shadow);
    gp_shadow_set_transfer(shadow, &gp_no_transfer);
    if (!transfer->is_plain && transfer->replaces_sp)
        follow_replaced_sp(shadow, transfer->replaced_at, sp);
    if (!transfer->is_plain && transfer->link)
        shadow->thread->link = transfer->link;
    /* A block that starts inside an IT block does not show its branch's condition. */
    if (!transfer->kind ||
        (point->pc == transfer->next && (transfer->conditional || !point->is_entry)))
        return;

    if (shadow->machine->thread->beginning.link && starts_afresh(shadow, transfer, point, sp))
        return;
    if (transfer->kind == GP_TRANSFER_DIRECT_JUMP)
        gp_shadow_jump(shadow, transfer, point, sp);
    else if (transfer->kind == GP_TRANSFER_CALL || shadow->thread->link == transfer->next)
        gp_shadow_call(shadow, transfer, point, sp);
    else
        gp_shadow_return(shadow, transfer, point, sp);
}

/* The branch waits for one block more. */
[[gnu::noinline]] static void pass_slot(struct gp_shadow *shadow, const struct gp_note *slot)
{
    gp_shadow_hold_transfer(shadow);
    struct gp_transfer *held = &shadow->thread->held;
    held->awaits_slot = false;
    if (slot->transfer.replaces_sp) {
        held->replaces_sp = true;
        held->replaced_at = slot->transfer.replaced_at;
    }
}

[[gnu::flatten]] struct gp_note *gp_shadow_eventful_block(struct gp_shadow *shadow,
                                                          struct gp_block *block, uint64_t sp)
{
    shadow->counted_ahead = block->count;
    if (!block->note && !(block->note = gp_atlas_note(&shadow->atlas, block))) {
        gp_shadow_out_of_memory(shadow);
        return nullptr;
    }
    struct gp_note *note = block->note;
    if (!shadow->thread && !gp_shadow_take_up_thread(shadow, note->point, sp))
        return nullptr;

    const struct gp_transfer *transfer = gp_shadow_transfer(shadow);
    if (transfer->awaits_slot && block->pc + block->size == transfer->next) {
        pass_slot(shadow, note);
    } else {
        gp_shadow_arrive(shadow, note->point, sp);
        gp_shadow_set_transfer(shadow, &note->transfer);
    }
    if (transfer->kind == GP_TRANSFER_CALL && note->point->is_entry) {
        note->starts_function = true;
        block->key = 0;
    }
    if (sp - note->dip < shadow->stack->lowest && note->dip && shadow->watches_sp)
        gp_shadow_lower(shadow, note->dip_at, sp - note->dip);
    return note;
}

void gp_shadow_block(void *context, struct gp_block *block)
{
    if (!gp_shadow_ordinary_block(context, block->note))
        gp_shadow_eventful_block(context, block, gp_shadow_find_sp(context, block->pc));
}

void gp_shadow_quiet_block(void *context, struct gp_block *block, uint64_t sp)
{
    if (!gp_shadow_ordinary_block(context, block->note))
        gp_shadow_eventful_block(context, block, sp);
}
