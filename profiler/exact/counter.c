/* Follows the shadow stack from tally to tally, and counts blocks. */
#include "profiler/exact/counter.h"

#include "base/error.h"
#include "emu/guest_reports.h"

#include <string.h>
#include <sys/param.h>

/* ---- Blocks --------------------------------------------------------------------------------- */

static bool make_room(struct gp_counter *counter, struct gp_tally *tally, uint32_t slot)
{
    enum { GRAIN = 4 };
    if (slot < tally->size)
        return true;
    size_t known = counter->units.items[tally->unit - counter->unit_base].slots.count;
    size_t size = slot + GRAIN + slot / GRAIN;
    if (size > known && slot + 1 < known)
        size = known;
    uint64_t *counts = reallocarray(tally->counts, size, sizeof *counts);
    if (!counts)
        return false;
    memset(counts + tally->size, 0, (size - tally->size) * sizeof *counts);
    tally->counts = counts;
    tally->size = size;
    return true;
}

static bool find_tally(struct gp_counter *counter, struct gp_block *block, gp_id path)
{
    struct gp_note *note = block->note;
    if (note->unit <= counter->unit_base) {
        gp_id unit = gp_counter_unit(counter, block->pc);
        const struct gp_slot *slot =
            unit ? gp_counter_slot(counter, unit, block, block->count) : NULL;
        if (!slot)
            return false;
        note->unit = counter->unit_base + unit;
        block->slot = slot->number;
        block->key = note->eventful ? 0 : note->unit;
        block->next_key = note->transfer.eventful ? GP_NO_SHORTCUT : note->unit;
    }
    struct gp_tally *tally = counter->tally;
    if (tally->unit != note->unit)
        tally = gp_counter_tally(counter, path, note->unit - counter->unit_base);
    counter->tally = &counter->nowhere;
    if (!tally || !make_room(counter, tally, block->slot))
        return false;
    counter->tally = tally;
    return true;
}

/* False if the block is not to be counted. */
__attribute__((noinline)) static bool change_tally(struct gp_counter *counter,
                                                   struct gp_block *block)
{
    const struct gp_activation *top = gp_stack_top(counter->shadow->stack);
    if (!top->is_counted)
        return false;
    if (find_tally(counter, block, top->path))
        return true;
    gp_shadow_out_of_memory(counter->shadow);
    return false;
}

/* Counts a block, and lets the engine count those that follow it in the same tally. */
static void count_block(void *context, struct gp_block *block)
{
    struct gp_shadow *shadow = context;
    const struct gp_note *note = block->note;
    if (!gp_shadow_ordinary_block(shadow, note) &&
        !(note = gp_shadow_eventful_block(shadow, block)))
        return;
    struct gp_counter *counter = shadow->counter;
    if ((note->unit != counter->tally->unit || block->slot >= counter->tally->size) &&
        !change_tally(counter, block))
        return;
    const struct gp_tally *tally = counter->tally;
    tally->counts[block->slot]++;
    struct gp_shortcut *shortcut = &shadow->observer.shortcut;
    shortcut->counts = tally->counts;
    shortcut->size = tally->size;
    shortcut->key = shortcut->last_note == note ? block->next_key : GP_NO_SHORTCUT;
}

static void block_cut_short(void *context, struct gp_block *block, unsigned executed)
{
    struct gp_counter *counter = context;
    const struct gp_note *note = block->note;
    if (!change_tally(counter, block)) /* a branch may be in another than its delay slot */
        return;
    struct gp_tally *tally = counter->tally;
    tally->counts[block->slot]--;
    if (!executed)
        return;
    const struct gp_slot *part =
        gp_counter_slot(counter, note->unit - counter->unit_base, block, executed);
    if (part && make_room(counter, tally, part->number))
        tally->counts[part->number]++;
    else
        gp_shadow_out_of_memory(counter->shadow);
}

/* ---- Calls ---------------------------------------------------------------------------------- */

/* For a call that adds nothing to the path. */
static const uint64_t no_call = UINT64_MAX;

__attribute__((noinline)) static bool fill_cache(struct gp_counter *counter,
                                                 struct gp_cached_call *cached, gp_id from,
                                                 uint64_t call, const struct gp_point *target)
{
    gp_id path = call == no_call ? from : gp_counter_path(counter, from, call);
    struct gp_entrance key = {.path = path, .site = gp_counter_site(counter, target->pc)};
    gp_id id = path && key.site ? gp_set_add(&counter->entrances, &key, site) : 0;
    struct gp_entrance *entrance = id ? &counter->entrances.items[id] : NULL;
    if (entrance && !entrance->tally) {
        entrance->tally = gp_counter_tally(counter, path, gp_counter_unit(counter, target->pc));
        entrance->starts_region =
            !counter->region.name || gp_selection_at(&counter->region, target->pc);
    }
    if (!entrance || !entrance->tally) {
        gp_shadow_out_of_memory(counter->shadow);
        return false;
    }
    *cached = (struct gp_cached_call){target,
                                      call,
                                      from,
                                      counter->generation,
                                      id,
                                      path,
                                      entrance->tally,
                                      entrance->starts_region};
    return true;
}

