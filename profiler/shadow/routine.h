/* Nearly every transfer is a call, a return or a tail call that raises no doubt. These tell such
 * from the rest in a few instructions, for a lone listener that will do its own part. Whatever they
 * turn down goes to gp_shadow_arrive(), which would do the same with what they accept. */
#pragma once

#include "profiler/shadow/shadow.h"

#include <stdckdint.h>

/* Once gp_shadow_arrive() has been called, routine transfers can follow if sp stays above this. */
static inline uint64_t gp_routine_floor(const struct gp_shadow *shadow)
{
    const struct gp_shadow_thread *thread = shadow->thread;
    bool has_doubt = thread->sp_replaced || thread->low_sp || thread->thread->beginning.link ||
                     shadow->stack->frames.count == 1;
    return has_doubt ? UINT64_MAX : shadow->stack->lowest - 1;
}

/* In each of these, control has come to the note's block. */
static inline bool gp_is_above_floor(uint64_t floor, const struct gp_note *note, uint64_t sp)
{
    uint64_t low;
    return !ckd_sub(&low, sp, note->dip) && low > floor;
}

/* Only for a call that has made an activation of this target before. */
static inline bool gp_is_routine_call(const struct gp_shadow *shadow, const struct gp_note *note,
                                      uint64_t sp)
{
    const struct gp_stack *stack = shadow->stack;
    return note->starts_function && sp + shadow->push_size != gp_stack_top(stack)->caller.sp &&
           stack->frames.count < stack->frames.capacity;
}

/* The caller fills in what is for exact counting. */
static inline struct gp_activation *gp_shadow_take_call(struct gp_shadow *shadow,
                                                        const struct gp_transfer *transfer,
                                                        struct gp_point *target, uint64_t sp)
{
    struct gp_activation *top = &shadow->stack->frames.items[shadow->stack->frames.count++];
    top->caller.pc = transfer->next;
    top->caller.sp = sp + shadow->push_size;
    top->caller.kind = GP_FRAME_CALLER;
    top->call = transfer->source;
    top->call_function = transfer->function;
    top->entry = target;
    top->is_trampoline = top->is_rewritten = top->starts_region = top->is_counted = false;
    top->probes = 0;
    return top;
}

static inline bool gp_returns_to_caller(const struct gp_stack *stack,
                                        const struct gp_transfer *transfer, uint64_t pc,
                                        uint64_t sp)
{
    const struct gp_activation *top = gp_stack_top(stack);
    return top->caller.pc == pc && top->caller.sp + transfer->popped == sp;
}

/* The first frame is left to gp_shadow_arrive() by way of the floor, so this stops short of it. */
static inline bool gp_is_routine_return(const struct gp_shadow *shadow,
                                        const struct gp_transfer *transfer, uint64_t pc,
                                        uint64_t sp)
{
    return shadow->stack->frames.count > 2 && shadow->thread->link != transfer->next &&
           gp_returns_to_caller(shadow->stack, transfer, pc, sp);
}

/* Before the activation is popped. */
static inline void gp_learn_frame_size(const struct gp_stack *stack, struct gp_point *target,
                                       uint64_t sp)
{
    target->frame_size = gp_stack_top(stack)[-1].caller.sp - sp;
}

static inline bool gp_is_routine_tail_call(const struct gp_shadow *shadow,
                                           const struct gp_transfer *transfer,
                                           const struct gp_note *note, uint64_t sp)
{
    const struct gp_activation *top = gp_stack_top(shadow->stack);
    uint64_t pc = note->point->pc;
    return note->starts_function && transfer->is_plain && pc != transfer->next &&
           sp + shadow->push_size == top->caller.sp && top->entry != note->point &&
           top->caller.pc != pc && !top->is_rewritten && !top->is_trampoline &&
           shadow->thread->link != transfer->next;
}

/* A branch that was not taken, or a direct jump within a function. */
static inline bool gp_changes_no_frame(const struct gp_transfer *transfer,
                                       const struct gp_note *note)
{
    return transfer->is_plain && !note->point->is_entry &&
           (!transfer->eventful || note->point->pc == transfer->next);
}
