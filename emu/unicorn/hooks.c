/* The block hook, which counts and looks out for all else, and the instruction hook. */
#include "base/error.h"
#include "emu/unicorn/engine_internal.h"

#include <string.h>
#include <sys/param.h>

enum { MOST_UNOBSERVED_BLOCKS = 8 };
/* In a slot's key. */
constexpr uint64_t REPEATS = UINT64_C(1) << 63;

void gp_hooks_halt(struct gp_engine *engine, enum gp_halt halt)
{
    if (engine->halt == GP_HALT_NONE)
        engine->halt = halt;
    if (!engine->in_translated_code)
        uc_emu_stop(engine->unicorn.uc);
}

static void leave(struct gp_engine *engine, enum gp_exit exit)
{
    engine->exit = exit;
    gp_hooks_halt(engine, GP_HALT_EXIT);
}

uint64_t gp_hooks_next_event(const struct gp_engine *engine)
{
    uint64_t next = MIN(engine->slice_end, engine->limit);
    GP_EACH_OBSERVER (observer, engine->machine)
        if (observer->alarm)
            next = MIN(next, observer->alarm_at);
    return next;
}

void gp_hooks_set_attention(struct gp_engine *engine)
{
    gp_machine *machine = engine->machine;
    uint64_t chores = MIN(engine->translation.review_at, engine->tend_view_at);
    /* Those who want attention raise their flag first, so that one of us sees the other. */
    uint64_t next = engine->stepping ? 0 : MIN(gp_hooks_next_event(engine), chores);
    if (machine->attention_at != next)
        machine->attention_at = next;
    if (machine->poked || machine->visitors || machine->failure.code)
        machine->attention_at = 0;
}

void gp_hooks_cut_short(struct gp_engine *engine, unsigned executed)
{
    struct gp_block *block = &engine->current->block;
    if (executed < block->count) {
        gp_engine_set_executed(engine, gp_engine_executed(engine) - (block->count - executed));
        GP_NOTIFY(engine->machine, block_cut_short, block, executed);
    }
    engine->falls_to = gp_block_address(engine->current) + gp_block_offset(block, executed);
    engine->slot_follows = false;
    engine->current = nullptr;
}

/* Whether the instruction hook covers an address already. If not, it will after a restart. */
static bool watch(struct gp_engine *engine, uint64_t start, uint64_t end)
{
    if (gp_watches_cover(&engine->watched, start, end))
        return true;
    gp_watches_add(&engine->always_watched, start, end);
    gp_hooks_halt(engine, GP_HALT_RESTART);
    return false;
}

static void report_step(struct gp_engine *engine)
{
    const struct gp_block *block = &engine->current->block;
    engine->cpu.pc = block->pc + engine->step_offset;
    engine->loaded = 0;
    GP_NOTIFY(engine->machine, step, engine->cpu.pc);
}

uint64_t gp_engine_step_number(const struct gp_engine *engine)
{
    return gp_engine_executed(engine) - (engine->current->block.count - engine->step_index);
}

static void pass_instruction(struct gp_engine *engine)
{
    engine->step_offset += engine->current->block.lengths[engine->step_index++];
}

void gp_hooks_step_to(struct gp_engine *engine, unsigned end)
{
    for (; engine->stepping && engine->step_index < end; pass_instruction(engine))
        report_step(engine);
}

static void stop_here(struct gp_engine *engine, unsigned index)
{
    engine->cpu.pc = engine->current->block.pc + gp_block_offset(&engine->current->block, index);
    gp_hooks_cut_short(engine, index);
}

static void on_instruction(uc_engine *, uint64_t address, uint32_t, void *context)
{
    struct gp_engine *engine = context;
    struct gp_known_block *known = engine->current;
    if (!known || engine->halt || engine->unobserved)
        return;
    const struct gp_block *block = &known->block;
    uint64_t offset = address - gp_block_address(known);
    while (engine->step_index < block->count && engine->step_offset < offset) {
        if (engine->stepping)
            report_step(engine);
        pass_instruction(engine);
    }
    unsigned index = engine->step_index;
    if (index == block->count || engine->step_offset != offset)
        return;
    engine->cpu.pc = block->pc + offset;

    uint64_t past_limit =
        gp_engine_executed(engine) - MIN(engine->limit, gp_engine_executed(engine));
    if (block->count - index <= past_limit) {
        stop_here(engine, block->count - past_limit);
        leave(engine, GP_EXIT_LIMIT);
        return;
    }
    if (index == known->refused || (index + 1 == known->refused && known->bound[index + 1])) {
        gp_hooks_halt(engine, GP_HALT_REFUSED);
        return;
    }
    bool stoppable = index ? !known->bound[index] : !engine->slot_follows && !known->bound[0];
    if (engine->stepping && !(stoppable && engine->step_repeats))
        report_step(engine);
    engine->step_repeats = false;
    if (engine->stepping && stoppable && engine->machine->stop_wanted) {
        stop_here(engine, index);
        engine->step_repeats = true;
        leave(engine, GP_EXIT_POKED);
        return;
    }
    if (known->syncs)
        gp_flaws_sync(engine, known->syncs[index]);
    pass_instruction(engine);
}

