#include "profiler/simulator.h"

#include "arch/frame_abi.h"

gp_vm_state gp_simulator_state(const gp_machine *machine)
{
    return machine->in_system_call ? GP_STATE_EXTERNAL : machine->thread->state;
}

uint64_t gp_simulator_pc(gp_machine *machine)
{
    return gp_engine_pc(machine->engine);
}

bool gp_stack_walk_begin(struct gp_stack_walk *stack, gp_machine *machine, gp_walker_choice choice)
{
    struct gp_walker *walker = gp_machine_walker(machine);
    struct gp_walk_request request = gp_machine_walk_request(machine, gp_simulator_pc(machine));
    if (!walker || !request.sp)
        return false;
    request.choice = choice;
    gp_walk_begin(&stack->walk, walker, &request);
    return true;
}
