/* Entry and exit hooks. */
#include "profiler/trace/hooks.h"

#include "base/error.h"

struct gp_hook {
    struct gp_shadow *shadow;
    gp_hook_options options;
    struct gp_shadow_listener listener;
};

gp_call gp_describe_call(const struct gp_shadow *shadow, uint64_t function)
{
    const struct gp_frame *caller = &gp_stack_top(shadow->stack)->caller;
    size_t depth = shadow->stack->frames.count - 1;
    return (gp_call){
        .function = function,
        .return_address = caller->pc,
        .return_slot = depth && shadow->push_size ? caller->sp - shadow->push_size : 0,
        .return_register = depth && !shadow->push_size ? shadow->machine->arch->lr : -1,
        .sp = caller->sp,
        .instructions = gp_shadow_now(shadow),
        .thread = shadow->machine->thread->number,
        .stack = shadow->stack->number,
        .depth = depth,
    };
}

static void report_exit(const gp_hook *hook, const struct gp_point *entry, gp_exit_kind how)
{
    gp_call call = gp_describe_call(hook->shadow, entry->pc);
    hook->options.on_exit(hook->options.context, &call, how);
}

static void entered(void *context, struct gp_activation *top, gp_entry_kind how,
                    const struct gp_point *replaced)
{
    const gp_hook *hook = context;
    if (replaced && hook->options.on_exit)
        report_exit(hook, replaced, GP_LEFT_BY_TAIL_CALL);
    if (!top->is_trampoline && hook->options.on_entry) {
        gp_call call = gp_describe_call(hook->shadow, top->entry->pc);
        hook->options.on_entry(hook->options.context, &call, how);
    }
}

static void leaving(void *context, struct gp_activation *top, gp_exit_kind how)
{
    const gp_hook *hook = context;
    if (!top->is_trampoline && hook->options.on_exit)
        report_exit(hook, top->entry, how);
}

gp_hook *gp_hook_create(gp_machine *machine, const gp_hook_options *options, gp_error *error)
{
    struct gp_shadow *shadow = gp_machine_shadow(machine, error);
    if (!shadow)
        return nullptr;
    gp_hook *hook = malloc(sizeof *hook);
    if (!hook) {
        gp_out_of_memory(error);
        return nullptr;
    }
    *hook = (gp_hook){shadow, *options, {.context = hook, .entered = entered, .leaving = leaving}};
    gp_shadow_listen(shadow, &hook->listener);
    return hook;
}

void gp_hook_destroy(gp_hook *hook)
{
    if (hook)
        gp_shadow_unlisten(hook->shadow, &hook->listener);
    free(hook);
}
