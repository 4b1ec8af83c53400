/* Threads, and the lists that they wait on. */
#include "emu/linux/process.h"

#include <stdio.h>

void gp_scheduler_start(struct gp_scheduler *scheduler)
{
    TAILQ_INIT(&scheduler->runnable);
    TAILQ_INIT(&scheduler->polling);
    TAILQ_INIT(&scheduler->settled);
    scheduler->epoll = -1;
    for (size_t i = 0; i < GP_FUTEX_BUCKETS; i++)
        TAILQ_INIT(&scheduler->futexes[i]);
}

void gp_task_move(struct gp_task *task, struct gp_task_list *list)
{
    if (task->wait.list)
        TAILQ_REMOVE(task->wait.list, task, wait.links);
    if (list)
        TAILQ_INSERT_TAIL(list, task, wait.links);
    task->wait.list = list;
}

void gp_task_switch(struct gp_process *process, struct gp_task *next)
{
    struct gp_scheduler *scheduler = &process->scheduler;
    struct gp_task *previous = scheduler->current;
    gp_machine *machine = process->machine;
    if (next == previous)
        return;
    if (previous) {
        GP_NOTIFY(machine, thread_switching, &next->thread);
        previous->cpu = *gp_engine_cpu(machine->engine, GP_CPU_ALL);
        uint64_t now = gp_cpu_time(process);
        previous->cpu_time += now - scheduler->turn_start;
        scheduler->turn_start = now;
    }
    gp_engine_switch(machine->engine, &next->cpu);
    scheduler->current = next;
    machine->thread = &next->thread;
    machine->in_system_call = next->wait.again;
}

uint64_t gp_task_cpu_time(const struct gp_process *process, const struct gp_task *task)
{
    const struct gp_scheduler *scheduler = &process->scheduler;
    return task->cpu_time +
           (task == scheduler->current ? gp_cpu_time(process) - scheduler->turn_start : 0);
}

struct gp_task *gp_task_create(struct gp_process *process, int32_t tid, const struct gp_cpu *cpu,
                               const char *name)
{
    struct gp_scheduler *scheduler = &process->scheduler;
    struct gp_task *task = calloc(1, sizeof *task);
    if (!task)
        return nullptr;
    task->tid = tid;
    if (!gp_table_add(&scheduler->tasks, task, &task->tid, sizeof task->tid)) {
        free(task);
        return nullptr;
    }
    task->cpu = *cpu;
    task->thread = (struct gp_thread){.id = tid,
                                      .number = ++scheduler->threads_made,
                                      .entry_pc = cpu->pc,
                                      .entry_sp = cpu->reg[process->arch->sp]};
    snprintf(task->thread.name, sizeof task->thread.name, "%s", name);
    task->wait.task = task;
    gp_task_move(task, &scheduler->runnable);
    if (!scheduler->current)
        gp_task_switch(process, task);
    GP_NOTIFY(process->machine, thread_started, &task->thread);
    return task;
}

struct gp_task *gp_task_find(const struct gp_process *process, int64_t tid)
{
    int32_t key = (int32_t)tid;
    return gp_table_find(&process->scheduler.tasks, &key, sizeof key);
}

bool gp_task_change_tid(struct gp_process *process, struct gp_task *task, int32_t tid)
{
    gp_table_remove(&process->scheduler.tasks, task);
    task->thread.id = task->tid = tid;
    return gp_table_add(&process->scheduler.tasks, task, &task->tid, sizeof task->tid);
}

void gp_task_rename(struct gp_process *process, struct gp_task *task, const char *name,
                    size_t length)
{
    size_t size = sizeof task->thread.name;
    memcpy(memset(task->thread.name, 0, size), name,
           strnlen(name, length < size ? length : size - 1));
    GP_NOTIFY(process->machine, thread_renamed, &task->thread);
}

void gp_task_destroy(struct gp_process *process, struct gp_task *task)
{
    struct gp_scheduler *scheduler = &process->scheduler;
    gp_task_cancel_wait(process, task);
    gp_task_move(task, nullptr);
    if (gp_task_find(process, task->tid) == task)
        gp_table_remove(&scheduler->tasks, task);
    if (task == scheduler->current && scheduler->tasks.head) {
        struct gp_task *next = TAILQ_FIRST(&scheduler->runnable);
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a thread leaves its list before it is freed
        gp_task_switch(process, next ? next : (struct gp_task *)scheduler->tasks.head);
        scheduler->slice_end = 0;
    }
    GP_NOTIFY(process->machine, thread_ended, &task->thread);
    if (task == scheduler->current) {
        scheduler->current = nullptr;
        process->machine->thread = nullptr;
    }
    gp_vfork_destroy(task->wait.vfork);
    gp_opening_destroy(task->wait.opening);
    gp_signal_queue_clear(&task->signals.pending);
    gp_array_free(&task->wait.descriptors);
    free(task);
}

void gp_tasks_destroy(struct gp_process *process, bool keep_current)
{
    struct gp_scheduler *scheduler = &process->scheduler;
    for (struct gp_task *task = (struct gp_task *)scheduler->tasks.head, *next; task; task = next) {
        next = gp_table_next(task);
        if (task != scheduler->current)
            gp_task_destroy(process, task);
    }
    if (scheduler->current && !keep_current)
        gp_task_destroy(process, scheduler->current);
}

struct gp_task_list *gp_futex_bucket(struct gp_process *process, uint64_t address)
{
    uint64_t hash = address * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    return &process->scheduler.futexes[hash % GP_FUTEX_BUCKETS];
}

void gp_task_queue_on_futex(struct gp_process *process, struct gp_task *task, uint64_t address,
                            uint32_t bits)
{
    if (task->wait.futex_bits)
        TAILQ_REMOVE(gp_futex_bucket(process, task->wait.futex), task, wait.futex_links);
    if (bits)
        TAILQ_INSERT_TAIL(gp_futex_bucket(process, address), task, wait.futex_links);
    task->wait.futex = address;
    task->wait.futex_bits = bits;
}

void gp_task_park(struct gp_process *process, struct gp_task *task)
{
    struct gp_scheduler *scheduler = &process->scheduler;
    struct gp_wait *wait = &task->wait;
    bool polls = wait->descriptors.count || wait->recheck || wait->children;
    wait->again = true;
    scheduler->slice_end = 0; /* even if it wakes at once, its call must be made again */
    gp_task_move(task, polls ? &scheduler->polling : nullptr);
    if (wait->deadline == GP_NEVER)
        return;
    /* Sleepers are kept in order as ranges of a nanosecond, which must not overlap. */
    uint64_t start = wait->deadline;
    while (gp_ranges_find(&scheduler->sleepers, start))
        start++;
    wait->alarm = (struct gp_range){.start = start, .end = start + 1};
    gp_ranges_add(&scheduler->sleepers, wait);
}

void gp_task_cancel_wait(struct gp_process *process, struct gp_task *task)
{
    struct gp_wait *wait = &task->wait;
    if (wait->alarm.end)
        gp_ranges_remove(&process->scheduler.sleepers, wait);
    wait->alarm.end = wait->descriptors.count = 0;
    wait->recheck = wait->children = false;
    task->signals.awaited = 0;
    gp_task_queue_on_futex(process, task, 0, 0);
}

void gp_task_wake(struct gp_process *process, struct gp_task *task)
{
    if (task->wait.list == &process->scheduler.runnable)
        return;
    gp_task_cancel_wait(process, task);
    gp_task_move(task, &process->scheduler.runnable);
}
