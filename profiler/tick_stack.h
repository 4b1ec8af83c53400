/* The stack at each tick. Of a deep one, only the part that has changed since the last tick is
 * walked: comparing a stretch of stack with a copy is many times quicker. */
#pragma once

#include "base/array.h"
#include "profiler/simulator.h"

/* Zero is an empty stack. */
struct gp_tick_stack {
    GP_ARRAY(uint64_t) addresses; /* outermost first; see gp_frame_address() */
    bool truncated;

    GP_ARRAY(uint64_t) inner;                  /* just walked, innermost first */
    GP_ARRAY(struct gp_stretch) stretches;     /* outermost first */
    GP_ARRAY(struct gp_stretch) new_stretches; /* in `inner`, innermost first */
};

/* False if the thread has no stack yet, or memory is short. */
bool gp_tick_stack_take(struct gp_tick_stack *stack, gp_machine *machine, gp_walker_choice choice);
/* Call when code changes, since the same bytes of stack may then mean other frames. */
void gp_tick_stack_forget(struct gp_tick_stack *stack);
void gp_tick_stack_free(struct gp_tick_stack *stack);