/* NULL if memory is short. */
static inline const struct gp_cached_call *look_up(struct gp_counter *counter, gp_id from,
                                                   uint64_t call, const struct gp_point *target)
{
    const uint64_t spread = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (((uint64_t)from << 32) + (call << 8) + (uintptr_t)target) * spread;
    struct gp_cached_call *cached = &counter->cache[hash / (UINT64_MAX / GP_CALL_CACHE_SIZE + 1)];
    bool is_hit = cached->target == target && cached->call == call && cached->from == from &&
                  cached->generation == counter->generation;
    return is_hit || fill_cache(counter, cached, from, call, target) ? cached : NULL;
}

static struct gp_counted_thread *current_thread(struct gp_counter *counter)
{
    struct gp_counted_thread key = {.number = counter->shadow->machine->thread->number};
    gp_id id = gp_set_add(&counter->threads, &key, number);
    if (!id)
        gp_shadow_out_of_memory(counter->shadow);
    return id ? &counter->threads.items[id] : NULL;
}

/* Gives an activation its path, from its caller's. NULL if memory is short. */
static inline const struct gp_cached_call *
place(struct gp_counter *counter, struct gp_activation *activation, bool is_tail_call)
{
    struct gp_stack *stack = counter->shadow->stack;
    const struct gp_cached_call *entrance;
    bool inherited;
    if (is_tail_call) {
        entrance = look_up(counter, activation->path, no_call, activation->entry);
        inherited = activation->is_counted;
    } else if (activation == stack->frames.items) {
        const struct gp_counted_thread *thread = current_thread(counter);
        entrance = look_up(counter, gp_counter_root(counter), no_call, activation->entry);
        inherited = thread && thread->open_regions;
        activation->caller_tally = &counter->nowhere;
    } else {
        entrance = look_up(counter, activation[-1].path, activation->call, activation->entry);
        inherited = activation[-1].is_counted;
        activation->caller_tally = counter->tally;
    }
    activation->is_counted = false;
    if (!entrance)
        return NULL;
    activation->path = entrance->path;
    activation->starts_region |= entrance->starts_region;
    activation->is_counted = inherited || activation->starts_region;
    if (!inherited && activation->is_counted) /* what came before is not the region's peak */
        stack->lowest = MIN(activation->caller.sp, stack->base);
    return entrance;
}

static void entered(void *context, struct gp_activation *top, gp_entry_kind how,
                    const struct gp_point *replaced)
{
    (void)replaced;
    struct gp_counter *counter = context;
    const struct gp_cached_call *entrance = place(counter, top, how == GP_ENTERED_BY_TAIL_CALL);
    if (top->is_counted) {
        counter->entrances.items[entrance->id].calls += !top->is_trampoline;
        counter->tally = entrance->tally;
    } else {
        counter->tally = &counter->nowhere;
    }
}

static void leaving(void *context, struct gp_activation *top, gp_exit_kind how)
{
    (void)how;
    ((struct gp_counter *)context)->tally = top->caller_tally;
}

/* A stack's paths are out of date if they are from before the counter started, or from another
 * thread, VM state or region. */
static void switched(void *context)
{
    struct gp_counter *counter = context;
    struct gp_stack *stack = counter->shadow->stack;
    const struct gp_counted_thread *thread = stack ? current_thread(counter) : NULL;
    counter->tally = &counter->nowhere;
    counter->shadow->observer.shortcut.size = 0;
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
    struct gp_counted_thread *thread = top->is_counted ? current_thread(counter) : NULL;
    if (thread && bytes_used > thread->peak) {
        thread->peak = bytes_used;
        thread->peak_path = top->path;
        thread->peak_site = gp_counter_site(counter, pc);
    }
}

/* ---- Starting and stopping ------------------------------------------------------------------ */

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
        gp_counter_clear(counter);
        gp_call_tree_discard(&counter->tree);
        begin(counter, &counter->shadow->machine->failure);
    }
}

static void code_changed(void *context, const struct gp_code_change *change)
{
    (void)change;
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
    shadow->observer.shortcut.size = 0;
    shadow->counter = NULL;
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
        return NULL;
    if (shadow->counter) {
        gp_fail(error, GP_ERROR_USAGE, "the machine has a counter already");
        return NULL;
    }
    gp_counter *counter = calloc(1, sizeof *counter);
    if (!counter) {
        gp_out_of_memory(error);
        return NULL;
    }
    counter->shadow = shadow;
    if ((region && !gp_selection_open(&counter->region, shadow, region, error)) ||
        !begin(counter, error)) {
        destroy(counter);
        return NULL;
    }
    counter->listener = (struct gp_shadow_listener){.context = counter,
                                                    .entered = entered,
                                                    .leaving = leaving,
                                                    .switched = switched,
                                                    .sp_lowered = sp_lowered,
                                                    .block_cut_short = block_cut_short};
    counter->observer = (struct gp_observer){.context = counter,
                                             .code_changed = code_changed,
                                             .thread_renamed = thread_renamed,
                                             .guest_reported = guest_reported,
                                             .forked = forked};
    gp_shadow_listen(shadow, &counter->listener);
    shadow->counter = counter;
    shadow->observer.block = count_block;
    shadow->observer.block_is_quiet = shadow->listeners == shadow->last_listener;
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
    gp_profile *profile = NULL;
    if (walker && counter->tree.profile && machine->arch)
        profile = gp_call_tree_finish(&counter->tree, walker, machine->arch, error);
    else
        gp_out_of_memory(error);
    destroy(counter);
    return profile;
}