bool gp_hooks_rewatch(struct gp_engine *engine)
{
    return gp_watches_update(engine, on_instruction);
}

static void ring_alarms(struct gp_engine *engine, const struct gp_block *block, unsigned count,
                        uint64_t first)
{
    uint64_t end = MIN(first + count, engine->limit);
    GP_EACH_OBSERVER (observer, engine->machine) {
        while (observer->alarm && observer->alarm_at < end) {
            unsigned index = observer->alarm_at - MIN(first, observer->alarm_at);
            observer->alarm(observer->context, block->pc + gp_block_offset(block, index));
        }
    }
}

/* Unicorn abandons a block that stores over itself, and runs that store again as a block of one. */
static void finish_last_block(struct gp_engine *engine, uint64_t address, uint32_t size)
{
    struct gp_known_block *last = engine->current;
    if (!last)
        return;
    uint64_t start = gp_block_address(last), end = start + last->block.size;
    if (last->may_change && start <= address && address + size < end) {
        gp_hooks_cut_short(engine, gp_block_index(&last->block, address - start));
        engine->step_repeats = true;
        return;
    }
    gp_hooks_step_to(engine, last->block.count);
    engine->falls_to = end;
    engine->slot_follows = last->ends_in_branch && address == end;
    engine->before_slot = last;
    engine->current = nullptr;
}

static bool must_leave(struct gp_engine *engine, uint64_t address, bool heeds_pokes)
{
    gp_machine *machine = engine->machine;
    uint64_t executed = gp_engine_executed(engine);
    if (machine->failure.code)
        leave(engine, GP_EXIT_FAILED);
    else if (executed >= engine->limit)
        leave(engine, GP_EXIT_LIMIT);
    else if (engine->slot_follows)
        return false;
    else if (executed >= engine->slice_end && address != engine->falls_to)
        leave(engine, GP_EXIT_SLICE);
    else if (heeds_pokes && machine->poked && atomic_exchange(&machine->poked, false))
        leave(engine, GP_EXIT_POKED);
    else if (!engine->in_translated_code && gp_watches_want_all(engine) &&
             !gp_watches_cover(&engine->watched, 0, UINT64_MAX))
        gp_hooks_halt(engine, GP_HALT_RESTART);
    return engine->halt;
}

static bool is_stale(const struct gp_engine *engine, const struct gp_known_block *known)
{
    const uint8_t *now = gp_memory_base(engine->machine->memory) + gp_block_address(known);
    return known->may_change && memcmp(now, known->block.bytes, known->block.size) != 0;
}

[[gnu::noinline]] static void trace(struct gp_engine *engine, struct gp_known_block *known)
{
    engine->cpu.pc = known->block.pc;
    engine->loaded = 0;
    engine->tracer->block(engine->tracer->context, &known->block);
    if (atomic_load_explicit(&engine->machine->stop_wanted, memory_order_relaxed) &&
        !engine->slot_follows) {
        gp_hooks_cut_short(engine, 0);
        leave(engine, GP_EXIT_POKED);
    }
}

static inline void enter(struct gp_engine *engine, struct gp_known_block *known, uint64_t executed)
{
    gp_engine_set_executed(engine, executed);
    known->runs++;
    known->sources |= engine->source;
    engine->source = known->signature;
    engine->current = known;
    if (engine->tracer && !gp_take_shortcut(engine->tracer->shortcut, &known->block))
        trace(engine, known);
}

void gp_hooks_retire(struct gp_engine *engine, uint64_t address, uint32_t size)
{
    struct gp_known_block *known = gp_blocks_learn(engine, address, size);
    if (!known) {
        gp_out_of_memory(&engine->machine->failure);
        return;
    }
    ring_alarms(engine, &known->block, known->block.count, gp_engine_executed(engine));
    gp_engine_set_executed(engine, gp_engine_executed(engine) + known->block.count);
    GP_NOTIFY(engine->machine, block, &known->block);
}

bool gp_hooks_admit(struct gp_engine *engine, uint32_t size, unsigned count, bool exclusive)
{
    uint64_t address = gp_code_location(engine->unicorn.arch, engine->cpu.pc),
             first = gp_engine_executed(engine);
    gp_machine_safepoint(engine->machine);
    if (must_leave(engine, address, !exclusive) || first + count > engine->limit ||
        !gp_translation_is_usable(engine))
        return false;
    if (first + count > gp_hooks_next_event(engine)) {
        const struct gp_known_block *known = gp_blocks_learn(engine, address, size);
        if (!known)
            return false;
        ring_alarms(engine, &known->block, known->block.count, first);
    }
    engine->falls_to = address + size;
    return true;
}

