/* Transfers that are neither calls nor returns: longjmp, exceptions, and switches of stack. */
#include "emu/code_events.h"
#include "profiler/shadow/stacks.h"

#include <sys/param.h>

enum {
    /* A landing pad starts with the sp of the call that threw, less that call's arguments. Any
     * coroutine's stack that lies within a frame is larger. */
    MOST_ARGUMENT_BYTES = 1024,
    LARGEST_UNNAMED_FRAME = 1 << 20,
};

struct landing {
    const struct gp_transfer *transfer;
    struct gp_point *target;
    uint64_t sp;
};

/* ---- Which activation control is in. Each gives how many remain, or 0 if it cannot tell. ---- */

/* A return to some caller, or to where a call has returned before, as setjmp's did. */
static size_t find_by_return(const struct gp_stack *stack, const struct landing *landing)
{
    const struct gp_point *target = landing->target;
    for (size_t i = stack->frames.count; i-- > 0;) {
        const struct gp_frame *caller = &stack->frames.items[i].caller;
        if (i && caller->pc == target->pc && caller->sp == landing->sp)
            return i;
        if (target->frame_size && caller->sp == landing->sp + target->frame_size)
            return i + 1;
    }
    return 0;
}

static bool lands_in_caller(const struct gp_activation *activation, const struct landing *landing)
{
    const struct gp_function *function = landing->target->function;
    return function->symbol && function == activation->call_function;
}

/* A landing pad or a non-local goto: sp is back in the frame of a caller. */
static size_t find_by_sp(const struct gp_shadow *shadow, const struct landing *landing)
{
    const struct gp_stack *stack = shadow->stack;
    size_t found = 0;
    if (gp_is_named_entry(landing->target))
        return 0; /* a coroutine, whose stack is at the very top of a frame */
    for (size_t i = stack->frames.count - 1; i > 0; i--) {
        const struct gp_activation *activation = &stack->frames.items[i];
        if (activation->caller.sp > landing->sp && found)
            break;
        if (activation->caller.sp <= landing->sp &&
            (landing->sp - activation->caller.sp < MOST_ARGUMENT_BYTES ||
             lands_in_caller(activation, landing)))
            found = i;
    }
    /* With a link register, a function that has no frame runs with its caller's sp. */
    const struct gp_activation *top = gp_stack_top(stack);
    if (found && !shadow->push_size && top->caller.sp == landing->sp &&
        landing->transfer->kind != GP_TRANSFER_RETURN &&
        (!lands_in_caller(top, landing) || top->call_function == landing->transfer->function))
        return 0;
    return found;
}

/* ---- Other stacks --------------------------------------------------------------------------- */

void gp_stack_free(void *stack)
{
    if (stack)
        gp_array_free(&((struct gp_stack *)stack)->frames);
    free(stack);
}

static void suspend(struct gp_shadow *shadow, struct gp_stack *stack)
{
    uint64_t sp = MIN(gp_stack_top(stack)->caller.sp, UINT64_MAX - 1);
    /* One in the same place is a finished coroutine, whose memory has been used again. */
    struct gp_stack *dead = gp_ranges_find(&shadow->suspended, sp);
    if (dead)
        gp_ranges_remove(&shadow->suspended, dead);
    gp_stack_free(dead);
    stack->place = (struct gp_range){.start = sp, .end = sp + 1};
    gp_ranges_add(&shadow->suspended, stack);
    shadow->deepest_suspended = MAX(shadow->deepest_suspended, stack->base - MIN(sp, stack->base));
}

static void switch_to(struct gp_shadow *shadow, struct gp_stack *stack)
{
    if (shadow->stack)
        suspend(shadow, shadow->stack);
    shadow->stack = shadow->thread->stack = stack;
    shadow->thread->low_sp = 0;
    GP_SHADOW_NOTIFY(shadow, switched);
}

/* A return from the call that suspended the stack, a longjmp into it, or a jump to a label in the
 * function that made the switch. */
static bool resume(struct gp_shadow *shadow, struct gp_stack *stack, const struct landing *landing)
{
    const struct gp_activation *top = gp_stack_top(stack);
    size_t count = stack->frames.count, kept = find_by_return(stack, landing);
    bool returns = kept && kept + 1 == count;
    if (!kept && landing->target->function == top->entry->function)
        kept = count;
    else if (!kept && landing->target->function == top->call_function)
        kept = count - 1;
    if (!kept)
        return false;
    gp_ranges_remove(&shadow->suspended, stack);
    switch_to(shadow, stack);
    gp_shadow_unwind(shadow, kept, returns ? GP_LEFT_BY_RETURN : GP_LEFT_BY_UNWINDING);
    return true;
}

