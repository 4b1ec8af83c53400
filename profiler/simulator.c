#include "profiler/simulator.h"

#include "arch/call_abi.h"
#include "arch/frame_abi.h"
#include "profiler/attachment.h"

uint64_t gp_simulator_pc(gp_machine *machine)
{
    return machine->attachment ? gp_attachment_pc(machine->attachment)
                               : gp_engine_pc(machine->engine);
}

struct gp_walker *gp_simulator_walker(gp_machine *machine)
{
    return machine->attachment ? gp_attachment_walker(machine->attachment)
                               : gp_machine_walker(machine);
}

static uint64_t read_register(gp_machine *machine, unsigned reg)
{
    if (reg == GP_NO_REGISTER)
        return 0;
    return machine->attachment ? gp_attachment_register(machine->attachment, reg)
                               : gp_engine_register(machine->engine, reg);
}

gp_stack_sample gp_simulator_sample(gp_machine *machine)
{
    const struct gp_thread *thread = machine->thread;
    bool external = machine->in_system_call || thread->in_host_function;
    return (gp_stack_sample){
        .state = external ? GP_STATE_EXTERNAL : thread->state,
        .thread = thread->number,
        .host_function = thread->in_host_function ? gp_simulator_pc(machine) : 0,
    };
}

static bool begin_at(struct gp_stack_walk *stack, gp_machine *machine, uint64_t pc, uint64_t sp,
                     gp_walker_choice choice)
{
    struct gp_walker *walker = gp_simulator_walker(machine);
    if (!walker || !sp)
        return false;
    if (machine->attachment)
        gp_attachment_forget_memory(machine->attachment);
    stack->machine = machine;
    stack->in_host_function = machine->thread->in_host_function;
    stack->calls = machine->host_calls;
    gp_walk_begin(&stack->walk, walker,
                  &(struct gp_walk_request){.arch = machine->arch,
                                            .pc = pc,
                                            .sp = sp,
                                            .entry_pc = machine->thread->entry_pc,
                                            .entry_sp = machine->thread->entry_sp,
                                            .beginning = machine->thread->beginning,
                                            .choice = choice});
    return true;
}

bool gp_stack_walk_begin(struct gp_stack_walk *stack, gp_machine *machine, gp_walker_choice choice)
{
    return begin_at(stack, machine, gp_simulator_pc(machine),
                    read_register(machine, machine->arch->sp), choice);
}

/* There may be no code at its address, but its frame is as the call left it. */
static bool leave_host_function(struct gp_stack_walk *stack)
{
    gp_machine *machine = stack->machine;
    const struct gp_arch *arch = machine->arch;
    struct gp_walk *walk = &stack->walk;
    struct gp_walk_request request = walk->request;
    stack->in_host_function = false;
    bool known = arch->lr == GP_NO_REGISTER
                     ? gp_memory_get(machine->memory, request.sp, arch->word_size, &request.pc)
                     : gp_walk_register(walk, arch->lr, &request.pc);
    if (!known || request.pc == gp_host_return_address(machine)) {
        walk->end = known ? GP_WALK_ROOT : GP_WALK_UNREADABLE;
        return false;
    }
    request.sp += gp_call_push_size(arch);
    request.after_call = true;
    gp_walk_begin(walk, walk->walker, &request);
    return true;
}

bool gp_stack_walk_with_host(struct gp_stack_walk *stack)
{
    if (stack->in_host_function ? leave_host_function(stack) : gp_walk_next(&stack->walk))
        return true;
    const struct gp_host_call *call = stack->calls;
    while (call && call->thread != stack->machine->thread)
        call = call->outer;
    if (stack->walk.end != GP_WALK_ROOT || !call || !call->thread_before.in_host_function)
        return false;
    stack->in_host_function = true;
    stack->calls = call->outer;
    struct gp_walk_request request = stack->walk.request;
    request.saved = &call->cpu_before;
    request.after_call = false;
    request.pc = call->cpu_before.pc;
    request.sp = call->cpu_before.reg[request.arch->sp];
    request.entry_pc = call->thread_before.entry_pc;
    request.entry_sp = call->thread_before.entry_sp;
    request.beginning = call->thread_before.beginning;
    gp_walk_begin(&stack->walk, stack->walk.walker, &request);
    return true;
}

static unsigned frame_pointer(const struct gp_arch *arch, uint64_t pc)
{
    const struct gp_frame_abi *abi = arch->frame_abi;
    for (unsigned i = 0; i < abi->record_count; i++)
        if (abi->records[i].mode == (pc & arch->mode_mask))
            return abi->records[i].fp;
    return GP_NO_REGISTER;
}

bool gp_machine_register_state(gp_machine *machine, gp_register_state *state)
{
    bool paused = gp_machine_pause(machine), active = machine->running && machine->thread;
    *state = (gp_register_state){};
    if (active) {
        const struct gp_arch *arch = machine->arch;
        state->pc = gp_simulator_pc(machine);
        state->sp = read_register(machine, arch->sp);
        state->fp = read_register(machine, frame_pointer(arch, state->pc));
        state->lr = read_register(machine, arch->lr);
    }
    gp_machine_resume(machine, paused);
    return active;
}

static void fill_frames(gp_machine *machine, const gp_register_state *state, uint64_t *frames,
                        size_t limit, gp_stack_sample *sample)
{
    struct gp_stack_walk stack;
    bool more = begin_at(&stack, machine, state->pc, state->sp, GP_WALKER_AUTO);
    sample->truncated = !more;
    for (; more && sample->frame_count < limit; more = gp_stack_walk_next(&stack))
        frames[sample->frame_count++] = stack.walk.frame.pc;
    sample->truncated = sample->truncated || more || stack.walk.end != GP_WALK_ROOT;
}

gp_stack_sample gp_machine_sample_stack(gp_machine *machine, const gp_register_state *state,
                                        uint64_t *frames, size_t limit)
{
    bool paused = gp_machine_pause(machine);
    gp_stack_sample sample = {.state = GP_STATE_IDLE};
    gp_register_state now;
    if (gp_machine_register_state(machine, &now)) {
        sample = gp_simulator_sample(machine);
        if (gp_simulator_has_stack(machine))
            fill_frames(machine, state ? state : &now, frames, limit, &sample);
    }
    gp_machine_resume(machine, paused);
    return sample;
}
