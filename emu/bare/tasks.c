/* Handlers, and the tasks that they switch between. A handler that returns to another stack than it
 * came from has switched tasks, and observers see each task as a thread. */
#include "arch/call_abi.h"
#include "base/error.h"
#include "emu/bare/bare.h"
#include "loader/symbols.h"

static void name_after_function(const gp_machine *machine, struct gp_thread *thread)
{
    uint64_t location = gp_code_location(machine->arch, thread->entry_pc), bias;
    const struct gp_region *region = gp_memory_region(machine->memory, location);
    struct gp_symbols *symbols =
        region && gp_region_image(region, &bias) ? gp_file_symbols(region->file, nullptr) : nullptr;
    const struct gp_symbol *symbol = symbols ? gp_symbols_find(symbols, location - bias) : nullptr;
    if (symbol)
        snprintf(thread->name, sizeof thread->name, "%s", gp_symbols_name(symbols, symbol));
}

static void switch_to(struct gp_bare *bare, struct gp_bare_task *task)
{
    if (bare->machine->thread)
        GP_NOTIFY(bare->machine, thread_switching, &task->thread);
    bare->machine->thread = &task->thread;
}

/* A task that began where a new one does is over, and its stack is in use again. */
static void end_tasks_at(struct gp_bare *bare, uint64_t entry_sp)
{
    for (struct gp_bare_task **link = &bare->tasks, *task; (task = *link);) {
        if (task->thread.entry_sp != entry_sp || &task->thread == bare->machine->thread ||
            bare->machine->host_calls) {
            link = &task->next;
            continue;
        }
        GP_NOTIFY(bare->machine, thread_ended, &task->thread);
        *link = task->next;
        free(task);
    }
}

bool gp_bare_start_task(struct gp_bare *bare, bool entered_once)
{
    gp_machine *machine = bare->machine;
    const struct gp_arch *arch = machine->arch;
    const struct gp_cpu *cpu = gp_engine_cpu(machine->engine, GP_CPU_GENERAL);
    struct gp_bare_task *task = malloc(sizeof *task);
    if (!task)
        return gp_out_of_memory(&machine->failure);
    // NOLINTNEXTLINE(*ArrayBound): an ISA whose calls push nothing has an lr
    uint64_t link = gp_call_push_size(arch) ? gp_host_return_address(machine) : cpu->reg[arch->lr];
    bare->task_count++;
    *task =
        (struct gp_bare_task){.thread = {.id = bare->task_count,
                                         .number = bare->task_count,
                                         .entry_pc = cpu->pc,
                                         .entry_sp = cpu->reg[arch->sp],
                                         .beginning = {entered_once && machine->thread ? 0 : link,
                                                       entered_once, nullptr}},
                              .next = bare->tasks};
    bare->tasks = task;
    if (bare->core.controller)
        name_after_function(machine, &task->thread);
    GP_NOTIFY(machine, thread_started, &task->thread);
    switch_to(bare, task);
    end_tasks_at(bare, task->thread.entry_sp);
    return true;
}

void gp_bare_free_tasks(struct gp_bare *bare)
{
    for (struct gp_bare_task *task; (task = bare->tasks); free(task))
        bare->tasks = task->next;
}

void gp_bare_enter_handler(struct gp_bare *bare)
{
    gp_machine *machine = bare->machine;
    struct gp_thread *thread = machine->thread;
    if (bare->depth == GP_MOST_NESTED_HANDLERS)
        return;
    struct gp_interruption *interruption = &bare->interruptions[bare->depth];
    struct gp_cpu cpu = *gp_engine_cpu(machine->engine, GP_CPU_ALL);
    *interruption =
        (struct gp_interruption){cpu, thread->entry_pc, thread->entry_sp, thread->beginning};
    uint64_t returns_to;
    if (!bare->core.model->controller->enter(gp_bare_core(bare, &cpu), &returns_to))
        return;
    bare->depth++;
    gp_engine_switch(machine->engine, &cpu);
    thread->entry_pc = cpu.pc;
    thread->entry_sp = cpu.reg[machine->arch->sp];
    thread->beginning = (struct gp_beginning){returns_to, true, interruption};
    GP_NOTIFY(machine, interrupted, &interruption->cpu, returns_to);
}

void gp_bare_switch_task(struct gp_bare *bare, uint64_t old_sp, bool entered_once)
{
    uint64_t sp = gp_engine_register(bare->machine->engine, bare->machine->arch->sp);
    struct gp_bare_task *task = bare->tasks;
    ((struct gp_bare_task *)bare->machine->thread)->suspended_sp = old_sp;
    while (task && task->suspended_sp != sp)
        task = task->next;
    if (!task) {
        gp_bare_start_task(bare, entered_once);
        return;
    }
    task->suspended_sp = 0;
    switch_to(bare, task);
}

enum gp_effect gp_bare_leave_handler(struct gp_bare *bare)
{
    gp_machine *machine = bare->machine;
    struct gp_cpu cpu = *gp_engine_cpu(machine->engine, GP_CPU_ALL);
    enum gp_effect effect = bare->core.model->controller->leave(gp_bare_core(bare, &cpu));
    if (effect == GP_EFFECT_NONE)
        return effect;
    const struct gp_interruption *interruption = &bare->interruptions[--bare->depth];
    struct gp_thread *thread = machine->thread;
    thread->entry_pc = interruption->entry_pc;
    thread->entry_sp = interruption->entry_sp;
    thread->beginning = interruption->beginning;

    /* To observers, the handler returns to the old task, which then gives way. */
    uint64_t old_sp = interruption->cpu.reg[machine->arch->sp], sp = cpu.reg[machine->arch->sp];
    bool switches = !bare->depth && sp != old_sp;
    gp_engine_switch(machine->engine, switches ? &interruption->cpu : &cpu);
    GP_NOTIFY(machine, resumed);
    if (switches) {
        gp_engine_switch(machine->engine, &cpu);
        gp_bare_switch_task(bare, old_sp, false);
    }
    return effect;
}
