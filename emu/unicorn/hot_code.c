/* Picks what to translate from the blocks that Unicorn has counted. */
#include "base/error.h"
#include "emu/aot/emitter.h"
#include "emu/unicorn/engine_internal.h"

#include <inttypes.h>
#include <sys/param.h>

enum { REVIEW_PERIOD = 1000000 };
/* A review looks at every block, so it waits for enough work on Unicorn to hide that. */
enum { WORK_PER_REVIEW = 2000000, WORK_PER_BLOCK = 600 };
/* In the background the hottest code goes first, a little at a time, so that it is soon ready. */
enum { BACKGROUND_RUNS = 128, BACKGROUND_INSTRUCTIONS = 1200 };
/* Unicorn takes some 10 microseconds over each block that it meets, so up front a large module is
 * translated whole. */
enum { UP_FRONT_RUNS = 16, MANY_BLOCKS = 2000 };
/* Code this much colder than what leads to it is still worth not leaving for. */
enum { NEIGHBOUR_SHARE = 64 };
enum { HEAT_LEVELS = 64 };

typedef GP_ARRAY(struct gp_aot_seed) seed_list;

static struct gp_aot_seed seed_of(const struct gp_known_block *known, bool wanted)
{
    return (struct gp_aot_seed){.pc = known->block.pc,
                                .end = known->block.pc + known->block.size,
                                .runs = known->runs,
                                .sources = known->sources,
                                .wanted = wanted};
}

static bool needs_translation(struct gp_translation *translation,
                              const struct gp_known_block *known)
{
    if (known->may_change || known->given_up ||
        gp_aot_has_entry(translation->modules.dispatcher, known->block.pc))
        return false;
    const struct gp_aot_module *module =
        gp_ranges_find(&translation->modules.all, gp_block_address(known));
    return !module || known->sources & ~gp_aot_covered_sources(module, known->block.pc);
}

static bool gather_seeds(struct gp_engine *engine, const struct gp_aot_module *module,
                         uint64_t least_runs, bool hurry, seed_list *seeds)
{
    struct gp_translation *translation = &engine->translation;
    GP_TABLE_EACH (struct gp_known_block, known, &engine->blocks.all) {
        uint64_t address = gp_block_address(known);
        if (address < module->range.start || address >= module->range.end || !known->runs)
            continue;
        bool wanted = known->runs >= least_runs && needs_translation(translation, known);
        known->given_up |= wanted && !hurry; /* it is asked for once, whatever comes of that */
        struct gp_aot_seed seed = seed_of(known, wanted);
        if (gp_aot_has_entry(translation->modules.dispatcher, known->block.pc))
            seed.runs = 0;
        /* In the background old units have run, so their exits show in the sources. */
        seed.is_old = hurry && gp_aot_covered_sources(module, known->block.pc);
        if (!gp_array_push(seeds, seed))
            return false;
    }
    return true;
}

static struct gp_aot_job *start_job(struct gp_engine *engine, const struct gp_aot_module *module,
                                    uint64_t least_runs, bool hurry)
{
    struct gp_translation *translation = &engine->translation;
    struct gp_aot_request request = gp_aot_request_for(&translation->modules, module);
    struct gp_aot_job *job = nullptr;
    seed_list seeds = {};
    if (!gather_seeds(engine, module, least_runs, hurry, &seeds)) {
        gp_out_of_memory(&translation->failure);
    } else if (seeds.count) {
        request.seeds = seeds.items;
        request.seed_count = seeds.count;
        request.least_runs = MAX(least_runs / NEIGHBOUR_SHARE, 1);
        job = gp_aot_job_start(&request, translation->modules.cache, hurry, &translation->failure);
    }
    gp_array_free(&seeds);
    return job;
}

static void start_on_hottest(struct gp_engine *engine)
{
    struct gp_translation *translation = &engine->translation;
    struct gp_known_block *hottest = nullptr;
    uint64_t instructions[HEAT_LEVELS] = {};
    GP_TABLE_EACH (struct gp_known_block, known, &engine->blocks.all) {
        /* An entry that was being passed by gets another try. */
        if (known->credit < 0)
            gp_blocks_take_slot(&engine->blocks, known);
        known->credit = MAX(known->credit, 0);
        if (known->runs < BACKGROUND_RUNS || !needs_translation(translation, known))
            continue;
        instructions[63 - __builtin_clzll(known->runs)] += known->block.count;
        if (!hottest || known->runs > hottest->runs)
            hottest = known;
    }

    if (!hottest)
        return;
    unsigned level = 63 - __builtin_clzll(hottest->runs);
    for (uint64_t total = instructions[level]; UINT64_C(1) << level > BACKGROUND_RUNS; level--)
        if ((total += instructions[level - 1]) > BACKGROUND_INSTRUCTIONS)
            break;
    const struct gp_aot_module *module =
        gp_aot_module_for(&translation->modules, gp_block_address(hottest));
    if (module)
        translation->job = start_job(engine, module, UINT64_C(1) << level, false);
    hottest->given_up = true;
}

static void finish_job(struct gp_translation *translation)
{
    if (translation->job)
        gp_aot_modules_finish_job(&translation->modules, translation->job, &translation->failure);
    translation->job = nullptr;
}

void gp_engine_forking(struct gp_engine *engine)
{
    struct gp_translation *translation = &engine->translation;
    if (!translation->job)
        return;
    gp_aot_job_hold(translation->job);
    if (gp_aot_job_is_done(translation->job)) /* a thread that is ending takes locks too */
        finish_job(translation);
}

