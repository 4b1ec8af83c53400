/* The simulator helper: the one way from a sampler to a guest's registers and stack, on our own
 * engine or an attached one. Callers hold the guest still. Its public calls are in guestprof.h. */
#pragma once

#include "emu/calls.h"
#include "profiler/walk/walker.h"

/* All about a sample of the current thread but its frames. */
gp_stack_sample gp_simulator_sample(gp_machine *machine);

/* A guest that is collecting garbage may have its frames and code half moved. */
static inline bool gp_simulator_has_stack(const gp_machine *machine)
{
    return machine->thread->state != GP_STATE_GC;
}

/* The instruction that the current thread runs next, or the start of the block that it is in. */
uint64_t gp_simulator_pc(gp_machine *machine);
/* NULL if memory is short. */
struct gp_walker *gp_simulator_walker(gp_machine *machine);

/* A gp_walk of the current thread that goes on through host functions that have called back. */
struct gp_stack_walk {
    struct gp_walk walk;
    gp_machine *machine;
    bool in_host_function;            /* the current frame is one */
    const struct gp_host_call *calls; /* that it has not passed yet */
};

/* False if the thread has no stack pointer yet, or memory is short. */
bool gp_stack_walk_begin(struct gp_stack_walk *stack, gp_machine *machine, gp_walker_choice choice);
bool gp_stack_walk_with_host(struct gp_stack_walk *stack);

static inline bool gp_stack_walk_next(struct gp_stack_walk *stack)
{
    return stack->in_host_function || stack->calls ? gp_stack_walk_with_host(stack)
                                                   : gp_walk_next(&stack->walk);
}
