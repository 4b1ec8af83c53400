/* The simulator helper: the one way from a sampler to a guest's registers and stack. Callers hold
 * the guest still. Its public calls are in guestprof.h. */
#pragma once

#include "emu/machine.h"
#include "profiler/walk/walker.h"

/* What the current thread is busy with. */
gp_vm_state gp_simulator_state(const gp_machine *machine);
/* A guest that is collecting garbage may have its frames and code half moved. */
static inline bool gp_simulator_has_stack(const gp_machine *machine)
{
    return machine->thread->state != GP_STATE_GC;
}

/* The instruction that the current thread runs next, or the start of the block that it is in. */
uint64_t gp_simulator_pc(gp_machine *machine);

/* As gp_walk_begin() and gp_walk_next(), for the current thread. Beginning is false if the thread
 * has no stack pointer yet, or memory is short. */
struct gp_stack_walk {
    struct gp_walk walk;
};
bool gp_stack_walk_begin(struct gp_stack_walk *stack, gp_machine *machine, gp_walker_choice choice);
static inline bool gp_stack_walk_next(struct gp_stack_walk *stack)
{
    return gp_walk_next(&stack->walk);
}
