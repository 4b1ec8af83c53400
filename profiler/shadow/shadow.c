/* Turns an observer's events into calls, returns and jumps. */
#include "profiler/shadow/stacks.h"

#include "arch/call_abi.h"
#include "base/error.h"

/* Makes the next block look for its thread and stack. */
static const struct gp_transfer unknown_thread = {.eventful = true};

void gp_shadow_out_of_memory(struct gp_shadow *shadow)
{
    gp_set_error(&shadow->machine->failure, GP_ERROR_MEMORY, "out of memory");
    gp_machine_stop(shadow->machine);
}

/* ---- Threads -------------------------------------------------------------------------------- */

static struct gp_shadow_thread *find_thread(struct gp_shadow *shadow, const struct gp_thread *key)
{
    return gp_table_find(&shadow->threads, &key, sizeof(const void *));
}

static struct gp_shadow_thread *add_thread(struct gp_shadow *shadow, const struct gp_thread *key)
{
    struct gp_shadow_thread *thread = calloc(1, sizeof *thread);
    if (thread)
        thread->thread = key;
    if (thread && gp_table_add(&shadow->threads, thread, &thread->thread, sizeof(const void *)))
        return thread;
    free(thread);
    gp_shadow_out_of_memory(shadow);
    return nullptr;
}

static void free_thread(void *item)
{
    struct gp_shadow_thread *thread = item;
    GP_ARRAY_EACH (call, &thread->host_calls)
        gp_stack_free(call->outer_stack);
    gp_array_free(&thread->host_calls);
    gp_stack_free(thread->stack);
    free(thread);
}

void gp_shadow_put_thread_away(struct gp_shadow *shadow)
{
    if (shadow->thread)
        gp_shadow_hold_transfer(shadow);
    gp_shadow_set_transfer(shadow, &unknown_thread);
    shadow->thread = nullptr;
    shadow->stack = nullptr;
}

static void thread_switching(void *context, const struct gp_thread *)
{
    gp_shadow_put_thread_away(context);
}

static void thread_ended(void *context, const struct gp_thread *ended)
{
    struct gp_shadow *shadow = context;
    struct gp_shadow_thread *thread = find_thread(shadow, ended);
    if (!thread)
        return;
    if (thread == shadow->thread)
        gp_shadow_put_thread_away(shadow);
    gp_table_remove(&shadow->threads, thread);
    free_thread(thread);
}

bool gp_shadow_has_begun(struct gp_shadow *shadow)
{
    const struct gp_shadow_thread *thread = find_thread(shadow, shadow->machine->thread);
    return thread && thread->stack;
}

bool gp_shadow_take_up_thread(struct gp_shadow *shadow, struct gp_point *point, uint64_t sp)
{
    const struct gp_thread *current = shadow->machine->thread;
    struct gp_shadow_thread *thread = find_thread(shadow, current);
    if (!thread && !(thread = add_thread(shadow, current)))
        return false;
    shadow->push_size = gp_call_push_size(shadow->machine->arch);
    shadow->thread = thread;
    gp_shadow_set_transfer(shadow, &thread->held);
    shadow->stack = thread->stack;
    if (shadow->stack)
        GP_SHADOW_NOTIFY(shadow, switched);
    else
        gp_shadow_start_stack(shadow, point, sp);
    if (!shadow->stack)
        gp_shadow_put_thread_away(shadow);
    return shadow->stack;
}

/* ---- Execution ------------------------------------------------------------------------------ */

static void block_cut_short(void *context, struct gp_block *block, unsigned executed)
{
    struct gp_shadow *shadow = context;
    if (!shadow->thread || !block->note)
        return;
    gp_shadow_set_transfer(shadow, &gp_no_transfer);
    GP_SHADOW_NOTIFY(shadow, block_cut_short, block, executed);
}

static void block_dropped(void *context, struct gp_block *block)
{
    struct gp_shadow *shadow = context;
    struct gp_note *note = block->note;
    if (gp_shadow_transfer(shadow) == &note->transfer)
        gp_shadow_hold_transfer(shadow);
    free(note);
}

/* ---- Life ----------------------------------------------------------------------------------- */