/* The usual switch comes back with the sp of the last call. */
static bool resume_by_sp(struct gp_shadow *shadow, const struct landing *landing)
{
    struct gp_stack *stack = gp_ranges_find(&shadow->suspended, landing->sp);
    return stack && resume(shadow, stack, landing);
}

static bool resume_by_search(struct gp_shadow *shadow, const struct landing *landing)
{
    if (gp_is_named_entry(landing->target))
        return false; /* a new coroutine */
    uint64_t lowest = landing->sp - MIN(shadow->deepest_suspended, landing->sp);
    for (struct gp_stack *stack = gp_ranges_from(&shadow->suspended, lowest);
         stack && stack->place.start <= landing->sp + MOST_ARGUMENT_BYTES;
         stack = gp_ranges_next(stack))
        if (landing->sp <= stack->base && resume(shadow, stack, landing))
            return true;
    return false;
}

/* The return address that makecontext has planted for a coroutine, or 0. */
static uint64_t planted_return(const struct gp_shadow *shadow, uint64_t pc, uint64_t sp)
{
    const gp_machine *machine = shadow->machine;
    uint64_t address = 0;
    if (shadow->push_size)
        gp_memory_get(machine->memory, sp, shadow->push_size, &address);
    else
        address = gp_engine_register(machine->engine, machine->arch->lr);
    uint64_t location = gp_code_location(machine->arch, address);
    return address != pc && gp_memory_at(machine->memory, location, 1, GP_EXECUTE) ? address : 0;
}

void gp_shadow_start_stack(struct gp_shadow *shadow, struct gp_point *entry, uint64_t sp)
{
    uint64_t returns_to = shadow->stack ? planted_return(shadow, entry->pc, sp) : 0;
    struct gp_point *root = returns_to ? gp_atlas_point(&shadow->atlas, returns_to) : entry;
    struct gp_stack *stack = calloc(1, sizeof *stack);
    if (!root || !stack || !gp_array_reserve(&stack->frames, 2)) {
        gp_stack_free(stack);
        gp_shadow_out_of_memory(shadow);
        return;
    }
    stack->number = ++shadow->stack_count;
    stack->base = stack->lowest = sp;
    switch_to(shadow, stack);

    struct gp_activation activation = {
        .caller.sp = sp + shadow->push_size, .entry = root, .is_trampoline = returns_to};
    gp_shadow_push(shadow, &activation, GP_ENTERED_AT_START);
    if (returns_to) {
        activation.caller.pc = activation.call = returns_to;
        activation.caller.kind = GP_FRAME_TRAMPOLINE;
        activation.call_function = root->function;
        activation.entry = entry;
        activation.is_trampoline = false;
        gp_shadow_push(shadow, &activation, GP_ENTERED_AT_START);
    }
}

/* ---- Runtimes, whose code pushes and pops arguments on its way from function to function ---- */

static bool comes_from_generated_code(const struct gp_shadow *shadow, const struct landing *landing)
{
    const struct gp_code *code =
        gp_machine_code_at(shadow->machine, landing->transfer->source).code;
    return code && (code->origin == GP_ORIGIN_GENERATED || !code->file);
}

static bool starts_generated_function(const struct gp_shadow *shadow, uint64_t pc)
{
    struct gp_code_point point = gp_machine_code_at(shadow->machine, pc);
    return point.code && point.code->origin == GP_ORIGIN_GENERATED &&
           point.offset == point.code->mode;
}

/* V8 names its code, but for the trampolines to its builtins that come from its snapshot. */
static bool jumps_to_unnamed_stub(const struct gp_shadow *shadow, const struct landing *landing)
{
    const struct gp_code *from =
        gp_machine_code_at(shadow->machine, landing->transfer->source).code;
    const struct gp_code *to = gp_machine_code_at(shadow->machine, landing->target->pc).code;
    return landing->transfer->kind != GP_TRANSFER_RETURN && from->origin == GP_ORIGIN_GENERATED &&
           to && to->origin == GP_ORIGIN_MAPPING && !to->file;
}

/* A stub that goes on in the middle of other code has handed a caller's frame to it: on-stack
 * replacement, deoptimisation or a catch. */
static bool replace_caller(struct gp_shadow *shadow, const struct landing *landing)
{
    const struct gp_code *to = gp_machine_code_at(shadow->machine, landing->target->pc).code;
    if (!to || to->origin != GP_ORIGIN_GENERATED ||
        to == gp_machine_code_at(shadow->machine, landing->transfer->source).code)
        return false;
    size_t depth = gp_stack_depth_of(shadow->stack, landing->sp);
    gp_shadow_unwind(shadow, shadow->stack->frames.count - (depth ? depth : 1),
                     GP_LEFT_BY_UNWINDING);
    return true;
}

