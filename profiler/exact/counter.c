/* Follows the shadow stack from tally to tally. */
#include "profiler/exact/counter.h"

#include "base/error.h"
#include "emu/code_events.h"
#include "emu/guest_reports.h"

#include <string.h>
#include <sys/param.h>

/* ---- Calls ---------------------------------------------------------------------------------- */

static void pass_on_calls(struct gp_counter *counter, struct gp_cached_call *cached)
{
    if (cached->calls) {
        counter->entrances.items[cached->id].calls += cached->calls;
        cached->calls = 0;
    }
}

[[gnu::noinline]] static bool fill_cache(struct gp_counter *counter, struct gp_cached_call *cached,
                                         gp_id from, uint64_t call, const struct gp_point *target)
{
    gp_id path = call == GP_NO_CALL ? from : gp_counter_path(counter, from, call);
    struct gp_entrance key = {.path = path, .site = gp_counter_site(counter, target->pc)};
    gp_id id = path && key.site ? gp_set_add(&counter->entrances, &key, site) : 0;
    struct gp_entrance *entrance = id ? &counter->entrances.items[id] : nullptr;
    if (entrance && !entrance->tally) {
        entrance->tally = gp_counter_tally(counter, path, gp_counter_unit(counter, target->pc));
        entrance->starts_region =
            !counter->region.name || gp_selection_at(&counter->region, target->pc);
    }
    if (!entrance || !entrance->tally) {
        gp_shadow_out_of_memory(counter->shadow);
        return false;
    }
    pass_on_calls(counter, cached);
    *cached = (struct gp_cached_call){target,
                                      call,
                                      from,
                                      counter->generation,
                                      id,
                                      path,
                                      entrance->tally,
                                      0,
                                      entrance->starts_region};
    return true;
}

/* NULL if memory is short. */
static inline const struct gp_cached_call *look_up(struct gp_counter *counter, gp_id from,
                                                   uint64_t call, const struct gp_point *target)
{
    struct gp_cached_call *cached = gp_cached_call(counter, from, call, target);
    return gp_is_cached(counter, cached, from, call, target) ||
                   fill_cache(counter, cached, from, call, target)
               ? cached
               : nullptr;
}

static struct gp_counted_thread *current_thread(struct gp_counter *counter)
{
    struct gp_counted_thread key = {.number = counter->shadow->machine->thread->number};
    gp_id id = gp_set_add(&counter->threads, &key, number);
    if (!id)
        gp_shadow_out_of_memory(counter->shadow);
    return id ? &counter->threads.items[id] : nullptr;
}

/* Gives an activation its path, from its caller's. NULL if memory is short. */
static inline const struct gp_cached_call *
place(struct gp_counter *counter, struct gp_activation *activation, bool is_tail_call)
{
    struct gp_stack *stack = counter->shadow->stack;
    const struct gp_cached_call *entrance;
    bool inherited;
    if (is_tail_call) {
        entrance = look_up(counter, activation->path, GP_NO_CALL, activation->entry);
        inherited = activation->is_counted;
    } else if (activation == stack->frames.items) {
        const struct gp_counted_thread *thread = current_thread(counter);
        entrance = look_up(counter, gp_counter_root(counter), GP_NO_CALL, activation->entry);
        inherited = thread && thread->open_regions;
        activation->caller_tally = &counter->nowhere;
    } else {
        entrance = look_up(counter, activation[-1].path, activation->call, activation->entry);
        inherited = activation[-1].is_counted;
        activation->caller_tally = counter->tally;
    }
    activation->is_counted = false;
    if (!entrance)
        return nullptr;
    activation->path = entrance->path;
    activation->starts_region |= entrance->starts_region;
    activation->is_counted = inherited || activation->starts_region;
    if (!inherited && activation->is_counted) /* what came before is not the region's peak */
        stack->lowest = MIN(activation->caller.sp, stack->base);
    return entrance;
}

static void entered(void *context, struct gp_activation *top, gp_entry_kind how,
                    const struct gp_point *)
{
    struct gp_counter *counter = context;
    const struct gp_cached_call *entrance = place(counter, top, how == GP_ENTERED_BY_TAIL_CALL);
    if (top->is_counted) {
        counter->entrances.items[entrance->id].calls += !top->is_trampoline;
        counter->tally = entrance->tally;
    } else {
        counter->tally = &counter->nowhere;
    }
}

static void leaving(void *context, struct gp_activation *top, gp_exit_kind)
{
    ((struct gp_counter *)context)->tally = top->caller_tally;
}

/* A stack's paths are out of date if they are from before the counter started, or from another
 * thread, VM state or region. */
static void switched(void *context)
{
    struct gp_counter *counter = context;
    struct gp_stack *stack = counter->shadow->stack;
    const struct gp_counted_thread *thread = stack ? current_thread(counter) : nullptr;
    counter->tally = &counter->nowhere;
    counter->shadow->observer.shortcut->size = 0;
    counter->shadow->floor = UINT64_MAX;
    if (!thread)
        return;
    const struct gp_activation *first = stack->frames.items;
    bool is_ours = stack->counted_by == counter->unit_base;
    if (is_ours && first->path == gp_counter_root(counter) &&
        first->is_counted == (first->starts_region || thread->open_regions))
        return;
    stack->counted_by = counter->unit_base;
    GP_ARRAY_EACH (activation, &stack->frames) {
        activation->starts_region &= is_ours;
        place(counter, activation, false);
    }
}