void gp_engine_forked(struct gp_engine *engine, bool in_child)
{
    if (in_child)
        engine->translation.job = nullptr; /* its threads are not here */
    else if (engine->translation.job)
        gp_aot_job_release(engine->translation.job);
}

void gp_hot_code_review(struct gp_engine *engine)
{
    struct gp_translation *translation = &engine->translation;
    uint64_t executed = gp_engine_executed(engine);
    translation->review_at = executed + REVIEW_PERIOD;
    if (translation->job && gp_aot_job_is_done(translation->job))
        finish_job(translation);
    if (translation->job || translation->failure.code || engine->in_translated_code ||
        !gp_translation_is_usable(engine))
        return;
    uint64_t work = executed - translation->instructions + translation->trips * GP_TRIP_COST;
    if (work - translation->work_reviewed <
        MAX(WORK_PER_REVIEW, WORK_PER_BLOCK * gp_table_count(&engine->blocks.all)))
        return;
    translation->work_reviewed = work;
    start_on_hottest(engine);
}

static void translate_now(struct gp_engine *engine, const struct gp_aot_module *module)
{
    struct gp_translation *translation = &engine->translation;
    size_t blocks = 0;
    GP_TABLE_EACH (struct gp_known_block, known, &engine->blocks.all)
        blocks += gp_ranges_find(&translation->modules.all, gp_block_address(known)) == module;
    finish_job(translation);
    if (!translation->failure.code)
        translation->job =
            start_job(engine, module, blocks > MANY_BLOCKS ? 1 : UP_FRONT_RUNS, true);
    finish_job(translation);
}

void gp_hot_code_forget(struct gp_engine *engine, uint64_t start, uint64_t end)
{
    const gp_machine_options *options = &engine->machine->options;
    struct gp_aot_modules *modules = &engine->translation.modules;
    /* Up front, nothing has run as translated code, so the counts hold for either variant. */
    for (struct gp_aot_module *module = gp_ranges_from(&modules->all, start);
         options->engine == GP_ENGINE_UP_FRONT && module && module->range.start < end;
         module = gp_ranges_next(module)) {
        translate_now(engine, module);
        if (options->one_translation)
            continue;
        gp_aot_module_load(modules, module, module->variant ^ GP_AOT_TRACED);
        translate_now(engine, module);
    }
    gp_aot_modules_forget(modules, start, end);
}

static bool can_translate(const gp_machine *machine, gp_error *error)
{
    if (!machine->engine)
        return gp_fail(error, GP_ERROR_USAGE, "nothing is loaded");
    return machine->engine->translation.enabled ||
           gp_fail(error, GP_ERROR_USAGE,
                   "translation needs the auto engine, a host CPU with AVX2, and HOME or "
                   "XDG_CACHE_HOME");
}

bool gp_machine_translate(gp_machine *machine, gp_error *error)
{
    if (!can_translate(machine, error))
        return false;
    struct gp_engine *engine = machine->engine;
    struct gp_translation *translation = &engine->translation;

    GP_TABLE_EACH (struct gp_known_block, known, &engine->blocks.all)
        if (known->runs >= UP_FRONT_RUNS)
            gp_aot_module_for(&translation->modules, gp_block_address(known));
    if (machine->options.engine == GP_ENGINE_UP_FRONT)
        gp_engine_forget_code(engine, 0, UINT64_MAX);
    for (const struct gp_aot_module *module = gp_ranges_from(&translation->modules.all, 0); module;
         module = gp_ranges_next(module))
        translate_now(engine, module);
    if (translation->failure.code && error)
        *error = translation->failure;
    return !translation->failure.code;
}

bool gp_engine_write_translation(struct gp_engine *engine, uint64_t start, uint64_t end, FILE *out,
                                 gp_error *error)
{
    gp_machine *machine = engine->machine;
    const struct gp_region *region = gp_memory_region(machine->memory, start);
    if (!region)
        return gp_fail(error, GP_ERROR_NOT_FOUND, "there is no code at %#" PRIx64, start);
    uint64_t base = region->range.start;
    struct gp_aot_code code = {
        .arch = machine->arch,
        .base = base,
        .size = gp_memory_extent(machine->memory, base, region->range.end - base, GP_READ),
        .bytes = gp_memory_base(machine->memory) + base};
    seed_list seeds = {};
    struct gp_aot_plan plan = {};
    bool worked = true;
    GP_TABLE_EACH (struct gp_known_block, known, &engine->blocks.all)
        if (known->runs && gp_block_address(known) >= start && gp_block_address(known) < end)
            worked &= gp_array_push(&seeds, seed_of(known, true));
    worked =
        worked && gp_aot_code_open(&code) && gp_aot_plan(&plan, &code, seeds.items, seeds.count, 1);
    if (worked && plan.unit_count)
        gp_aot_emit_prelude(&code, out);
    for (unsigned unit = 0; worked && unit < plan.unit_count; unit++)
        worked = gp_aot_emit_unit(&plan, unit, out);
    gp_aot_plan_free(&plan);
    gp_aot_code_close(&code);
    gp_array_free(&seeds);
    if (!worked)
        return gp_out_of_memory(error);
    return plan.unit_count || gp_fail(error, GP_ERROR_NOT_FOUND, "none of that code has run");
}