/* Whether a repeated instruction has come round to itself with nothing left to do. */
static bool is_spent(const struct gp_engine *engine, const struct gp_known_block *known)
{
    return engine->current && engine->source == known->signature &&
           !gp_unicorn_get(&engine->unicorn,
                           engine->port->general_ids[engine->port->repeat_counter]);
}

[[gnu::noinline]] static void attend(struct gp_engine *engine, uint64_t address, uint32_t size)
{
    if (engine->unobserved && ++engine->unobserved_blocks > MOST_UNOBSERVED_BLOCKS)
        uc_emu_stop(engine->unicorn.uc);
    if (engine->halt || engine->unobserved)
        return;
    if (engine->unicorn.owes_sync)
        engine->port->sync(&engine->unicorn);

    struct gp_known_block *known = gp_blocks_learn(engine, address, size);
    if (known && known->repeats && is_spent(engine, known))
        return;
    finish_last_block(engine, address, size);
    if (!known) {
        gp_out_of_memory(&engine->machine->failure);
        leave(engine, GP_EXIT_FAILED);
        return;
    }
    const struct gp_block *block = &known->block;
    engine->cpu.pc = block->pc;
    engine->loaded = 0;
    if (!engine->slot_follows && is_stale(engine, known)) {
        engine->stale = (struct gp_watch){address, address + size};
        gp_hooks_halt(engine, GP_HALT_RESTART);
        return;
    }
    unsigned drops = engine->blocks.drops;
    if (!engine->slot_follows)
        gp_machine_safepoint(engine->machine);
    if (must_leave(engine, address, true))
        return;
    if (drops != engine->blocks.drops || gp_translation_takes(engine, known)) {
        gp_hooks_halt(engine, GP_HALT_RESTART);
        return;
    }

    uint64_t first = gp_engine_executed(engine);
    if (first >= engine->tend_view_at) {
        engine->tend_view_at = UINT64_MAX;
        gp_view_tend(engine);
    }
    bool needs_watch =
        known->refused != GP_NOT_REFUSED || known->syncs || first + block->count > engine->limit;
    if (needs_watch && !engine->slot_follows && !watch(engine, address, address + size))
        return;
    ring_alarms(engine, block, MIN(block->count, known->refused + (unsigned)known->stood_in),
                first);

    bool is_watched = gp_watches_touch(&engine->watched, address, address + size);

    bool is_split = known->ends_in_branch || engine->slot_follows;
    bool is_plain = !known->has_entry && !known->may_change && !is_watched && !is_split &&
                    known->refused == GP_NOT_REFUSED;
    gp_blocks_give_slot(&engine->blocks, known,
                        is_plain ? known->key | (known->repeats ? REPEATS : 0) : 0);
    engine->step_index = engine->step_offset = 0;
    enter(engine, known, first + block->count);
    gp_hooks_set_attention(engine);
    if (is_split || known->may_change)
        engine->machine->attention_at = 0; /* what comes next depends on how this block ends */
}

static inline bool enter_quickly(struct gp_engine *engine, struct gp_known_block *known)
{
    uint64_t executed = gp_engine_executed(engine) + known->block.count;
    uint64_t attention = atomic_load_explicit(&engine->machine->attention_at, memory_order_relaxed);
    if (__builtin_expect(executed > attention, false))
        return false;
    enter(engine, known, executed);
    return true;
}

[[gnu::noinline]] static void on_other_block(struct gp_engine *engine, uint64_t address,
                                             uint32_t size)
{
    const struct gp_block_slot *slot = gp_block_slot(&engine->blocks, address);
    uint64_t key = gp_block_key(address, size);
    slot += (slot->key & ~REPEATS) != key;
    if ((slot->key & ~REPEATS) != key || (slot->key & REPEATS && is_spent(engine, slot->block)) ||
        !enter_quickly(engine, slot->block))
        attend(engine, address, size);
}

static void on_block(uc_engine *, uint64_t address, uint32_t size, void *context)
{
    struct gp_engine *engine = context;
    const struct gp_block_slot *slot = gp_block_slot(&engine->blocks, address);
    if (__builtin_expect(slot->key != gp_block_key(address, size), false) ||
        !enter_quickly(engine, slot->block))
        on_other_block(engine, address, size);
}

static void on_exception(uc_engine *, uint32_t number, void *context)
{
    struct gp_engine *engine = context;
    if (engine->halt == GP_HALT_NONE)
        engine->trap = (struct gp_trap){.kind = engine->port->classify(number), .number = number};
    gp_hooks_halt(engine, GP_HALT_EXCEPTION);
}

bool gp_hooks_install(struct gp_engine *engine)
{
    uc_hook hook;
    uc_engine *uc = engine->unicorn.uc;
    return !uc_hook_add(uc, &hook, UC_HOOK_BLOCK, on_block, engine, 1, 0) &&
           !uc_hook_add(uc, &hook, UC_HOOK_INTR, on_exception, engine, 1, 0);
}