static void guest_reported(void *context, const struct gp_guest_report *report)
{
    struct gp_counter *counter = context;
    struct gp_counted_thread *thread = current_thread(counter);
    struct gp_stack *stack = counter->shadow->stack;
    const char *region = counter->region.name;
    if (thread && stack && region && report->region && strcmp(report->region, region) == 0) {
        counter->region.ever_found = true;
        if (report->verb == GP_GUEST_REGION_STOP)
            thread->open_regions -= thread->open_regions > 0;
        else if (!thread->open_regions++)
            stack->lowest = stack->base;
    }
    switched(counter);
}

static void sp_lowered(void *context, uint64_t pc, uint64_t bytes_used)
{
    struct gp_counter *counter = context;
    const struct gp_activation *top = gp_stack_top(counter->shadow->stack);
    struct gp_counted_thread *thread = top->is_counted ? current_thread(counter) : nullptr;
    if (thread && bytes_used > thread->peak) {
        thread->peak = bytes_used;
        thread->peak_path = top->path;
        gp_code_release(thread->peak_point.code);
        thread->peak_point = gp_machine_code_at(counter->shadow->machine, pc);
        gp_code_retain(thread->peak_point.code);
    }
}

/* ---- Starting and stopping ------------------------------------------------------------------ */

static void pass_on_cached_calls(struct gp_counter *counter)
{
    for (size_t i = 0; i < GP_CALL_CACHE_SIZE; i++)
        pass_on_calls(counter, &counter->cache[i]);
}

static bool begin(struct gp_counter *counter, gp_error *error)
{
    counter->unit_base = ++counter->shadow->last_unit;
    counter->generation++;
    counter->tally = &counter->nowhere;
    if (!gp_call_tree_open(&counter->tree, GP_CLOCK_INSTRUCTIONS, true))
        return gp_out_of_memory(error);
    counter->tree.add_nodes = gp_counter_add_nodes;
    counter->tree.context = counter;
    switched(counter);
    return true;
}

static void forked(void *context, bool in_child)
{
    struct gp_counter *counter = context;
    if (in_child) {
        pass_on_cached_calls(counter);
        gp_counter_clear(counter);
        gp_call_tree_discard(&counter->tree);
        begin(counter, &counter->shadow->machine->failure);
    }
}

static void code_changed(void *context, const struct gp_code_change *)
{
    ((struct gp_counter *)context)->generation++;
}

static void thread_renamed(void *context, const struct gp_thread *thread)
{
    gp_profile_add_thread(((struct gp_counter *)context)->tree.profile, thread->number,
                          thread->name);
}

static void destroy(struct gp_counter *counter)
{
    struct gp_shadow *shadow = counter->shadow;
    shadow->observer.block = gp_shadow_block;
    if (shadow->observer.quiet_block)
        shadow->observer.quiet_block = gp_shadow_quiet_block;
    shadow->observer.shortcut->size = 0;
    shadow->counter = nullptr;
    gp_shadow_unlisten(shadow, &counter->listener);
    gp_machine_unobserve(shadow->machine, &counter->observer);
    gp_selection_close(&counter->region);
    gp_counter_clear(counter);
    gp_call_tree_discard(&counter->tree);
    free(counter);
}

gp_counter *gp_counter_start(gp_machine *machine, const char *region, gp_error *error)
{
    struct gp_shadow *shadow = gp_machine_shadow(machine, error);
    if (!shadow)
        return nullptr;
    if (shadow->counter) {
        gp_fail(error, GP_ERROR_USAGE, "the machine has a counter already");
        return nullptr;
    }
    gp_counter *counter = aligned_alloc(alignof(gp_counter), sizeof *counter);
    if (!counter) {
        gp_out_of_memory(error);
        return nullptr;
    }
    memset(counter, 0, sizeof *counter);
    counter->shadow = shadow;
    if ((region && !gp_selection_open(&counter->region, shadow, region, error)) ||
        !begin(counter, error)) {
        destroy(counter);
        return nullptr;
    }
    counter->listener = (struct gp_shadow_listener){.context = counter,
                                                    .entered = entered,
                                                    .leaving = leaving,
                                                    .switched = switched,
                                                    .sp_lowered = sp_lowered,
                                                    .block_cut_short = gp_counter_cut_short};
    counter->observer = (struct gp_observer){.context = counter,
                                             .code_changed = code_changed,
                                             .thread_renamed = thread_renamed,
                                             .guest_reported = guest_reported,
                                             .forked = forked};
    gp_shadow_listen(shadow, &counter->listener);
    shadow->counter = counter;
    shadow->observer.block = gp_counter_block;
    if (shadow->listeners == shadow->last_listener)
        shadow->observer.quiet_block = gp_counter_quiet_block;
    gp_machine_observe(machine, &counter->observer);
    return counter;
}

bool gp_counter_found_region(const gp_counter *counter, gp_error *error)
{
    return !counter->region.name || gp_selection_check_found(&counter->region, error);
}

gp_profile *gp_counter_stop(gp_counter *counter, gp_error *error)
{
    gp_machine *machine = counter->shadow->machine;
    struct gp_walker *walker = gp_machine_walker(machine);
    gp_profile *profile = nullptr;
    pass_on_cached_calls(counter);
    GP_ARRAY_EACH (thread, &counter->threads)
        if (thread->peak_path && counter->tree.profile)
            thread->peak_site = gp_call_tree_site(&counter->tree, thread->peak_point);
    if (walker && counter->tree.profile && machine->arch)
        profile = gp_call_tree_finish(&counter->tree, walker, machine->arch, error);
    else
        gp_out_of_memory(error);
    destroy(counter);
    return profile;
}
