/* Takes turns between Unicorn and translated code, so that nobody can tell. */
#include "arch/lifter.h"
#include "base/bytes.h"
#include "emu/unicorn/engine_internal.h"

#include <stdlib.h>
#include <sys/param.h>

/* An entry that keeps leading straight back to Unicorn is passed by, until the next review. */
enum { MOST_CREDIT = 100 * GP_TRIP_COST, LEAST_CREDIT = -4 * GP_TRIP_COST };

void gp_translation_open(struct gp_engine *engine)
{
    struct gp_translation *translation = &engine->translation;
    gp_machine *machine = engine->machine;
    translation->enabled = machine->options.engine != GP_ENGINE_UNICORN &&
                           gp_aot_modules_open(&translation->modules, machine->memory);
    translation->modules.keeps_copies =
        translation->enabled && machine->options.engine == GP_ENGINE_UP_FRONT;
    translation->review_at = translation->enabled ? 0 : UINT64_MAX;
    translation->first = translation->work_reviewed = gp_engine_executed(engine);
}

void gp_translation_close(struct gp_engine *engine)
{
    struct gp_translation *translation = &engine->translation;
    if (translation->job) {
        gp_aot_job_cancel(translation->job);
        gp_aot_job_finish(translation->job, nullptr, nullptr, nullptr);
    }
    gp_aot_modules_close(&translation->modules);
    gp_table_clear(&translation->trip_sites, free);
}

static unsigned wanted_variant(const struct gp_engine *engine)
{
    return (engine->translation.keeps_all_flags ? GP_AOT_PRECISE : 0) |
           (engine->tracer ? GP_AOT_TRACED : 0);
}

bool gp_translation_is_usable(const struct gp_engine *engine)
{
    const struct gp_translation *translation = &engine->translation;
    return translation->enabled && engine->machine->options.engine == GP_ENGINE_AUTO &&
           !engine->stepping && (!engine->tracer || engine->tracer->quiet_block) &&
           translation->modules.variant == wanted_variant(engine);
}

static bool has_entry(struct gp_engine *engine, uint64_t pc)
{
    return gp_translation_is_usable(engine) &&
           gp_aot_has_entry(engine->translation.modules.dispatcher, pc);
}

/* Blocks that Unicorn has been counting the quick way may have gained an entry. */
static void notice_changes(struct gp_engine *engine)
{
    struct gp_translation *translation = &engine->translation;
    if (translation->changes_seen != translation->modules.changes)
        gp_blocks_clear_slots(&engine->blocks);
    translation->changes_seen = translation->modules.changes;
}

bool gp_translation_takes(struct gp_engine *engine, struct gp_known_block *known)
{
    struct gp_translation *translation = &engine->translation;
    if (gp_engine_executed(engine) >= translation->review_at)
        gp_hot_code_review(engine);
    known->has_entry = false;
    if (!gp_translation_is_usable(engine) && !translation->modules.keeps_copies)
        return false;
    /* Code from no file may be a JIT's, and gone in a moment: it waits until it is hot. */
    const struct gp_region *region =
        known->runs || known->may_change
            ? nullptr
            : gp_memory_region(engine->machine->memory, gp_block_address(known));
    if (region && region->file)
        gp_aot_module_for(&translation->modules, gp_block_address(known));
    notice_changes(engine);

    known->has_entry = has_entry(engine, known->block.pc) && known->credit > LEAST_CREDIT;

    bool takes = known->has_entry && !translation->unicorn_first && !engine->slot_follows &&
                 !known->bound[0];
    translation->unicorn_first = false;
    translation->came_from = takes ? known : nullptr;
    return takes;
}

bool gp_translation_is_next(struct gp_engine *engine)
{
    struct gp_translation *translation = &engine->translation;
    if (translation->enabled && translation->modules.variant != wanted_variant(engine)) {
        gp_engine_forget_code(engine, 0, UINT64_MAX); /* so that all of it is met afresh */
        translation->modules.variant = wanted_variant(engine);
    }
    if (translation->unicorn_first || !has_entry(engine, engine->cpu.pc))
        return false;
    const struct gp_arch *arch = engine->unicorn.arch;
    const struct gp_cpu *cpu = gp_engine_cpu(engine, GP_CPU_ALL);
    translation->unicorn_first = cpu->state || cpu->reg[arch->sp] > gp_low_bits(arch->address_bits);
    return !translation->unicorn_first;
}

struct stint {
    struct gp_engine *engine;
    uint64_t paid_until; /* the count at which the budget is 0 */
};

static void settle(struct stint *stint, int64_t budget)
{
    gp_engine_set_executed(stint->engine, stint->paid_until - budget);
}

/* One short of the next event, so that the run before a slice's end is seen to end. */
static int64_t grant(struct stint *stint)
{
    struct gp_engine *engine = stint->engine;
    uint64_t executed = gp_engine_executed(engine), next = gp_hooks_next_event(engine);
    int64_t budget = next > executed ? (int64_t)MIN(next - executed - 1, GP_AOT_LARGEST_BUDGET) : 0;
    stint->paid_until = executed + budget;
    return budget;
}

