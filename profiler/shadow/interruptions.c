/* Control that moves without an instruction: signals, and calls between the host and the guest. */
#include "profiler/shadow/stacks.h"

#include "arch/call_abi.h"

struct gp_point *gp_shadow_settle(struct gp_shadow *shadow, uint64_t pc, uint64_t sp)
{
    struct gp_point *point = gp_atlas_point(&shadow->atlas, pc);
    shadow->counted_ahead = 0;
    if (!point)
        gp_shadow_out_of_memory(shadow);
    if (!point || (!shadow->thread && !gp_shadow_take_up_thread(shadow, point, sp)))
        return nullptr;
    gp_shadow_arrive(shadow, point, sp);
    return point;
}

/* A handler gets two activations: its trampoline's, which returns to the interrupted instruction,
 * and its own. */
void gp_shadow_interrupted(void *context, const struct gp_cpu *before, uint64_t trampoline)
{
    struct gp_shadow *shadow = context;
    uint64_t old_sp = before->reg[shadow->machine->arch->sp];
    struct gp_point *stopped = gp_shadow_settle(shadow, before->pc, old_sp);
    struct gp_point *outer = gp_atlas_point(&shadow->atlas, trampoline);
    struct gp_point *handler =
        gp_atlas_point(&shadow->atlas, gp_engine_pc(shadow->machine->engine));
    if (!stopped || !outer || !handler) {
        gp_shadow_out_of_memory(shadow);
        return;
    }
    struct gp_activation activation = {.caller = {before->pc, old_sp, GP_FRAME_INTERRUPTED},
                                       .call = before->pc,
                                       .call_function = stopped->function,
                                       .entry = outer,
                                       .is_trampoline = true};
    gp_shadow_push(shadow, &activation, GP_ENTERED_BY_SIGNAL);
    activation = (struct gp_activation){
        .caller = {trampoline, gp_shadow_read_sp(shadow) + shadow->push_size, GP_FRAME_TRAMPOLINE},
        .call = trampoline,
        .call_function = outer->function,
        .entry = handler};
    gp_shadow_push(shadow, &activation, GP_ENTERED_BY_SIGNAL);
}

void gp_shadow_resumed(void *context)
{
    struct gp_shadow *shadow = context;
    uint64_t pc = gp_engine_pc(shadow->machine->engine), sp = gp_shadow_read_sp(shadow);
    if (shadow->thread)
        gp_shadow_set_transfer(shadow, &gp_no_transfer);
    struct gp_point *point = gp_shadow_settle(shadow, pc, sp);
    if (!point)
        return;
    const struct gp_stack *stack = shadow->stack;
    for (size_t i = stack->frames.count - 1; i > 0; i--) {
        const struct gp_frame *caller = &stack->frames.items[i].caller;
        if (caller->kind == GP_FRAME_INTERRUPTED && caller->sp == sp) {
            gp_shadow_unwind(shadow, i, GP_LEFT_BY_RETURN);
            return;
        }
    }
    /* The handler has changed its context, or this is a setcontext. */
    shadow->thread->sp_replaced = true;
    gp_shadow_return(shadow, &(struct gp_transfer){.kind = GP_TRANSFER_RETURN}, point, sp);
}

/* A host function calls back on top of the guest's stack. Any other call starts a stack. */
void gp_shadow_host_called(void *context, const struct gp_cpu *before, bool from_host_function)
{
    struct gp_shadow *shadow = context;
    const gp_machine *machine = shadow->machine;
    uint64_t sp = gp_shadow_read_sp(shadow);
    struct gp_shadow_host_call call = {};
    struct gp_activation activation = {
        .caller = {before->pc, sp + gp_call_push_size(machine->arch), GP_FRAME_INTERRUPTED},
        .call = before->pc};
    if (from_host_function || gp_shadow_has_begun(shadow)) {
        const struct gp_point *stopped =
            gp_shadow_settle(shadow, before->pc, before->reg[machine->arch->sp]);
        if (!stopped)
            return;
        activation.call_function = stopped->function;
        call.kept = shadow->stack->frames.count;
    }
    if (call.kept && !from_host_function) {
        call = (struct gp_shadow_host_call){.outer_stack = shadow->stack};
        shadow->thread->stack = nullptr;
        gp_shadow_put_thread_away(shadow);
    }

    activation.entry = gp_shadow_settle(shadow, gp_engine_pc(machine->engine), sp);
    if (!activation.entry || !gp_array_push(&shadow->thread->host_calls, call)) {
        gp_stack_free(call.outer_stack);
        gp_shadow_out_of_memory(shadow);
    } else if (call.kept) {
        gp_shadow_push(shadow, &activation, GP_ENTERED_BY_CALL);
    }
}

void gp_shadow_host_call_ending(void *context, bool returned)
{
    struct gp_shadow *shadow = context;
    shadow->counted_ahead = 0;
    if (!gp_shadow_has_begun(shadow) ||
        (!shadow->thread && !gp_shadow_take_up_thread(shadow, nullptr, 0)))
        return;
    struct gp_shadow_thread *thread = shadow->thread;
    struct gp_shadow_host_call call = {}; /* as for one from before the shadow stack began */
    if (thread->host_calls.count)
        call = thread->host_calls.items[--thread->host_calls.count];
    gp_shadow_set_transfer(shadow, &gp_no_transfer);
    gp_shadow_unwind(shadow, call.kept + 1, GP_LEFT_BY_UNWINDING);
    gp_shadow_unwind(shadow, call.kept, returned ? GP_LEFT_BY_RETURN : GP_LEFT_BY_UNWINDING);
    thread->sp_replaced = false;
    thread->low_sp = 0;
    if (!call.kept) {
        gp_stack_free(thread->stack);
        thread->stack = call.outer_stack;
        gp_shadow_put_thread_away(shadow);
    }
}

void gp_shadow_host_function_returned(void *context, uint64_t function)
{
    struct gp_shadow *shadow = context;
    uint64_t sp = gp_shadow_read_sp(shadow);
    struct gp_point *caller = gp_atlas_point(&shadow->atlas, gp_engine_pc(shadow->machine->engine));
    if (caller && gp_shadow_settle(shadow, function, sp - gp_call_push_size(shadow->machine->arch)))
        gp_shadow_return(shadow, &(struct gp_transfer){.kind = GP_TRANSFER_RETURN}, caller, sp);
    else
        gp_shadow_out_of_memory(shadow);
}
