#include "base/bytes.h"
#include "base/error.h"
#include "emu/unicorn/engine_internal.h"

#include <stdlib.h>
#include <sys/mman.h>

struct gp_engine *gp_engine_create(gp_machine *machine, gp_error *error)
{
    struct gp_engine *engine = calloc(1, sizeof *engine);
    if (!engine) {
        gp_out_of_memory(error);
        return nullptr;
    }
    engine->machine = machine;
    engine->port = machine->arch->unicorn;
    if (!(gp_blocks_create(engine) || gp_out_of_memory(error)) ||
        !gp_instance_open(engine, error)) {
        gp_engine_destroy(engine);
        return nullptr;
    }
    struct gp_cpu *cpu = gp_engine_edit_cpu(engine, GP_CPU_ALL);
    memset(cpu->reg, 0, machine->arch->general_count * sizeof *cpu->reg);
    gp_translation_open(engine);
    gp_engine_observers_changed(engine);
    return engine;
}

void gp_engine_destroy(struct gp_engine *engine)
{
    if (!engine)
        return;
    gp_translation_close(engine);
    gp_blocks_destroy(engine);
    gp_instance_close(engine);
    free(engine);
}

void gp_engine_observers_changed(struct gp_engine *engine)
{
    struct gp_observer *tracer = nullptr;
    engine->stepping = false;
    GP_EACH_OBSERVER (observer, engine->machine) {
        tracer = observer->block ? observer : tracer;
        engine->stepping |= observer->step != nullptr;
    }
    if (tracer != engine->tracer)
        GP_TABLE_EACH (struct gp_known_block, known, &engine->blocks.all)
            known->block.note = nullptr;
    engine->tracer = tracer;
    engine->machine->attention_at = 0;
}

void gp_engine_forget_code(struct gp_engine *engine, uint64_t start, uint64_t end)
{
    gp_hot_code_forget(engine, start, end);
    gp_blocks_forget(engine, start, end);
}

void gp_engine_forget_pages(struct gp_engine *engine, uint64_t start, uint64_t end)
{
    gp_view_forget_pages(engine, start, end);
}

void gp_engine_keep_all_flags(struct gp_engine *engine)
{
    engine->translation.keeps_all_flags = true;
}

void gp_engine_repeat_trapped(struct gp_engine *engine)
{
    engine->step_repeats = true;
}

void gp_engine_retire_trapped(struct gp_engine *engine)
{
    gp_registers_store(engine);
    if (engine->trapped_size)
        gp_hooks_retire(engine, gp_code_location(engine->unicorn.arch, engine->cpu.pc),
                        engine->trapped_size);
    engine->trapped_size = 0;
}

/* Another process has cut a file short under a page that was good when we checked it. The access
 * cannot be undone, so it finds zeros, and the guest gets its trap at the end of the block. */
static bool lose_page(struct gp_engine *engine, const siginfo_t *fault)
{
    struct gp_memory *memory = engine->machine->memory;
    uint64_t address = (uint8_t *)fault->si_addr - gp_memory_base(memory);
    if (fault->si_signo != SIGBUS || address >= gp_memory_size(memory) ||
        mmap(gp_memory_base(memory) + gp_align_down(address, GP_PAGE_SIZE), GP_PAGE_SIZE,
             PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        return false;
    engine->lost_page = address | 1;
    gp_machine_poke(engine->machine);
    return true;
}

bool gp_engine_recover(struct gp_engine *engine, const siginfo_t *fault, ucontext_t *host)
{
    if (fault->si_signo == SIGABRT)
        return gp_instance_survive_abort(engine, fault, host);
    return (engine->in_translated_code &&
            gp_aot_modules_recover(&engine->translation.modules, host)) ||
           lose_page(engine, fault);
}

static bool take_lost_page(struct gp_engine *engine)
{
    if (!engine->lost_page)
        return false;
    engine->trap =
        (struct gp_trap){.kind = GP_TRAP_PAST_END_OF_FILE,
                         .instruction = gp_code_location(engine->unicorn.arch, engine->cpu.pc),
                         .address = atomic_exchange(&engine->lost_page, 0) - 1,
                         .access = GP_READ};
    return true;
}

/* One run of Unicorn. Returns whether the guest can simply go on. */
static bool run_unicorn(struct gp_engine *engine)
{
    if (engine->stale.end)
        gp_engine_forget_code(engine, engine->stale.start, engine->stale.end);
    engine->stale = (struct gp_watch){};
    engine->exit = GP_EXIT_FAILED;
    gp_registers_store(engine);
    if (!gp_hooks_rewatch(engine))
        return gp_out_of_memory(&engine->machine->failure);
    gp_view_refresh(engine);
    gp_hooks_set_attention(engine);
    uc_err result = gp_instance_run(engine);
    if (engine->halt == GP_HALT_EXIT || engine->halt == GP_HALT_RESTART)
        return engine->halt == GP_HALT_RESTART;
    engine->exit = GP_EXIT_TRAP;
    return !gp_traps_settle(engine, result);
}

enum gp_exit gp_engine_run(struct gp_engine *engine, uint64_t slice_end, struct gp_trap *trap)
{
    gp_machine *machine = engine->machine;
    engine->slice_end = slice_end;
    engine->limit =
        machine->options.max_instructions ? machine->options.max_instructions : UINT64_MAX;
    engine->cpu.pc &= gp_low_bits(8 * machine->arch->word_size);
    if (engine->cpu.pc != engine->left_at) {
        engine->falls_to = gp_code_location(machine->arch, engine->cpu.pc);
        engine->step_repeats = engine->translation.unicorn_first = false;
        engine->source = UINT64_MAX;
    }
    /* A fault costs far more in translated code. Entered from Unicorn, a polling loop loses its
     * credit and stays there. */
    engine->translation.unicorn_first |= engine->touched_device;
    engine->touched_device = false;
    while (gp_translation_is_next(engine) ? gp_translation_run(engine) : run_unicorn(engine))
        continue;
    if (engine->exit == GP_EXIT_SLICE)
        gp_registers_scrub(engine); /* clears the exclusive monitor, whichever engine has it */
    engine->left_at = engine->cpu.pc;
    if (machine->failure.code)
        return GP_EXIT_FAILED;
    if (engine->exit == GP_EXIT_POKED && take_lost_page(engine))
        engine->exit = GP_EXIT_TRAP;
    *trap = engine->trap;
    return engine->exit;
}