static bool learn_block(struct gp_engine *engine, const struct gp_aot_stop *run)
{
    struct gp_aot_tracer *tracer = gp_aot_tracer(engine->translation.modules.dispatcher);
    struct gp_known_block *known =
        gp_blocks_learn(engine, gp_code_location(engine->unicorn.arch, engine->cpu.pc), run->size);
    tracer->learnt = known ? &known->block : nullptr;
    return known;
}

static bool admit(void *context, const struct gp_aot_stop *run, int64_t *budget)
{
    struct stint *stint = context;
    struct gp_engine *engine = stint->engine;
    if (run->kind == GP_SITE_FIRST_TRACE)
        return learn_block(engine, run);
    settle(stint, *budget);
    if (!gp_hooks_admit(engine, run->size, run->count, run->kind == GP_SITE_EXCLUSIVE_RUN))
        return false;
    if (gp_engine_executed(engine) >= engine->translation.review_at)
        gp_hot_code_review(engine);
    *budget = grant(stint);
    return true;
}

static void note_trip(struct gp_engine *engine, gp_trip_cause cause)
{
    struct gp_translation *translation = &engine->translation;
    uint64_t address = engine->cpu.pc;
    struct gp_trip_site *site = gp_table_find(&translation->trip_sites, &address, sizeof address);
    translation->trips++;
    if (!site && (site = calloc(1, sizeof *site))) {
        *site = (struct gp_trip_site){.pc = address, .cause = cause};
        if (!gp_table_add(&translation->trip_sites, site, &site->pc, sizeof address)) {
            free(site);
            return;
        }
    }
    if (site)
        site->count++;
}

static void leave_to_unicorn(struct gp_engine *engine, const struct gp_aot_stop *stop,
                             uint64_t gained)
{
    static const gp_trip_cause causes[GP_SITE_SYSCALL] = {[GP_SITE_UNLIFTED] = GP_TRIP_UNLIFTED,
                                                          [GP_SITE_DEFERRED] = GP_TRIP_RARE_CASE,
                                                          [GP_SITE_FAULT] = GP_TRIP_FAULT};
    struct gp_translation *translation = &engine->translation;
    struct gp_known_block *entry = translation->came_from;
    if (entry)
        entry->credit =
            MIN(entry->credit + (int64_t)MIN(gained, MOST_CREDIT) - GP_TRIP_COST, MOST_CREDIT);
    if (engine->tracer && stop->kind >= GP_SITE_DEFERRED && !engine->machine->failure.code) {
        struct gp_block *block = engine->tracer->shortcut->last;
        GP_NOTIFY(engine->machine, block_cut_short, block, block->count - stop->count);
    }
    translation->unicorn_first = true;
    if (stop->kind != GP_SITE_RUN)
        engine->falls_to = gp_code_location(engine->unicorn.arch, engine->cpu.pc);
    engine->source = UINT64_MAX;
    note_trip(engine, causes[stop->kind]);
}

static struct gp_aot_stop dispatch(struct stint *stint, struct gp_cpu *cpu, int64_t *budget)
{
    struct gp_aot_dispatcher *dispatcher = stint->engine->translation.modules.dispatcher;
    struct gp_aot_tracer *tracer = gp_aot_tracer(dispatcher);
    struct gp_observer *observer = stint->engine->tracer;
    if (!observer)
        return gp_aot_dispatch(dispatcher, cpu, budget, admit, stint);
    struct gp_shortcut *home = observer->shortcut;
    *tracer = (struct gp_aot_tracer){observer->quiet_block, observer->context, *home, nullptr};
    observer->shortcut = &tracer->shortcut;
    struct gp_aot_stop stop = gp_aot_dispatch(dispatcher, cpu, budget, admit, stint);
    *home = tracer->shortcut;
    observer->shortcut = home;
    return stop;
}

bool gp_translation_run(struct gp_engine *engine)
{
    struct gp_translation *translation = &engine->translation;
    struct gp_cpu *cpu = gp_engine_edit_cpu(engine, GP_CPU_ALL);
    if (engine->port->derive)
        engine->port->derive(cpu);
    uint64_t first = gp_engine_executed(engine);
    struct stint stint = {.engine = engine};
    int64_t budget = grant(&stint);
    engine->halt = GP_HALT_NONE;
    engine->in_translated_code = true;
    struct gp_aot_stop stop = dispatch(&stint, cpu, &budget);
    engine->in_translated_code = false;
    settle(&stint, budget);
    translation->instructions += gp_engine_executed(engine) - first;

    if (stop.kind == GP_SITE_SYSCALL) {
        engine->trap =
            (struct gp_trap){.kind = GP_TRAP_SYSCALL,
                             .instruction = gp_code_location(engine->unicorn.arch, cpu->pc)};
        cpu->pc += stop.size;
        engine->falls_to = engine->trap.instruction + stop.size;
        engine->source = UINT64_MAX;
        engine->exit = GP_EXIT_TRAP;
        engine->halt = GP_HALT_EXIT;
    }
    if (engine->halt != GP_HALT_EXIT)
        leave_to_unicorn(engine, &stop, gp_engine_executed(engine) - first);
    translation->came_from = nullptr;
    return engine->halt != GP_HALT_EXIT;
}
