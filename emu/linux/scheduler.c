/* The run loop. Which thread runs depends on instruction counts and on what the guest waits for,
 * never on pokes or stops, so that a profiler cannot change the order. */
#include "emu/calls.h"
#include "emu/linux/syscall.h"

/* Whether anything could have to happen at the end of a slice. */
static bool needs_slices(const struct gp_process *process)
{
    const struct gp_task *current = process->scheduler.current;
    return process->scheduler.tasks.head != &current->entry || gp_table_next(current) ||
           process->clocks.timers.count || process->family.children.count;
}

static void start_turn(struct gp_process *process)
{
    struct gp_scheduler *scheduler = &process->scheduler;
    gp_serve_events(process);
    struct gp_task *next = TAILQ_FIRST(&scheduler->runnable);
    if (!next || process->ended)
        return;
    gp_task_switch(process, next);
    scheduler->slice_end = gp_machine_instructions(process->machine) + GP_SLICE;
    if (next->wait.again)
        gp_syscall_attempt(process);
}

void gp_end_turn(struct gp_process *process)
{
    struct gp_scheduler *scheduler = &process->scheduler;
    gp_task_move(scheduler->current, &scheduler->runnable);
    scheduler->slice_end = 0;
}

static void run_guest_code(struct gp_process *process)
{
    uint64_t slice_end = needs_slices(process) ? process->scheduler.slice_end : UINT64_MAX;
    struct gp_trap trap;
    switch (gp_machine_execute(process->machine, slice_end, &trap)) {
    case GP_EXIT_TRAP:
        if (trap.kind == GP_TRAP_SYSCALL)
            gp_syscall_enter(process);
        else if (trap.kind != GP_TRAP_WAIT)
            gp_serve_fault(process, &trap);
        break;
    case GP_EXIT_SLICE:
        gp_end_turn(process);
        break;
    case GP_EXIT_POKED:
        gp_machine_drain_wakes(process->machine);
        break;
    case GP_EXIT_LIMIT:
        process->ended = true;
        process->outcome = (gp_outcome){.end = GP_END_LIMIT};
        break;
    case GP_EXIT_FAILED:
        break;
    }
}

static void run_threads(struct gp_process *process, gp_outcome *outcome)
{
    struct gp_scheduler *scheduler = &process->scheduler;
    while (!process->ended && !process->machine->failure.code) {
        if (gp_machine_take_stop(process->machine)) {
            *outcome = (gp_outcome){.end = GP_END_STOPPED};
            return;
        }
        if (gp_signals_take_inbox(process))
            continue;
        if (!scheduler->slice_end)
            start_turn(process);
        else if (scheduler->current->signals.alerted)
            gp_signals_deliver(process);
        else
            run_guest_code(process);
    }
    *outcome = process->outcome;
    gp_release_vfork_parent(process);
    /* Whoever reads from the guest need not wait while its profile is written. */
    if (outcome->end != GP_END_EXEC)
        gp_descriptors_close(process, false);
}

bool gp_scheduler_run(struct gp_system *system, gp_outcome *outcome)
{
    struct gp_process *process = (struct gp_process *)system;
    /* A guest's failed write raises these on the host; gp_call_wrote() passes them on. */
    sigset_t from_writes, before;
    sigemptyset(&from_writes);
    sigaddset(&from_writes, SIGPIPE);
    sigaddset(&from_writes, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &from_writes, &before);
    gp_set_cpu_time(process, process->clocks.cpu_used);
    run_threads(process, outcome);
    process->clocks.cpu_used = gp_cpu_time(process);
    while (sigtimedwait(&from_writes, nullptr, &(struct timespec){}) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return !process->machine->failure.code;
}