static void reset(void *context)
{
    struct gp_shadow *shadow = context;
    gp_shadow_put_thread_away(shadow);
    gp_table_clear(&shadow->threads, free_thread);
    for (struct gp_stack *stack; (stack = gp_ranges_from(&shadow->suspended, 0));) {
        gp_ranges_remove(&shadow->suspended, stack);
        gp_stack_free(stack);
    }
    gp_atlas_reset(&shadow->atlas);
}

static void closing(void *context)
{
    struct gp_shadow *shadow = context;
    reset(shadow);
    gp_atlas_free(&shadow->atlas);
    free(shadow);
}

static struct gp_shadow *find_shadow(const gp_machine *machine)
{
    GP_EACH_OBSERVER (observer, machine)
        if (observer->closing == closing)
            return observer->context;
    return nullptr;
}

struct gp_shadow *gp_machine_shadow(gp_machine *machine, gp_error *error)
{
    struct gp_shadow *shadow = find_shadow(machine);
    if (shadow)
        return shadow;
    if (!machine->engine) {
        gp_fail(error, GP_ERROR_USAGE, "the true stack needs a guest that we have loaded");
        return nullptr;
    }
    shadow = malloc(sizeof *shadow);
    if (!shadow) {
        gp_out_of_memory(error);
        return nullptr;
    }
    *shadow =
        (struct gp_shadow){.machine = machine,
                           .atlas.machine = machine,
                           .observer = {.context = shadow,
                                        .alarm_at = UINT64_MAX,
                                        .block = gp_shadow_block,
                                        .quiet_block = gp_shadow_quiet_block,
                                        .shortcut = &shadow->shortcut,
                                        .block_cut_short = block_cut_short,
                                        .block_dropped = block_dropped,
                                        .thread_switching = thread_switching,
                                        .thread_ended = thread_ended,
                                        .interrupted = gp_shadow_interrupted,
                                        .host_called = gp_shadow_host_called,
                                        .host_call_ending = gp_shadow_host_call_ending,
                                        .host_function_returned = gp_shadow_host_function_returned,
                                        .resumed = gp_shadow_resumed,
                                        .reset = reset,
                                        .closing = closing}};
    gp_shadow_set_transfer(shadow, &unknown_thread);
    gp_machine_observe(machine, &shadow->observer);
    return shadow;
}

void gp_shadow_listen(struct gp_shadow *shadow, struct gp_shadow_listener *listener)
{
    listener->next = nullptr;
    listener->previous = shadow->last_listener;
    *(listener->previous ? &listener->previous->next : &shadow->listeners) = listener;
    shadow->last_listener = listener;
    shadow->observer.quiet_block = nullptr; /* a listener may do anything */
    shadow->watches_sp |= listener->sp_lowered != nullptr;
}

void gp_shadow_unlisten(struct gp_shadow *shadow, struct gp_shadow_listener *listener)
{
    if (!listener->previous && shadow->listeners != listener)
        return;
    *(listener->previous ? &listener->previous->next : &shadow->listeners) = listener->next;
    *(listener->next ? &listener->next->previous : &shadow->last_listener) = listener->previous;
}

static void clear_probe_bit(struct gp_stack *stack, uint64_t bit)
{
    GP_ARRAY_EACH (activation, &stack->frames)
        activation->probes &= ~bit;
}

void gp_shadow_release_probe_bit(struct gp_shadow *shadow, uint64_t bit)
{
    shadow->probe_bits &= ~bit;
    for (struct gp_stack *stack = gp_ranges_from(&shadow->suspended, 0); stack;
         stack = gp_ranges_next(stack))
        clear_probe_bit(stack, bit);
    GP_TABLE_EACH (struct gp_shadow_thread, thread, &shadow->threads)
        if (thread->stack)
            clear_probe_bit(thread->stack, bit);
}

bool gp_machine_follow_calls(gp_machine *machine, gp_error *error)
{
    return gp_machine_shadow(machine, error);
}

size_t gp_machine_true_stack(gp_machine *machine, uint64_t *addresses, size_t limit)
{
    struct gp_shadow *shadow = find_shadow(machine);
    if (!shadow || !machine->thread)
        return 0;
    if (!machine->running &&
        !gp_shadow_settle(shadow, gp_engine_pc(machine->engine), gp_shadow_read_sp(shadow)))
        return 0;
    size_t count = shadow->stack ? shadow->stack->frames.count - 1 : 0;
    for (size_t i = 0; i < count && i < limit; i++)
        addresses[i] = shadow->stack->frames.items[count - i].caller.pc;
    return count;
}
