/* Counts blocks. This is where the time goes. */
#include "profiler/exact/counter.h"
#include "profiler/shadow/routine.h"

#include <string.h>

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
            unit ? gp_counter_slot(counter, unit, block, block->count) : nullptr;
        if (!slot)
            return false;
        note->unit = counter->unit_base + unit;
        note->slot = slot->number;
        uint64_t base = gp_shortcut_base(note->unit);
        bool needs_look =
            gp_note_is_eventful(note) ||
            (!note->transfer.is_plain && note->transfer.kind <= GP_TRANSFER_DIRECT_JUMP);
        block->key = needs_look ? 0 : base + note->slot;
        block->next_base = note->transfer.eventful ? GP_NO_SHORTCUT : base;
    }
    struct gp_tally *tally = counter->tally;
    if (tally->unit != note->unit)
        tally = gp_counter_tally(counter, path, note->unit - counter->unit_base);
    counter->tally = &counter->nowhere;
    if (!tally || !make_room(counter, tally, note->slot))
        return false;
    counter->tally = tally;
    return true;
}

static inline bool has_slot(const struct gp_tally *tally, const struct gp_note *note)
{
    return note->unit == tally->unit && note->slot < tally->size;
}

/* Counts a block, and lets the engine count those that follow it in the same tally. */
static inline void add_to_tally(struct gp_shadow *shadow, struct gp_tally *tally,
                                struct gp_block *block, const struct gp_note *note)
{
    struct gp_shortcut *shortcut = shadow->observer.shortcut;
    uint64_t *counts = tally->counts;
    counts[note->slot]++;
    shadow->counter->tally = tally;
    shortcut->counts = counts;
    shortcut->size = tally->size;
    shortcut->base = block->next_base;
    shortcut->last = block;
}

/* False if the block is not to be counted. */
static bool change_tally(struct gp_counter *counter, struct gp_block *block)
{
    const struct gp_activation *top = gp_stack_top(counter->shadow->stack);
    if (!top->is_counted)
        return false;
    if (has_slot(counter->tally, block->note) || find_tally(counter, block, top->path))
        return true;
    gp_shadow_out_of_memory(counter->shadow);
    return false;
}

/* The shadow stack has seen the block. */
static void count(struct gp_shadow *shadow, struct gp_block *block)
{
    struct gp_counter *counter = shadow->counter;
    const struct gp_note *note = block->note;
    if (!change_tally(counter, block))
        return;
    if (!counter->region.name)
        shadow->floor = gp_routine_floor(shadow);
    if (shadow->observer.shortcut->last == block)
        add_to_tally(shadow, counter->tally, block, note);
    else /* it is a delay slot, and the branch is still to come */
        counter->tally->counts[note->slot]++;
}

#define HANDLER(name)                                                                              \
    [[gnu::noinline]] static void name(struct gp_shadow *shadow, struct gp_block *block,           \
                                       uint64_t sp, const struct gp_transfer *transfer,            \
                                       const struct gp_note *note)

[[gnu::noinline]] static void after_anything(struct gp_shadow *shadow, struct gp_block *block,
                                             uint64_t sp)
{
    if (gp_shadow_ordinary_block(shadow, block->note) ||
        gp_shadow_eventful_block(shadow, block, sp))
        count(shadow, block);
}

/* These hand on what is not routine. Each is a function, so that it needs few registers. */

HANDLER(after_no_transfer)
{
    if (gp_changes_no_frame(transfer, note) && has_slot(shadow->counter->tally, note))
        add_to_tally(shadow, shadow->counter->tally, block, note);
    else
        after_anything(shadow, block, sp);
}

HANDLER(after_call)
{
    struct gp_counter *counter = shadow->counter;
    gp_id from = gp_stack_top(shadow->stack)->path;
    struct gp_cached_call *call = gp_cached_call(counter, from, transfer->source, note->point);
    if (!gp_is_routine_call(shadow, note, sp) ||
        !gp_is_cached(counter, call, from, transfer->source, note->point) ||
        !has_slot(call->tally, note)) {
        after_no_transfer(shadow, block, sp, transfer, note);
        return;
    }
    struct gp_activation *top = gp_shadow_take_call(shadow, transfer, note->point, sp);
    top->starts_region = top->is_counted = true;
    top->path = call->path;
    top->caller_tally = counter->tally;
    call->calls++;
    add_to_tally(shadow, call->tally, block, note);
}

HANDLER(after_return)
{
    struct gp_tally *tally = gp_stack_top(shadow->stack)->caller_tally;
    if (!gp_is_routine_return(shadow, transfer, block->pc, sp) || !has_slot(tally, note)) {
        after_no_transfer(shadow, block, sp, transfer, note);
        return;
    }
    gp_learn_frame_size(shadow->stack, note->point, sp);
    shadow->stack->frames.count--;
    add_to_tally(shadow, tally, block, note);
}

HANDLER(after_jump)
{
    struct gp_counter *counter = shadow->counter;
    struct gp_activation *top = gp_stack_top(shadow->stack);
    struct gp_cached_call *call = gp_cached_call(counter, top->path, GP_NO_CALL, note->point);
    if (!gp_is_routine_tail_call(shadow, transfer, note, sp) ||
        !gp_is_cached(counter, call, top->path, GP_NO_CALL, note->point) ||
        !has_slot(call->tally, note)) {
        after_no_transfer(shadow, block, sp, transfer, note);
        return;
    }
    top->entry = note->point;
    call->calls++;
    add_to_tally(shadow, call->tally, block, note);
}

void gp_counter_quiet_block(void *context, struct gp_block *block, uint64_t sp)
{
    struct gp_shadow *shadow = context;
    const struct gp_transfer *transfer = gp_shadow_transfer(shadow);
    const struct gp_note *note = block->note;
    if (!note || !gp_is_above_floor(shadow->floor, note, sp) || !transfer->is_routine)
        after_anything(shadow, block, sp);
    else if (transfer->kind == GP_TRANSFER_CALL)
        after_call(shadow, block, sp, transfer, note);
    else if (transfer->kind == GP_TRANSFER_RETURN)
        after_return(shadow, block, sp, transfer, note);
    else if (transfer->kind && note->starts_function)
        after_jump(shadow, block, sp, transfer, note);
    else
        after_no_transfer(shadow, block, sp, transfer, note);
}

void gp_counter_block(void *context, struct gp_block *block)
{
    struct gp_shadow *shadow = context;
    if (shadow->observer.quiet_block)
        gp_counter_quiet_block(shadow, block, gp_shadow_find_sp(shadow, block->pc));
    else if (gp_shadow_ordinary_block(shadow, block->note) ||
             gp_shadow_eventful_block(shadow, block, gp_shadow_find_sp(shadow, block->pc)))
        count(shadow, block);
}

void gp_counter_cut_short(void *context, struct gp_block *block, unsigned executed)
{
    struct gp_counter *counter = context;
    const struct gp_note *note = block->note;
    if (!change_tally(counter, block)) /* a branch may be in another than its delay slot */
        return;
    struct gp_tally *tally = counter->tally;
    tally->counts[note->slot]--;
    if (!executed)
        return;
    const struct gp_slot *part =
        gp_counter_slot(counter, note->unit - counter->unit_base, block, executed);
    if (part && make_room(counter, tally, part->number))
        tally->counts[part->number]++;
    else
        gp_shadow_out_of_memory(counter->shadow);
}