static void adopt_planted_return(struct gp_shadow *shadow, const struct landing *landing)
{
    struct gp_activation *top = gp_stack_top(shadow->stack);
    uint64_t planted = planted_return(shadow, landing->target->pc, landing->sp);
    top->is_rewritten = false;
    if (planted)
        top->caller = (struct gp_frame){planted, landing->sp + shadow->push_size, GP_FRAME_CALLER};
}

/* A return or a tail call may have sp anywhere in the caller's frame, or below it. A deoptimiser
 * or a throw that goes on in a fresh function leaves that one to say where it returns to. */
static bool follow_runtime(struct gp_shadow *shadow, const struct landing *landing)
{
    const struct gp_stack *stack = shadow->stack;
    struct gp_activation *top = gp_stack_top(stack);
    if (stack->frames.count == 1 || !comes_from_generated_code(shadow, landing) ||
        landing->sp + LARGEST_UNNAMED_FRAME < top->caller.sp)
        return false;
    bool is_within_caller = landing->sp + shadow->push_size < top[-1].caller.sp;
    if (is_within_caller && top->caller.pc == landing->target->pc) {
        gp_shadow_unwind(shadow, stack->frames.count - 1, GP_LEFT_BY_RETURN);
        return true;
    }
    if (!starts_generated_function(shadow, landing->target->pc) &&
        !(is_within_caller && jumps_to_unnamed_stub(shadow, landing)))
        return top->caller.pc != landing->target->pc && replace_caller(shadow, landing);
    if (!is_within_caller) {
        size_t kept = stack->frames.count - gp_stack_depth_of(stack, landing->sp);
        if (kept == 1)
            return false;
        gp_shadow_unwind(shadow, kept + 1, GP_LEFT_BY_UNWINDING);
        top = gp_stack_top(stack);
    }
    if (!is_within_caller || landing->transfer->kind == GP_TRANSFER_RETURN)
        top->is_rewritten = true;
    else if (top->is_rewritten)
        adopt_planted_return(shadow, landing);
    gp_shadow_tail_call(shadow, landing->target, top->caller.sp - shadow->push_size);
    return true;
}

/* After sp has been replaced: a coroutine, rather than a jump table after alloca. */
static bool leaves_function(const struct gp_shadow *shadow, const struct landing *landing)
{
    const struct gp_function *from = landing->transfer->function, *to = landing->target->function;
    bool is_far = gp_stack_top(shadow->stack)->caller.sp - landing->sp > LARGEST_UNNAMED_FRAME;
    if (comes_from_generated_code(shadow, landing))
        return is_far;
    if (from && (from->symbol || to->symbol))
        return from != to;
    return landing->transfer->kind == GP_TRANSFER_RETURN || is_far;
}

/* ---- Deciding, from the surest evidence to the least ---------------------------------------- */

static bool land_elsewhere(struct gp_shadow *shadow, const struct landing *landing)
{
    if (resume_by_sp(shadow, landing))
        return true;
    if (follow_runtime(shadow, landing))
        return false;
    const struct gp_stack *stack = shadow->stack;
    size_t count = stack->frames.count, kept = find_by_return(stack, landing);
    if (kept == count || (!kept && gp_shadow_tail_call(shadow, landing->target, landing->sp)))
        return false;
    if (kept || (kept = find_by_sp(shadow, landing))) {
        shadow->thread->low_sp = 0;
        gp_shadow_unwind(shadow, kept, GP_LEFT_BY_UNWINDING);
        return true;
    }

    bool replaced = shadow->thread->sp_replaced;
    if (replaced && resume_by_search(shadow, landing))
        return true;
    if (count > 1 && gp_stack_top(stack)->caller.pc == landing->target->pc) {
        gp_shadow_unwind(shadow, count - 1, GP_LEFT_BY_RETURN); /* it has changed its caller's sp */
        return false;
    }
    if (!replaced || !leaves_function(shadow, landing))
        return false;
    /* Start-up code sets up a stack and jumps on. */
    if (count == 1 && landing->transfer->kind != GP_TRANSFER_RETURN) {
        shadow->thread->sp_replaced = false;
        gp_shadow_tail_call(shadow, landing->target, landing->sp);
        return false;
    }
    gp_shadow_start_stack(shadow, landing->target, landing->sp);
    return true;
}

void gp_shadow_land(struct gp_shadow *shadow, const struct gp_transfer *transfer,
                    struct gp_point *target, uint64_t sp)
{
    if (land_elsewhere(shadow, &(struct landing){transfer, target, sp}))
        GP_SHADOW_NOTIFY(shadow, landed, target->pc);
}
