/* Within the shadow stack: the changes that a stack undergoes. */
#pragma once

#include "profiler/shadow/shadow.h"

extern const struct gp_transfer gp_no_transfer;

static inline uint64_t gp_shadow_read_sp(const struct gp_shadow *shadow)
{
    return gp_engine_register(shadow->machine->engine, shadow->machine->arch->sp);
}

/* Copies the transfer under way to its thread, out of a note that may go. */
static inline void gp_shadow_hold_transfer(struct gp_shadow *shadow)
{
    shadow->thread->held = *gp_shadow_transfer(shadow);
    shadow->thread->held.block = nullptr;
    gp_shadow_set_transfer(shadow, &shadow->thread->held);
}

/* Makes the machine's thread the current one. If it is new, it starts at `point`. */
bool gp_shadow_take_up_thread(struct gp_shadow *shadow, struct gp_point *point, uint64_t sp);
void gp_shadow_put_thread_away(struct gp_shadow *shadow);
/* Whether the machine's thread has a stack yet. */
bool gp_shadow_has_begun(struct gp_shadow *shadow);
/* Brings the stack up to date between blocks. Returns the point at pc; NULL if memory is short. */
struct gp_point *gp_shadow_settle(struct gp_shadow *shadow, uint64_t pc, uint64_t sp);
/* Carries out the transfer that was under way, now that control is at `point`. */
void gp_shadow_arrive(struct gp_shadow *shadow, struct gp_point *point, uint64_t sp);

/* Pushes an activation whose caller, call and entry are set. */
void gp_shadow_push(struct gp_shadow *shadow, const struct gp_activation *activation,
                    gp_entry_kind how);
/* Leaves every activation but the first `kept`. */
void gp_shadow_unwind(struct gp_shadow *shadow, size_t kept, gp_exit_kind how);
/* Enters `target` in place of the top's function, if that is a tail call; else false. */
bool gp_shadow_tail_call(struct gp_shadow *shadow, struct gp_point *target, uint64_t sp);

/* Gives the current thread a new stack, on which `entry` runs. */
void gp_shadow_start_stack(struct gp_shadow *shadow, struct gp_point *entry, uint64_t sp);
void gp_stack_free(void *stack);

/* Works out where a return or an indirect jump has gone, when that is not plain. */
void gp_shadow_land(struct gp_shadow *shadow, const struct gp_transfer *transfer,
                    struct gp_point *target, uint64_t sp);

/* Reports the thread's low_sp, now that it is known to be on the current stack. */
void gp_shadow_confirm_low(struct gp_shadow *shadow);

/* For gp_observer. */
void gp_shadow_interrupted(void *context, const struct gp_cpu *before, uint64_t trampoline);
void gp_shadow_resumed(void *context);
void gp_shadow_host_called(void *context, const struct gp_cpu *before, bool from_host_function);
void gp_shadow_host_call_ending(void *context, bool returned);
void gp_shadow_host_function_returned(void *context, uint64_t function);
